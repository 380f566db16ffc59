"""Where a document's versions lie on a time axis. Positions are percentages of the drawing's width."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sourcegate.api.reading import Version

MARGIN = 8.0
"""Left free at each side, for the bars that have no start or no end."""
THINNEST = 0.6


class Bar(NamedTuple):
    edition: Version
    left: float
    width: float


class Timeline(NamedTuple):
    bars: list[Bar]
    today: float | None
    """None where no version is dated: the bars then only show their order."""


def draw(editions: Sequence[Version], now: str) -> Timeline:
    written = [date for edition in editions for date in (edition.valid_from, edition.valid_to) if date]
    if not written:
        step = 100 / len(editions)
        return Timeline([Bar(edition, at * step, step) for at, edition in enumerate(editions)], None)
    moments = [_moment(date) for date in (*written, now)]
    first, span = min(moments), max(moments) - min(moments)

    def place(date: str) -> float:
        return MARGIN + (100 - 2 * MARGIN) * ((_moment(date) - first) / span if span else 0.5)

    bars = []
    for edition in editions:
        left = place(edition.valid_from) if edition.valid_from else 0
        right = place(edition.valid_to) if edition.valid_to else 100
        bars.append(Bar(edition, left, max(right - left, THINNEST)))
    return Timeline(bars, place(now))


def _moment(written: str) -> datetime:
    """Offsets are dropped, since a day has none and a few hours don't show."""
    return datetime.fromisoformat(written).replace(tzinfo=None)
