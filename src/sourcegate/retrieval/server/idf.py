"""IDF, counted here. Qdrant would count it for each shard, and hidden points decide which shard a visible one is in.

The corpus is the one that the embedded index counts over, and so are the scores. `sampling` keeps it to about 10,000
points, so the points that hold a term can simply be listed.
"""

import math
from collections import Counter
from collections.abc import Collection
from typing import cast

import numpy as np
from qdrant_client import QdrantClient, models

from sourcegate.retrieval.index import SPARSE
from sourcegate.retrieval.server.calls import READING, call
from sourcegate.retrieval.server.collection import sparse
from sourcegate.retrieval.terms import Sparse

WHOLE = models.SearchParams(exact=True)
"""Otherwise, for a limit of 128 or more, Qdrant asks each shard only for its likely share."""
ONE_BY_ONE = 64
"""Up to this many terms get a query each. More, such as a word's misspellings, get one between them."""
REMEMBERED = 5000


class Corpus:
    """For one audience, while the collection stays as it is."""

    def __init__(self, client: QdrantClient, name: str, passing: models.Filter) -> None:
        self._client, self._name, self._passing = client, name, passing
        self._size = call(lambda: client.count(name, passing), READING).count
        self._holders: dict[int, int] = {}

    def weighted(self, weights: Sparse) -> Sparse:
        known = self._holders
        holders = {term: known[term] for term in weights if term in known}
        holders |= self._count([term for term in weights if term not in holders])
        if len(known) > REMEMBERED:
            known = self._holders = {}  # Not `clear`: another search may be reading it.
        known.update(holders)
        return {term: float(np.float32(weight) * _idf(self._size, holders[term])) for term, weight in weights.items()}

    def _count(self, terms: list[int]) -> dict[int, int]:
        if not terms or not self._size:
            return dict.fromkeys(terms, 0)
        if len(terms) <= ONE_BY_ONE:
            return dict(zip(terms, map(len, self._holding([[term] for term in terms], False)), strict=True))
        counts: Counter[int] = Counter()
        for point in self._holding([terms], True)[0]:
            counts.update(cast(dict[str, models.SparseVector], point.vector)[SPARSE].indices)
        return {term: counts[term] for term in terms}

    def _holding(self, groups: list[Collection[int]], with_terms: bool) -> list[list[models.ScoredPoint]]:
        """For each group, the points that hold any of its terms, in one request."""
        requests = [
            models.QueryRequest(
                query=models.NearestQuery(nearest=sparse(dict.fromkeys(terms, 1.0))),
                using=SPARSE,
                filter=self._passing,
                params=WHOLE,
                limit=self._size,
                with_payload=False,
                with_vector=[SPARSE] if with_terms else False,
            )
            for terms in groups
        ]
        return [one.points for one in call(lambda: self._client.query_batch_points(self._name, requests), READING)]


def _idf(size: int, holders: int) -> np.float32:
    """Qdrant's formula, in its single floats."""
    return np.float32(math.log(np.float32(size - holders + 0.5) / np.float32(holders + 0.5) + np.float32(1)))
