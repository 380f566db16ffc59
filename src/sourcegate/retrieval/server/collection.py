"""Making a collection, and writing to it."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from qdrant_client import models

from sourcegate.retrieval.index import DENSE, KEYWORD_FIELDS, MATCHED_FIELDS, RANGE_FIELDS, SPARSE, Point
from sourcegate.retrieval.server.calls import READING, WRITING, Exists, Passing, call
from sourcegate.retrieval.server.cluster import Cluster
from sourcegate.retrieval.terms import Sparse
from sourcegate.retrieval.walk import CANDIDATES, LINKS, scan_threshold

REQUEST_BYTES = 8 * 2**20
"""A quarter of what Qdrant takes by default."""
NUMBER_BYTES, TERM_BYTES = 25, 11
"""The most that each takes in JSON."""
MARK = "00000000-0000-0000-0000-000000000001"
"""A point with no vector, which holds a revision that the collection has reached. Metadata would do for that, if it
were not written by consensus, and did not reach other peers late."""

Index = models.KeywordIndexParams | models.IntegerIndexParams
_TENANT = models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True)
_INDEXES: dict[str, Index] = dict.fromkeys(KEYWORD_FIELDS, _TENANT)
_INDEXES |= {
    name: models.IntegerIndexParams(
        type=models.IntegerIndexType.INTEGER, lookup=name in MATCHED_FIELDS, range=name in RANGE_FIELDS
    )
    for name in MATCHED_FIELDS + RANGE_FIELDS
}
_UNMARKED = models.Filter(must_not=[models.HasIdCondition(has_id=[MARK])])


class Collection:
    def __init__(self, cluster: Cluster, name: str) -> None:
        self._cluster, self._client, self.name = cluster, cluster.writer, name

    def exists(self) -> bool:
        return call(lambda: self._cluster.reader.collection_exists(self.name), READING)

    def create(self, dimensions: int) -> bool:
        """False if it was there already. Only this is sure: a peer that lags says that a new one does not exist."""
        try:
            return call(
                lambda: self._client.create_collection(
                    self.name,
                    vectors_config={DENSE: models.VectorParams(size=dimensions, distance=models.Distance.DOT)},
                    sparse_vectors_config={SPARSE: models.SparseVectorParams()},  # No IDF: see `idf`.
                    # Walks use ACORN, so links for each value of each indexed field would be built for nothing.
                    hnsw_config=models.HnswConfigDiff(
                        m=LINKS, ef_construct=CANDIDATES, full_scan_threshold=scan_threshold(dimensions), payload_m=0
                    ),
                    quantization_config=models.ScalarQuantization(
                        scalar=models.ScalarQuantizationConfig(type=models.ScalarType.INT8)
                    ),
                    shard_number=self._cluster.shards,
                    replication_factor=self._cluster.replicas,
                    # Qdrant takes a replica that fails out of service before it answers, but only if this many
                    # took the write. So with one, any replica in service is current, and a node may be down.
                    write_consistency_factor=1,
                ),
                WRITING,
            )
        except Exists:
            return False

    def index_fields(self) -> None:
        """Those that are not yet: whoever made the collection may have died before it could."""
        indexed = call(lambda: self._client.get_collection(self.name), WRITING).payload_schema
        for name, schema in _INDEXES.items():
            if name not in indexed:
                self._write(self._client.create_payload_index, name, schema)

    def upsert(self, points: Sequence[Point]) -> None:
        for batch in _by_size(points):
            self._write(
                self._client.upsert,
                [
                    models.PointStruct(id=p.id, vector={DENSE: p.dense, SPARSE: sparse(p.sparse)}, payload=p.payload)
                    for p in batch
                ],
            )

    def set_payload(self, ids: list[int], payload: dict[str, Any]) -> None:
        """Refused if one of the points is not there."""
        self._write(self._client.set_payload, payload, ids)

    def delete(self, ids: list[int]) -> None:
        self._write(self._client.delete, ids)

    def mark(self, revision: int) -> None:
        self._write(self._client.upsert, [models.PointStruct(id=MARK, vector={}, payload={"revision": revision})])

    def marked(self) -> int | None:
        found = call(lambda: self._client.retrieve(self.name, [MARK]), WRITING)
        return next((int(one.payload["revision"]) for one in found if one.payload), None)

    def count(self) -> int:
        return call(lambda: self._client.count(self.name, _UNMARKED), WRITING).count

    def ids_after(self, after: int, limit: int) -> list[int]:
        """In order."""
        found, _ = call(
            lambda: self._client.scroll(self.name, _UNMARKED, limit, offset=after + 1, with_payload=False), WRITING
        )
        return [int(one.id) for one in found]

    def replicas(self) -> list[tuple[int, str]]:
        """The shard and the state of each."""
        found = call(lambda: self._cluster.reader.collection_cluster_info(self.name), READING)
        local = [(one.shard_id, one.state.value) for one in found.local_shards]
        return local + [(one.shard_id, one.state.value) for one in found.remote_shards]

    def _write(self, method: Callable[..., models.UpdateResult], *args: object) -> None:
        def applied() -> None:
            if method(self.name, *args).status == models.UpdateStatus.WAIT_TIMEOUT:  # It comes with a 200.
                raise Passing("Qdrant failed (a write timed out). Check that its nodes are up, and have disk space.")

        call(applied, WRITING)


def _by_size(points: Sequence[Point]) -> Iterator[list[Point]]:
    batch: list[Point] = []
    total = 0
    for point in points:
        size = NUMBER_BYTES * len(point.dense) + (NUMBER_BYTES + TERM_BYTES) * len(point.sparse)
        size += len(json.dumps(point.payload))
        if batch and total + size > REQUEST_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(point)
        total += size
    if batch:
        yield batch


def sparse(weights: Sparse) -> models.SparseVector:
    ids = sorted(weights)
    return models.SparseVector(indices=ids, values=[weights[term] for term in ids])
