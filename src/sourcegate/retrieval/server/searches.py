"""Searching a collection."""

from functools import lru_cache
from typing import Any

from qdrant_client import models

from sourcegate.retrieval.index import DENSE, SPARSE, Audience, Filters, Scores, Stale, Where
from sourcegate.retrieval.server.calls import READING, call
from sourcegate.retrieval.server.cluster import Cluster
from sourcegate.retrieval.server.collection import sparse
from sourcegate.retrieval.server.idf import WHOLE, Corpus
from sourcegate.retrieval.terms import Sparse
from sourcegate.retrieval.walk import Walk


class ServerIndex:
    """It remembers what it has counted, so it serves only until the collection changes."""

    def __init__(self, cluster: Cluster, name: str | None, model: str, stale: Stale | None = None) -> None:
        """With no `name`, it is empty: a collection is made only once there is a vector to size it by."""
        self._client, self._name, self.model = cluster.reader, name or "", model
        self._filters = Filters(
            models, models.Range, lambda ids: models.HasIdCondition(has_id=list(ids)), self.count, stale
        )
        self._corpus = lru_cache(maxsize=128)(self._new_corpus)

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

    def _new_corpus(self, audience: Audience) -> Corpus:
        return Corpus(self._client, self._name, self._filters.corpus(audience, 0))

    def _query(self, where: Where, query: Any, using: str, params: models.SearchParams, limit: int) -> Scores:
        passing = self._filters.where(where)
        found = call(
            lambda: self._client.query_points(
                self._name, query, using, query_filter=passing, search_params=params, limit=limit, with_payload=False
            ),
            READING,
        )
        return {int(point.id): point.score for point in found.points}
