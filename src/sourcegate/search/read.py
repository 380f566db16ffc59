"""A document, or a section of one, in its own order and by pages."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import tzinfo
from functools import partial
from typing import NamedTuple

from sourcegate.api.errors import Invalid, NotFound, TooLarge
from sourcegate.api.reading import Evidence, Heading, InDocument, ReadDocument, Reading
from sourcegate.catalog import dates
from sourcegate.catalog.database import Connection, batches
from sourcegate.catalog.encoding import load
from sourcegate.catalog.lifecycle.timeline import current
from sourcegate.catalog.rows import Chunk, Placed, VersionBrief
from sourcegate.identity.scope import Scope
from sourcegate.prompt import render
from sourcegate.prompt.inert import quoted
from sourcegate.prompt.tokens import count
from sourcegate.search import cursor, editions, naming, passages
from sourcegate.search.fitting import most_that_fit
from sourcegate.text.scripts import folded
from sourcegate.text.sentences import sentences, trimmed

OUTLINE_SHARE = 0.25
"""Of the first page's budget, at the most."""
MOST_HEADINGS = 2000
BATCH = 32

_WORD = re.compile(r"[!-~]{1,40}|\S")


def read(db: Connection, scope: Scope, request: ReadDocument, zone: tzinfo, now: int) -> Reading:
    moment = dates.moment_of(request.as_of, zone, now)
    version, start = _start(db, scope, request, zone, moment, now)
    placed = passages.outline(db, scope, version.id)
    wanted = _section(db, scope, placed, request.section, version.caption) if request.section else placed
    if start:
        wanted = [one for one in wanted if one.position >= start.position]
    outline = [] if start else _outline(wanted, version.caption)
    near = list(_enough(db, scope, wanted, request.budget))
    known = editions.known(db, scope, near[:1], moment)
    more_before, more_after = passages.going_on([placed])
    skipped = start.offset if start and near and near[0].position == start.position else 0

    def page(evidence: list[Evidence], last: str | None, lead: str = "") -> Reading:
        following = last and cursor.after(last, placed)
        quotes = render.PREAMBLE + lead + render.envelopes(evidence) if evidence else render.NO_MORE
        context = quotes + render.goes_on(following, request.section is not None)
        shown = [one.model_copy(update={"ref": ref}) for ref, one in enumerate(evidence, 1)]
        return Reading(
            document=version.document,
            title=version.caption,
            evidence=shown,
            outline=outline,
            next=following,
            context=context,
            tokens=count(context),
        )

    def quote(run: Sequence[Chunk]) -> Evidence:
        found = editions.quoted(run, 1.0, known, zone, moment, now)
        found.more_before, found.more_after = run[0].id in more_before, run[-1].id in more_after
        return found

    def whole_chunks(size: int, lead: str = "") -> Reading:
        rest = [passages.excerpt(quote(near[:1]), skipped, len(near[0].text))] if skipped else []
        evidence = rest + [quote(run) for run in passages.runs(near[bool(skipped) : size])]
        return page(evidence, near[size - 1].citation if size < len(wanted) else None, lead)

    if len(near) == len(wanted) and (entire := whole_chunks(len(near))).tokens <= request.budget:
        return entire
    for lead in dict.fromkeys((_contents(outline, int(OUTLINE_SHARE * request.budget)), "")):
        if fitted := most_that_fit(len(near), partial(whole_chunks, lead=lead), request.budget):
            return fitted
    if not near:
        raise Invalid(f"The reply takes {entire.tokens} tokens. Raise the budget.")

    def up_to(ends: Sequence[int], size: int) -> Reading:
        part = passages.excerpt(quote(near[:1]), *trimmed(near[0].text, skipped, ends[size - 1]))
        return page([part], part.citation)

    # One chunk is over the budget, so it goes out some sentences at a time, or else some words.
    words = [found.end() for found in _WORD.finditer(near[0].text, skipped)][:-1]
    for ends in ([end for _, end in sentences(near[0].text, skipped)][:-1], words):
        if fitted := most_that_fit(len(ends), partial(up_to, ends), request.budget):
            return fitted
    least = up_to(words, 1) if words else whole_chunks(1)
    raise Invalid(f"The next passage takes {least.tokens} tokens. Raise the budget.")


