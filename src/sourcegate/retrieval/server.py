"""The index as a collection on a Qdrant server, through qdrant-client."""

from collections.abc import Sequence
from typing import Any
from zlib import crc32

from qdrant_client import QdrantClient, models

from sourcegate.retrieval.index import (
    DENSE,
    EF,
    KEYWORD_FIELDS,
    MATCHED_FIELDS,
    RANGE_FIELDS,
    SPARSE,
    Filters,
    Point,
    Scores,
    Where,
    scan_threshold,
)
from sourcegate.retrieval.terms import Sparse


class ServerIndex:
    """Each catalog and model has a collection of its own, which keeps the revision in its metadata."""

    def __init__(self, client: QdrantClient, catalog_id: str, model: str) -> None:
        self._client, self.model = client, model
        self._name = f"sourcegate_{catalog_id}_{crc32(model.encode()):08x}"
        self._filters = Filters(models, models.Range, lambda ids: models.HasIdCondition(has_id=list(ids)))
        self._exists = client.collection_exists(self._name)
        metadata = client.get_collection(self._name).config.metadata if self._exists else None
        self.revision = int((metadata or {}).get("revision", 0))

    def clear(self) -> None:
        self._client.delete_collection(self._name)
        self._exists, self.revision = False, 0

    def _create(self, dimensions: int) -> None:
        self._client.create_collection(
            self._name,
            vectors_config={DENSE: models.VectorParams(size=dimensions, distance=models.Distance.DOT)},
            sparse_vectors_config={SPARSE: models.SparseVectorParams(modifier=models.Modifier.IDF)},
            hnsw_config=models.HnswConfigDiff(full_scan_threshold=scan_threshold(dimensions)),
        )
        for name in KEYWORD_FIELDS:
            tenant = models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True)
            self._client.create_payload_index(self._name, name, tenant)
        for name in MATCHED_FIELDS + RANGE_FIELDS:
            ranged = name in RANGE_FIELDS
            schema = models.IntegerIndexParams(type=models.IntegerIndexType.INTEGER, lookup=not ranged, range=ranged)
            self._client.create_payload_index(self._name, name, schema)
        self._exists = True

    def upsert(self, points: Sequence[Point]) -> None:
        if not self._exists:
            self._create(len(points[0].dense))
        self._client.upsert(
            self._name,
            [
                models.PointStruct(id=p.id, vector={DENSE: p.dense, SPARSE: _sparse(p.sparse)}, payload=p.payload)
                for p in points
            ],
        )

    def set_payload(self, ids: list[int], payload: dict[str, Any]) -> None:
        if self._exists:
            self._client.set_payload(self._name, payload, list(ids))

    def delete(self, ids: list[int]) -> None:
        if self._exists:
            self._client.delete(self._name, list(ids))

    def count(self) -> int:
        return self._client.count(self._name, exact=True).count if self._exists else 0

    def nearest(self, where: Where, vector: list[float], limit: int, exact: bool = False) -> Scores:
        acorn = models.AcornSearchParams(enable=True, max_selectivity=1.0)
        params = models.SearchParams(exact=exact or where.ids is not None, hnsw_ef=max(EF, 2 * limit), acorn=acorn)
        return self._query(where, vector, DENSE, params, limit)

    def matching(self, where: Where, weights: Sparse, limit: int) -> Scores:
        query: Any = _sparse(weights)
        if where.ids is not None:
            summed = models.RecommendInput(positive=[query], strategy=models.RecommendStrategy.SUM_SCORES)
            query = models.RecommendQuery(recommend=summed)
        params = models.SearchParams(idf=models.IdfCorpusParams(corpus=self._filters.corpus(where.audience)))
        return self._query(where, query, SPARSE, params, limit)

    def _query(self, where: Where, query: Any, using: str, params: models.SearchParams, limit: int) -> Scores:
        if not self._exists:
            return {}
        found = self._client.query_points(
            self._name,
            query,
            using=using,
            query_filter=self._filters.where(where),
            search_params=params,
            limit=limit,
            with_payload=False,
        )
        return {int(point.id): point.score for point in found.points}

    def commit(self) -> None:
        if self._exists:
            self._client.update_collection(self._name, metadata={"revision": self.revision})

    def close(self) -> None:
        self.commit()
        self._client.close()


def _sparse(weights: Sparse) -> models.SparseVector:
    return models.SparseVector(indices=list(weights), values=list(weights.values()))
