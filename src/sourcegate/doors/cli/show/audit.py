"""An auditor's replies."""

from collections.abc import Iterator

from sourcegate.api import audit
from sourcegate.doors.cli.show.layout import indented, lines, some, table
from sourcegate.doors.cli.terminal import complain, line


@lines.register
def _(log: audit.Entries) -> Iterator[str]:
    yield from table(
        ("SEQ", "TIME", "USER", "AGENT", "DOOR", "ACTION", "OUTCOME", "RECEIPT", "ABOUT"),
        (
            (e.seq, e.at[:19], e.user, e.agent, e.door, e.action, e.outcome, e.receipt, _about(e)[:60])
            for e in log.entries
        ),
    )


def _about(entry: audit.Entry) -> str:
    named = (f"{kind} {entry.detail[kind]}" for kind in ("source", "directory") if entry.detail.get(kind))
    return entry.query or next(named, "")


@lines.register
def _(totals: audit.Totals) -> Iterator[str]:
    yield from table(("ACTION", "OUTCOME", "ENTRIES"), ((one.action, one.outcome, one.entries) for one in totals.kinds))
    yield f"{totals.entries} in all." if totals.complete else f"Only the latest {totals.entries} were counted."


@lines.register
def _(found: audit.Unanswered) -> Iterator[str]:
    rows: list[tuple[object, ...]] = []
    for one in found.questions:
        rows.append((one.times, one.empty, one.people, one.last[:19], one.question[:100]))
        others = (other for other in one.wordings if other.text != one.question)
        rows += [(" ", " ", " ", " ", f"  also: {other.text[:100]} ({other.times})") for other in others]
    if rows:
        yield from table(("TIMES", "EMPTY", "PEOPLE", "LAST", "QUESTION"), rows)
    yield f"Unanswered searches: {found.searches}. Questions: {found.total}."
    if found.uncompared:
        yield f"The {found.uncompared} rarest wordings were grouped by spelling alone. Pass --since to compare them."


@lines.register
def _(found: audit.FoundIds) -> Iterator[str]:
    if found.documents:
        rows = ((one.id, one.state, some(one.former_ids)) for one in found.documents)
        yield from table(("ID", "STATE", "FORMERLY"), rows)
    if not found.total:
        yield "No document has that in its id."
    elif found.total > len(found.documents):
        yield f"{len(found.documents)} of {found.total}. Pass --page, or more of the id."


@lines.register
def _(verified: audit.Verified) -> Iterator[str]:
    yield f"The log is sound: {verified.size} entries, root {verified.root}"


@lines.register
def _(signed: audit.Signed) -> Iterator[str]:
    complain(f"Public key: {signed.public_key}")
    yield signed.checkpoint.rstrip()


@lines.register
def _(exposure: audit.Exposure) -> Iterator[str]:
    places = {one.user: at for at, one in enumerate(exposure.people)}
    still = {True: "yes", False: "no", None: "unknown"}
    if exposure.former_ids:
        yield line(f"{exposure.document} was {', '.join(exposure.former_ids)} before.")
    if not exposure.total_people:
        yield line(f"Nobody has been given a passage of {exposure.document}.")
        return
    yield from table(
        ("USER", "AGENT", "VERSION", "TIMES", "FIRST", "LAST", "STILL MAY", "PASSAGES"),
        (
            (
                r.user,
                f"viewing as {r.viewed_as}" if r.viewed_as else r.agent,
                r.version,
                r.times,
                r.first[:19],
                r.last[:19],
                still[r.may_still_read],
                some(r.citations),
            )
            for r in sorted(exposure.readers, key=lambda one: places[one.user])
        ),
    )
    if exposure.total_people > len(places):
        yield f"{len(places)} of {exposure.total_people} people. Pass --page for others."


@lines.register
def _(replay: audit.Replay) -> Iterator[str]:
    entry = replay.entry
    yield line(f"Entry {entry.seq}: {entry.action} by {entry.user} at {entry.at}: {entry.query or ''}")
    for passage in replay.passages:
        yield line(f"{passage.document} · cite {passage.citation} · {passage.state}")
        yield from indented(passage.text or "(Text is shown only with --as, to a user who may read it.)")
    if replay.context_verified:
        yield "The whole context was rebuilt, and has the recorded hash."
    if today := replay.today:
        yield "Today's answer is the same." if today.same else f"Today's answer differs ({today.status})."
        for sign, changed in (("-", today.lost), ("+", today.gained)):
            yield from (line(f"  {sign} {document} · cite {citation}") for document, citation in changed)
