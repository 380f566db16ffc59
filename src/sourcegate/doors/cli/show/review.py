"""Conflicts and flagged passages."""

from collections.abc import Iterable, Iterator

from sourcegate.api import review
from sourcegate.doors.cli.show.layout import indented, lines
from sourcegate.doors.cli.terminal import line


@lines.register
def _(found: review.Contradictions) -> Iterator[str]:
    for conflict in found.conflicts:
        yield line(f"{conflict.reason} ({conflict.resolution}{f': {conflict.winner} wins' * bool(conflict.winner)})")
        yield from _quote_lines(conflict.sides)
    yield f"{len(found.conflicts)} found. Finding none doesn't prove that the documents agree."


@lines.register
def _(flagged: review.Flagged) -> Iterator[str]:
    yield from _quote_lines(flagged.passages)
    yield f"{len(flagged.passages)} flagged."


def _quote_lines(quotes: Iterable[review.Quote]) -> Iterator[str]:
    for quote in quotes:
        yield line(f"  {quote.document} · cite {quote.citation}")
        yield from indented(quote.text or "")
