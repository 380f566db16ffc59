"""How Qdrant's search graph is built and walked, for a recall of 0.99 at any size and behind any filter."""

EXACT_UP_TO = 20_000
"""Qdrant scans a filter that leaves this many points, and walks its graph for more. A plain walk can lose nine
results in ten behind a filter, so it always walks with ACORN, which steps over hidden points."""
LINKS = 32
CANDIDATES = 256
"""Twice Qdrant's usual links, from more candidates: with fewer, near copies link only to each other."""
OVERSAMPLING = 4
"""Scans and walks read int8 vectors. This many times the results are then scored in full."""


def scan_threshold(dimensions: int) -> int:
    """EXACT_UP_TO as Qdrant takes it: in kilobytes of vectors."""
    return EXACT_UP_TO * dimensions * 4 // 1024


def breadth(points: int, passing: int) -> int:
    """Qdrant's `ef`. It grows with the graph, and again once so few points pass that most have no passing neighbour."""
    usual = max(160.0, 0.5 * points**0.5)
    return round(usual * min(8.0, max(1.0, 0.1 * points / max(passing, 1))))