def whole(db: Connection, scope: Scope, request: InDocument, zone: tzinfo, now: int, most: int) -> list[Evidence]:
    """Each readable chunk of it, as a passage of its own."""
    moment = dates.moment_of(request.as_of, zone, now)
    version = _meant(naming.document(db, scope, request.document), request, zone, moment, now)
    placed = passages.outline(db, scope, version.id)
    wanted = _section(db, scope, placed, request.section, version.caption) if request.section else placed
    if len(wanted) > most:
        raise TooLarge(f"It has over {most:,} passages. Name a section: `read` gives the outline.")
    if not (found := passages.read(db, scope, [one.id for one in wanted])):
        raise NotFound("It has no text that this user may read.")
    known = editions.known(db, scope, found[:1], moment)
    return [editions.quoted([chunk], 1.0, known, zone, moment, now) for chunk in found]


def _meant(readable: list[VersionBrief], request: InDocument, zone: tzinfo, moment: int, now: int) -> VersionBrief:
    version = editions.pick(readable, request.version, zone, now) if request.version else current(readable, moment)
    if request.as_of and not request.version and moment < version.starts:
        raise NotFound(f"No version that this user may read was in force on {request.as_of}. `history` lists them.")
    return version


def _start(
    db: Connection, scope: Scope, request: ReadDocument, zone: tzinfo, moment: int, now: int
) -> tuple[VersionBrief, cursor.Place | None]:
    """The version to read and, with `after`, the place in it."""
    readable = naming.document(db, scope, request.document)
    version = _meant(readable, request, zone, moment, now)
    if request.after is None:
        return version, None
    others = () if request.as_of or request.version else (one for one in readable[::-1] if one is not version)
    start = cursor.place(db, scope, request.after, [version, *others], moment)
    return start.version, start


def _enough(db: Connection, scope: Scope, wanted: list[Placed], budget: int) -> Iterator[Chunk]:
    """The first chunks, up to the one that takes them over the budget."""
    for batch in batches((one.id for one in wanted), BATCH):
        for at, chunk in enumerate(passages.read(db, scope, batch)):
            yield chunk
            # The very first may have been read in part.
            if (budget := budget - (count(chunk.shown[1]) if at or batch[0] != wanted[0].id else 0)) < 0:
                return


def _section(db: Connection, scope: Scope, placed: list[Placed], typed: str, title: str) -> list[Placed]:
    """By its heading or path as a label shows them; else by a part of its heading; else by how an article opens."""
    paths = {headings: [_plain(heading) for heading in load(headings)] for headings in {one.headings for one in placed}}
    whole, steps = _plain(typed), [_plain(step) for step in re.split(r" [›>] ", typed.rpartition("…")[2])]
    steps = steps[1:] if "…" in typed and len(steps) > 1 else steps
    tests: tuple[Callable[[list[str]], bool], ...] = (
        lambda path: whole in path,
        lambda path: _in_order(steps, path),
        lambda path: any(steps[-1] in heading for heading in path),
    )
    for holds in tests if steps[-1] else ():
        if found := [one for one in placed if holds(paths[one.headings])]:
            return found
    if whole == _plain(title):  # A label gives the title for text that is under no heading.
        return placed
    for batch in batches((one.id for one in placed), 10 * BATCH) if whole else ():
        for chunk in passages.read(db, scope, batch):
            if _plain(chunk.text[: 2 * len(typed) + 20]).startswith(whole):
                return [one for one in placed if one.id == chunk.id]
    raise NotFound(
        "That document has no such heading that this user may read. `read` with no section gives its outline."
    )


def _plain(heading: str) -> str:
    return "".join(folded(quoted(heading.lstrip("# ").strip("*_"))[1:-1]).split())


def _in_order(steps: list[str], path: list[str]) -> bool:
    rest = iter(path)
    return all(step in rest for step in steps)


def _outline(placed: list[Placed], title: str) -> list[Heading]:
    """Only headings with readable text somewhere under them."""
    found: list[Heading] = []
    before: list[str] = []
    for one in placed:
        path = load(one.headings)
        path = path[1:] if path[:1] == [title] else path
        found += (
            Heading(headings=path[:depth], page=one.page)
            for depth in range(1, len(path) + 1)
            if path[:depth] != before[:depth]
        )
        before = path
    return _uppermost(found, MOST_HEADINGS)


def _uppermost(outline: list[Heading], size: int) -> list[Heading]:
    kept = sorted(range(len(outline)), key=lambda at: len(outline[at].headings))[:size]
    return [outline[at] for at in sorted(kept)]


def _contents(outline: list[Heading], room: int) -> str:
    """The outline as the model gets it: the deepest headings give way first."""

    def written(size: int) -> _Text:
        text = render.outline([one.headings for one in _uppermost(outline, size)], len(outline) - size)
        return _Text(text, count(text))

    fitted = most_that_fit(len(outline), written, room) if len(outline) > 1 else None
    return fitted.text if fitted else ""


class _Text(NamedTuple):
    text: str
    tokens: int
