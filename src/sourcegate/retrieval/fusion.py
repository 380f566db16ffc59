"""One score from both legs."""

from collections.abc import Sequence

from sourcegate.retrieval.hybrid import Hit
from sourcegate.retrieval.scales import Scale

LEXICAL_WEIGHT = 0.65
NEAR_BEST = 0.15
"""A passage under the floor is still kept if its score is this close to that of the best."""


def fuse(hits: Sequence[Hit], coverage: float, scale: Scale) -> dict[int, float]:
    """Scores up to 1. `coverage` is the share of the question's words in the best lexical match.

    BM25 counts for as much as its best match is worth, so a stray shared number can't outvote meaning across languages.
    """
    best = max((hit.bm25 for hit in hits), default=0.0) or 1.0
    weight = LEXICAL_WEIGHT * coverage**0.5 * min(1.0, 4 * coverage)
    return {hit.id: (scale.score(hit.cosine) + weight * hit.bm25 / best) / (1 + weight) for hit in hits}
