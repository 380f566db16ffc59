"""Both legs of a search, giving the same candidates and scores whatever lies outside the filter."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from sourcegate.retrieval.index import Index, Scores, Where
from sourcegate.retrieval.terms import Sparse

DRIFT = 1e-5
"""More than the share by which Qdrant's sparse scores move with the order of summation."""
MOST_TIES = 4096


class Hit(NamedTuple):
    id: int
    cosine: float
    bm25: float


def retrieve(index: Index, where: Where, vector: list[float], weights: Sparse, depth: int) -> list[Hit]:
    """The best `depth` points of each leg, with all that tie with the last, and both scores of each."""
    cosines = _top(lambda limit: index.nearest(where, vector, limit), depth, 0.0)
    rough = _top(lambda limit: index.matching(where, weights, limit), depth, DRIFT) if weights else {}
    ids = cosines.keys() | rough.keys()
    bm25 = index.matching(replace(where, ids=ids), weights, len(ids)) if rough else {}
    lexical = _cut({point: score for point, score in bm25.items() if point in rough}, depth, 0.0)
    if missing := lexical.keys() - cosines.keys():
        cosines |= index.nearest(replace(where, ids=missing), vector, len(missing))
    return [Hit(point, cosine, bm25.get(point, 0.0)) for point, cosine in cosines.items()]


def _top(query: Callable[[int], Scores], depth: int, slack: float) -> Scores:
    """Qdrant orders ties arbitrarily, so the search goes on until it has seen a lower score."""
    limit = depth + 8
    while True:
        found = query(limit)
        kept = _cut(found, depth, slack)
        if len(kept) < limit or limit > MOST_TIES:
            return kept
        limit *= 4


def _cut(scores: Scores, depth: int, slack: float) -> Scores:
    if len(scores) <= depth:
        return scores
    last = list(scores.values())[depth - 1]
    return {point: score for point, score in scores.items() if score >= last - abs(last) * slack}
