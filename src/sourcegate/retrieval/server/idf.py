"""IDF, counted here. Qdrant would count it for each shard, and hidden points decide which shard a visible one is in.

The corpus is the one that the embedded index counts over, and so are the scores. `sampling` keeps it to about 10,000
points, so the points that hold a term can simply be listed.
"""

import math
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from qdrant_client import QdrantClient, models

from sourcegate.retrieval.index import SPARSE
from sourcegate.retrieval.server.calls import READING, call
from sourcegate.retrieval.server.collection import sparse
from sourcegate.retrieval.terms import Sparse

WHOLE = models.SearchParams(exact=True)
"""Otherwise, for a limit of 128 or more, Qdrant asks each shard only for its likely share."""
ONE_BY_ONE = 64
"""Up to this many terms get a query each. More, such as a word's misspellings, get one between them."""
MOST_TERMS, MOST_PAIRS = 10_000, 100_000
"""What is remembered for one audience."""
MOST_CHANGED = 200
"""After so many points have changed, counting afresh is quicker than amending."""
TRUSTED_SECONDS = 300
"""A replica that lags can give a wrong count, so none is amended for longer."""


@dataclass(slots=True)
class _Point:
    id: int
    vector: dict[str, models.SparseVector] | None = None


@dataclass
class _Points:
    points: list[_Point]


@dataclass
class _Reply:
    """The client's own models take several times as long to read."""

    result: list[_Points]


class _Known(NamedTuple):
    """It is replaced whole, since several searches may be reading it."""

    holders: Mapping[int, int] = {}
    pairs: NDArray[np.int64] = np.empty((0, 2), np.int64)
    """Each term of `holders`, with each point that holds it."""

    def adding(self, terms: Iterable[int], pairs: list[tuple[int, int]]) -> "_Known":
        holders = Counter(dict.fromkeys(terms, 0) | dict(self.holders))
        holders.update(term for term, _ in pairs)
        return _Known(holders, np.concatenate((self.pairs, np.array(pairs, np.int64).reshape(-1, 2))))

    def without(self, points: Collection[int]) -> "_Known":
        gone, holders = np.isin(self.pairs[:, 1], list(points)), Counter(self.holders)
        holders.subtract(self.pairs[gone, 0].tolist())
        return _Known(holders, self.pairs[~gone])


class Corpus:
    """For one audience, while the collection stays as it is."""

    def __init__(self, client: QdrantClient, name: str, passing: models.Filter) -> None:
        self._client, self._name, self._passing = client, name, passing
        self._size = call(lambda: client.count(name, passing), READING).count
        self._known, self._begun = _Known(), time.monotonic()

    def take_over(self, earlier: "Corpus", changed: Collection[int]) -> None:
        """What that one had counted, amended for the points that have changed since."""
        known = earlier._known
        if earlier._passing == self._passing and self._begun - earlier._begun < TRUSTED_SECONDS:
            among = models.Filter(must=[models.HasIdCondition(has_id=list(changed)), self._passing])
            pairs = self._together(known.holders, among, len(changed))
            self._known, self._begun = known.without(changed).adding((), pairs), earlier._begun

    def weighted(self, weights: Sparse) -> Sparse:
        known = self._known
        if len(known.holders) > MOST_TERMS or len(known.pairs) > MOST_PAIRS:
            known = _Known()
        if new := [term for term in weights if term not in known.holders]:
            pairs = self._apart(new) if len(new) <= ONE_BY_ONE else self._together(set(new), self._passing, self._size)
            known = self._known = known.adding(new, pairs)
        return {
            term: float(np.float32(weight) * _idf(self._size, min(known.holders[term], self._size)))
            for term, weight in weights.items()
        }

    def _apart(self, terms: list[int]) -> list[tuple[int, int]]:
        found = self._holding([[term] for term in terms], self._passing, self._size, False)
        return [(term, point.id) for term, own in zip(terms, found, strict=True) for point in own]

    def _together(self, terms: Collection[int], passing: models.Filter, most: int) -> list[tuple[int, int]]:
        (found,) = self._holding([terms], passing, most, True)
        held = ((point.id, (point.vector or {})[SPARSE].indices) for point in found)
        return [(term, point) for point, own in held for term in own if term in terms]

    def _holding(
        self, groups: list[Collection[int]], passing: models.Filter, most: int, with_terms: bool
    ) -> list[list[_Point]]:
        """For each group, the points that hold any of its terms, in one request."""
        if not most or not all(groups):
            return [[] for _ in groups]
        searches = [
            models.QueryRequest(
                query=models.NearestQuery(nearest=sparse(dict.fromkeys(terms, 1.0))),
                using=SPARSE,
                filter=passing,
                params=WHOLE,
                limit=most,
                with_payload=False,
                with_vector=[SPARSE] if with_terms else False,
            )
            for terms in groups
        ]
        reply = call(
            lambda: self._client.http.client.request(
                type_=_Reply,
                method="POST",
                url=f"/collections/{self._name}/points/query/batch",
                headers={"Content-Type": "application/json"},
                content=models.QueryRequestBatch(searches=searches).model_dump_json(exclude_none=True),
            ),
            READING,
        )
        return [one.points for one in reply.result]


def _idf(size: int, holders: int) -> np.float32:
    """Qdrant's formula, in its single floats."""
    return np.float32(math.log(np.float32(size - holders + 0.5) / np.float32(holders + 0.5) + np.float32(1)))
