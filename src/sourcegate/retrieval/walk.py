"""How Qdrant's search graph is built and walked, for a recall of 0.99 at any size and behind any filter."""

import math
from typing import NamedTuple

from sourcegate.retrieval.scales import Scale

EXACT_UP_TO = 20_000
"""Qdrant scans a filter that leaves this many points, and walks its graph for more. A plain walk can lose nine
results in ten behind a filter, so it always walks with ACORN, which steps over hidden points."""
LINKS = 32
CANDIDATES = 256
"""Twice Qdrant's usual links, from more candidates: with fewer, near copies link only to each other."""
OVERSAMPLING = 3
"""Scans and walks read int8 vectors. This many times the results are then scored in full."""
SCANNED_PER_STEP = 35
"""An exact search reads this many points in the time that one more of `ef` costs."""


def scan_threshold(dimensions: int) -> int:
    """EXACT_UP_TO as Qdrant takes it: in kilobytes of vectors."""
    return EXACT_UP_TO * dimensions * 4 // 1024


class Walk(NamedTuple):
    """From Qdrant's estimates, which count hidden points too: they can move recall, and nothing else."""

    points: int
    passing: int

    def first(self) -> int | None:
        """Qdrant's `ef`, or None where an exact search is quicker."""
        return self._unless_slower(self._breadth())

    def may_be_lost(self, best: float, scale: Scale) -> bool:
        """Whether the best cosine that a first walk found is weak for a graph of this size.

        The question may then lie among hidden points, as it does where access follows subject or language, and the
        way out of those is long.
        """
        walked = self.first() is not None and EXACT_UP_TO < self.passing <= 0.9 * self.points
        return walked and best < scale.floor + 0.25 * self._growth() * (scale.floor - scale.unrelated)

    def second(self) -> int | None:
        return self._unless_slower(self._breadth() * (7 + 3 * self._growth()))

    def _breadth(self) -> float:
        """It grows with the graph, and again where most points have no neighbour that passes."""
        usual = max(100.0, 0.1 * math.pow(self.points, 0.6))
        return usual * min(8.0, max(1.0, 0.1 * self.points / max(self.passing, 1)))

    def _growth(self) -> float:
        return math.log10(max(self.points / 100_000, 1.0))

    def _unless_slower(self, breadth: float) -> int | None:
        return None if EXACT_UP_TO < self.passing <= SCANNED_PER_STEP * breadth else round(breadth)
