"""A reader's replies."""

import shlex
from collections.abc import Iterator
from itertools import groupby

from sourcegate.api import assembly, reading, summaries
from sourcegate.doors.cli.show.layout import indented, lines, table
from sourcegate.doors.cli.terminal import complain, line
from sourcegate.prompt import render


def evidence_lines(evidence: reading.Evidence) -> Iterator[str]:
    facts = (
        evidence.document,
        evidence.page and f"page {evidence.pages}",
        evidence.version and f"version {evidence.version}",
        evidence.valid_from and f"from {evidence.valid_from}",
        evidence.valid_to and f"to {evidence.valid_to}",
        not evidence.in_force and "NOT IN FORCE",
        evidence.other_versions and f"{evidence.other_versions + 1} versions",
        *(flag for flag in evidence.flags if flag != "undated"),
        evidence.more_after and "the section goes on",
    )
    yield line(f"[{evidence.ref}] {' › '.join(dict.fromkeys((evidence.title, *evidence.headings)))}")
    yield line(f"    {' · '.join(str(fact) for fact in facts if fact)} · cite {evidence.citation}")
    yield from indented(render.as_read(evidence))
    yield ""


@lines.register
def _(packet: reading.Packet) -> Iterator[str]:
    for evidence in (one for own in render.by_document(packet.evidence) for one in own):
        yield from evidence_lines(evidence)
    for conflict in packet.conflicts:
        first, second = conflict.refs
        yield line(f"Conflict between [{first}] and [{second}] ({conflict.resolution}): {conflict.reason}")
    if packet.status == "not_found":
        yield "Nothing relevant was found in what this user may read."
    if packet.match == "weak":
        yield "This is a weak match: the passages may well not answer."
    if packet.unknown is not None:
        yield line(render.unknown_filter(packet.unknown))
    if packet.candidates:
        yield from table(
            ("FATE", "SCORE", "CITE", "DOCUMENT"),
            ((c.fate, c.score, c.citation, c.document) for c in packet.candidates),
        )
    for omitted in packet.omitted:
        yield line(f"Omitted ({omitted.reason}): {omitted.document} · cite {omitted.citation}")
    yield f"{packet.status} · untrusted · as of {packet.as_of[:10]} · {packet.tokens} tokens · receipt {packet.receipt}"


@lines.register
def _(verification: reading.Verification) -> Iterator[str]:
    yield verification.context.rstrip()


@lines.register
def _(prompt: assembly.Assembly) -> Iterator[str]:
    # The report goes to standard error, so that the output can be piped to a model.
    for omitted in prompt.omitted:
        complain(f"Omitted ({omitted.reason}): {omitted.id}")
    complain(f"{prompt.tokens} of {prompt.budget} tokens · receipt {prompt.receipt}")
    yield prompt.context.removesuffix("\n")


@lines.register
def _(passage: reading.Passage) -> Iterator[str]:
    for evidence in (*passage.before, passage, *passage.after):
        yield from evidence_lines(evidence)
    if passage.next:
        yield line(f"The budget cut it short. Go on with: read {shlex.quote(passage.document)} --after {passage.next}")
    yield f"untrusted · receipt {passage.receipt}"


@lines.register
def _(page: reading.Reading) -> Iterator[str]:
    if page.next and len(page.outline) > 1:
        yield from (line(f"{'· ' * len(one.headings)}{one.headings[-1]}") for one in page.outline)
        yield ""
    for evidence in page.evidence:
        yield from evidence_lines(evidence)
    yield f"It goes on: add --after {page.next}" if page.next else "The end."
    yield f"untrusted · {page.tokens} tokens · receipt {page.receipt}"


@lines.register
def _(summary: summaries.Summary) -> Iterator[str]:
    places = {one.citation: render.section(one) for one in summary.evidence}
    for place, within in groupby(summary.sentences, lambda one: places[one.citation]):
        yield line(place)
        for under, own in groupby(within, lambda one: one.under):
            yield from [line(f"  > {under}")] if under else ()
            yield from (line(f"  {'> ' * (not one.generated)}{one.text}  (cite {one.citation})") for one in own)
    made = f"generated from {summary.sent} of" if summary.generated else "exact sentences of"
    yield f"\n{made} {summary.passages} passages · untrusted · {summary.tokens} tokens · receipt {summary.receipt}"


@lines.register
def _(listing: reading.Listing) -> Iterator[str]:
    rows = [
        (d.document, d.title, d.version, d.valid_from, d.versions, "yes" if d.in_force else "no")
        for d in listing.documents
    ]
    yield from (
        table(("DOCUMENT", "TITLE", "VERSION", "FROM", "VERSIONS", "IN FORCE"), rows) if rows else ["No documents."]
    )
    if listing.unknown:
        yield line(render.unknown_filter(listing.unknown))


def _change_lines(reply: reading.Changes) -> Iterator[str]:
    for change in reply.changes:
        sides = [side for side in (change.old, change.new) if side]
        places = dict.fromkeys(map(render.section, sides if change.kind == "moved" else sides[-1:]))
        yield line(f"{render.what_happened(change)} in {change.version}: {' → '.join(places)}")
        for sign, side, words in zip("-+", (change.old, change.new), render.both_sides(change), strict=True):
            if side:
                yield from (f"  {sign} {part}" for part in f"{words}  (cite {side.citation})".splitlines() if part)


@lines.register
def _(diff: reading.Diff) -> Iterator[str]:
    yield (
        line(f"From {diff.old} to {diff.new}: {render.tally(diff.counts)}.") if diff.counts else "No change was found."
    )
    if diff.sections:
        rows = [(render.tally(one.counts), render.section_named(one.title, one.headings)) for one in diff.sections]
        others = [(diff.uncounted, "other sections")] if diff.uncounted else []
        yield from (*table(("CHANGES", "SECTION"), (*rows, *others)), "")
    yield from _change_lines(diff)
    if diff.next:
        more = f"{diff.omitted} more did not fit" if diff.omitted else "This change goes on"
        yield f"{more}: add --after {diff.next}"


@lines.register
def _(history: reading.History) -> Iterator[str]:
    rows = ((v.name, v.valid_from, v.valid_to, v.status.replace("_", " "), v.title) for v in history.versions)
    yield from table(("VERSION", "FROM", "TO", "STATUS", "TITLE"), rows)
    for title, names in (("Supersedes", history.supersedes), ("Superseded by", history.superseded_by)):
        if names:
            yield line(f"{title}: {', '.join(names)}")
    yield from _change_lines(history)
    if history.omitted:
        yield f"{history.omitted} more changes did not fit. Raise --budget, or `diff` two of the versions."
