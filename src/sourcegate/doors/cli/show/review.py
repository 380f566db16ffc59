"""Conflicts and flagged passages."""

from collections.abc import Iterable, Iterator

from sourcegate.api import review
from sourcegate.doors.cli.show.layout import indented, lines
from sourcegate.doors.cli.terminal import line


@lines.register
def _(found: review.Contradictions) -> Iterator[str]:
    yield from _conflict_lines(found.conflicts)
    yield f"{len(found.conflicts)} found. Finding none doesn't prove that the documents agree."
    if isinstance(found, review.Judged):
        yield f"The language model read {found.read} pairs: {found.queued} disagree, and {found.unclear} were unclear."
        yield from [f"{found.left} likely pairs are left. Run this again for more."] if found.left else ()


@lines.register
def _(flagged: review.Flagged) -> Iterator[str]:
    yield from _quote_lines(flagged.passages)
    yield f"{flagged.total} flagged."


@lines.register
def _(kept: review.KeptConflicts) -> Iterator[str]:
    yield from _conflict_lines(kept.conflicts)
    yield ", ".join(f"{count} {resolution}" for resolution, count in kept.counts.items()) + f". Page {kept.page}."
    if kept.scanned:
        yield f"Scanned at {kept.scanned}." + " Documents have changed since." * kept.behind
    else:
        yield "There has been no scan. Run `sourcegate conflict scan`."


@lines.register
def _(withheld: review.Withheld) -> Iterator[str]:
    for one in withheld.passages:
        yield from _quote_lines([one])
        yield f"  {f'Since {one.since}' if one.since else 'It repeats another'}{', not in force' * (not one.in_force)}."
    yield f"{withheld.total} withheld."


def _conflict_lines(conflicts: Iterable[review.Contradiction]) -> Iterator[str]:
    for one in conflicts:
        yield line(f"{one.reason or one.kind} ({one.resolution}{f': {one.winner} wins' * bool(one.winner)})")
        yield from _quote_lines(one.sides)


def _quote_lines(quotes: Iterable[review.Quote]) -> Iterator[str]:
    for quote in quotes:
        yield line(f"  {quote.document} · cite {quote.citation}")
        yield from indented(quote.text or "")
