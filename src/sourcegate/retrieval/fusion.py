"""One score from both legs, and the floor under which a passage is no evidence."""

from collections.abc import Sequence

from sourcegate.retrieval.hybrid import Hit

FLOOR = 0.80


def fuse(hits: Sequence[Hit]) -> dict[int, float]:
    """A score from 0 to 1 for each hit that is relevant."""
    if not hits or max(hit.cosine for hit in hits) < FLOOR:
        return {}
    best = max(hit.bm25 for hit in hits) or 1.0
    return {hit.id: round(0.5 * max(0.0, hit.cosine - 0.7) / 0.3 + 0.5 * hit.bm25 / best, 4) for hit in hits}
