"""Searching a collection."""

import threading
from collections.abc import Collection
from typing import Any

from qdrant_client import models

from sourcegate.retrieval.index import DENSE, SPARSE, Audience, Filters, Scores, Stale, Where
from sourcegate.retrieval.server.calls import READING, call
from sourcegate.retrieval.server.cluster import Cluster
from sourcegate.retrieval.server.collection import sparse
from sourcegate.retrieval.server.idf import MOST_CHANGED, WHOLE, Corpus
from sourcegate.retrieval.terms import Sparse
from sourcegate.retrieval.walk import Walk

AUDIENCES = 64
"""How many have their counts kept."""


class ServerIndex:
    """It remembers what it has counted, so it serves only until the collection changes."""

    def __init__(self, cluster: Cluster, name: str | None, model: str, stale: Stale | None = None) -> None:
        """With no `name`, it is empty: a collection is made only once there is a vector to size it by."""
        self._client, self._name, self.model = cluster.reader, name or "", model
        self._filters = Filters(
            models, models.Range, lambda ids: models.HasIdCondition(has_id=list(ids)), self.count, stale
        )
        self._corpora: dict[Audience, tuple[Corpus, frozenset[int]]] = {}
        """The latest used last, each with the points that have changed since it was counted."""
        self._lock = threading.Lock()

    def follow(self, earlier: "ServerIndex", changed: Collection[int]) -> None:
        """Before its first search: it takes the place of that one, and those points have changed meanwhile."""
        with earlier._lock:
            owed = {audience: (own, since.union(changed)) for audience, (own, since) in earlier._corpora.items()}
        self._corpora = {audience: own for audience, own in owed.items() if len(own[1]) <= MOST_CHANGED}

    def count(self, passing: models.Filter | None, exact: bool) -> int:
        return call(lambda: self._client.count(self._name, passing, exact), READING).count if self._name else 0

    def walk(self, where: Where) -> Walk:
        return self._filters.walk(where, 0)

    def nearest(self, where: Where, vector: list[float], limit: int, breadth: int | None = None) -> Scores:
        return self._query(where, vector, DENSE, self._filters.dense_params(breadth), limit) if self._name else {}

    def matching(self, where: Where, weights: Sparse, limit: int) -> Scores:
        if not self._name:
            return {}
        query: Any = sparse(self._corpus(where.audience).weighted(weights))
        if where.ids is not None:  # The inverted index adds terms up as it first met them; a recommendation, by id.
            summed = models.RecommendInput(positive=[query], strategy=models.RecommendStrategy.SUM_SCORES)
            query = models.RecommendQuery(recommend=summed)
        return self._query(where, query, SPARSE, WHOLE, limit)

    def _corpus(self, audience: Audience) -> Corpus:
        corpus, changed = self._corpora.get(audience, (None, None))
        if corpus is None or changed:
            earlier, corpus = corpus, Corpus(self._client, self._name, self._filters.corpus(audience, 0))
            if earlier and changed:
                corpus.take_over(earlier, changed)
        with self._lock:
            self._corpora.pop(audience, None)
            self._corpora[audience] = corpus, frozenset()
            if len(self._corpora) > AUDIENCES:
                del self._corpora[next(iter(self._corpora))]
        return corpus

    def _query(self, where: Where, query: Any, using: str, params: models.SearchParams, limit: int) -> Scores:
        passing = self._filters.where(where)
        found = call(
            lambda: self._client.query_points(
                self._name, query, using, query_filter=passing, search_params=params, limit=limit, with_payload=False
            ),
            READING,
        )
        return {int(point.id): point.score for point in found.points}
