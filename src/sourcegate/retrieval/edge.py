"""The embedded index: Qdrant Edge, in this process. Only one process may open it at a time."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import qdrant_edge as edge

from sourcegate.errors import Unavailable
from sourcegate.retrieval.index import (
    DENSE,
    KEYWORD_FIELDS,
    MATCHED_FIELDS,
    RANGE_FIELDS,
    SPARSE,
    Filters,
    Point,
    Scores,
    Where,
)
from sourcegate.retrieval.terms import Sparse

Update = edge.UpdateOperation


class EdgeIndex:
    """Starts empty, at revision 0, if its folder is missing, damaged or another catalog's."""

    def __init__(self, folder: Path, catalog_id: str) -> None:
        self._folder, self._catalog_id = folder, catalog_id
        self._state = folder / "state.json"
        self._filters = Filters(edge, edge.RangeFloat, lambda ids: edge.HasIdCondition(set(ids)))
        self._shard: edge.EdgeShard | None = None
        self.revision = 0
        with suppress(Unavailable), self._engine():
            state = json.loads(self._state.read_text())
            if state["catalog"] == catalog_id and state["files"] in (None, self._fingerprint()):
                self._shard = edge.EdgeShard.load(str(folder / "shard"))
                self.revision = int(state["revision"])
                self._save(files=None)
        if self._shard is None:
            self.clear()

    def clear(self) -> None:
        self._shard, self.revision = None, 0
        self._state.unlink(missing_ok=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _create(self, dimensions: int) -> edge.EdgeShard:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        (self._folder / "shard").mkdir()
        config = edge.EdgeConfig(
            vectors={DENSE: edge.EdgeVectorParams(dimensions, edge.Distance.Dot)},
            sparse_vectors={SPARSE: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
        )
        shard = edge.EdgeShard.create(str(self._folder / "shard"), config)
        for name in KEYWORD_FIELDS:
            shard.update(Update.create_field_index(name, edge.PayloadSchemaType.Keyword))
        for name in MATCHED_FIELDS + RANGE_FIELDS:
            ranged = name in RANGE_FIELDS
            shard.update(Update.create_field_index(name, edge.IntegerIndexParams(lookup=not ranged, range=ranged)))
        return shard

    def upsert(self, points: Sequence[Point]) -> None:
        if self._shard is None:
            with self._engine():
                self._shard = self._create(len(points[0].dense))
        self._update(
            Update.upsert_points(
                [edge.Point(p.id, {DENSE: p.dense, SPARSE: _sparse(p.sparse)}, p.payload) for p in points]
            )
        )

    def set_payload(self, ids: list[int], payload: dict[str, Any]) -> None:
        self._update(Update.set_payload(list(ids), payload))

    def delete(self, ids: list[int]) -> None:
        self._update(Update.delete_points(list(ids)))

    def _update(self, operation: edge.UpdateOperation) -> None:
        if self._shard is not None:
            with self._engine():
                self._shard.update(operation)

    def count(self) -> int:
        with self._engine():
            return 0 if self._shard is None else self._shard.count(edge.CountRequest(exact=True))

    def nearest(self, where: Where, vector: list[float], limit: int) -> Scores:
        return self._query(where, edge.Query.Nearest(vector, DENSE), edge.SearchParams(exact=True), limit)

    def matching(self, where: Where, weights: Sparse, limit: int) -> Scores:
        # The inverted index adds terms up in the order that it first met them; a recommendation adds them by id.
        query = (
            edge.Query.Nearest(_sparse(weights), SPARSE)
            if where.ids is None
            else edge.Query.RecommendSumScores(edge.RecommendQuery([_sparse(weights)], []), SPARSE)
        )
        return self._query(
            where, query, edge.SearchParams(idf=edge.IdfParams(self._filters.corpus(where.audience))), limit
        )

    def _query(self, where: Where, query: edge.Query, params: edge.SearchParams, limit: int) -> Scores:
        if self._shard is None:
            return {}
        with self._engine():
            request = edge.QueryRequest(limit, query=query, filter=self._filters.where(where), params=params)
            return {int(point.id): point.score for point in self._shard.query(request)}

    def commit(self) -> None:
        if self._shard is not None:
            with self._engine():
                self._shard.flush()
                self._save(files=None)

    def close(self) -> None:
        shard, self._shard = self._shard, None
        if shard is not None:
            with self._engine():
                shard.flush()
                shard.close()
                self._save(files=self._fingerprint())

    def _save(self, files: str | None) -> None:
        partial = self._state.with_suffix(".new")
        partial.write_text(json.dumps({"catalog": self._catalog_id, "revision": self.revision, "files": files}))
        partial.replace(self._state)

    def _fingerprint(self) -> str:
        """Edge maps its files without checking them, so any that changed while it was closed means a rebuild."""
        stats = {path: path.stat() for path in (self._folder / "shard").rglob("*") if path.is_file()}
        listing = sorted((path.name, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items())
        return hashlib.sha256(repr(listing).encode()).hexdigest()

    @contextmanager
    def _engine(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # Edge raises bare Exceptions, and a Rust panic is not even one of those.
            raise Unavailable(
                f"{self._folder}: the search index failed ({error}). Check the disk's free space, then try again."
            ) from error


def _sparse(weights: Sparse) -> edge.SparseVector:
    ids = sorted(weights)
    return edge.SparseVector(ids, [weights[term] for term in ids])
