"""The embedded index: Qdrant Edge, in this process. Only one process may open it at a time."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import qdrant_edge as edge

from sourcegate.api.errors import Unavailable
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
    made_for,
)
from sourcegate.retrieval.terms import Sparse
from sourcegate.retrieval.walk import CANDIDATES, LINKS, Walk, scan_threshold

Update = edge.UpdateOperation


SPARE_BYTES = 64 * 2**20
"""Edge writes through maps of sparse files, where a full disk is no error but a SIGBUS. So it gets this much room."""


class DiskFull(Unavailable):
    pass


class EdgeIndex:
    """Starts empty, at revision 0, if its folder is missing, damaged or that of another catalog or model."""

    def __init__(self, folder: Path, catalog_id: str, model: str) -> None:
        self._folder, self._catalog_id, self.model = folder, made_for(catalog_id, model), model
        self._state = folder / "state.json"
        self._filters = Filters(edge, edge.RangeFloat, lambda ids: edge.HasIdCondition(set(ids)), self.count)
        self._shard: edge.EdgeShard | None = None
        self.revision = self._optimised = 0
        """The catalog's revision that the points match. It outlives the process only once `commit` has run."""
        self._check_room()
        with suppress(Unavailable), self._engine():
            state = state_of(folder)
            if state["catalog"] == self._catalog_id and state["files"] in (None, self._fingerprint()):
                self._shard = edge.EdgeShard.load(str(folder / "shard"))
                self.revision, self._optimised = int(state["revision"]), int(state["optimised"])
                self._save(files=None)
        if self._shard is None:
            self.clear()

    def clear(self) -> None:
        self._shard, self.revision, self._optimised = None, 0, 0
        self._state.unlink(missing_ok=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _create(self, dimensions: int) -> edge.EdgeShard:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        (self._folder / "shard").mkdir()
        config = edge.EdgeConfig(
            vectors={DENSE: edge.EdgeVectorParams(dimensions, edge.Distance.Dot)},
            sparse_vectors={SPARSE: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
            hnsw_config=edge.HnswIndexConfig(
                LINKS, CANDIDATES, full_scan_threshold=scan_threshold(dimensions), payload_m=0
            ),
            quantization_config=edge.ScalarQuantizationConfig(edge.ScalarType.Int8),
            optimizers=edge.EdgeOptimizersConfig(indexing_threshold=1),  # The caller of `optimise` decides.
            max_search_threads=1,  # A second would wait for the core on which the question is being embedded.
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
            self._check_room()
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
            self._check_room()
            with self._engine():
                self._shard.update(operation)

    def _check_room(self, more: int = 0) -> None:
        if (free := shutil.disk_usage(self._folder.parent).free) < SPARE_BYTES + more:
            raise DiskFull(
                f"{self._folder.parent}: the search index needs {(SPARE_BYTES + more) // 2**20} MB of free space, "
                f"and the disk has {free // 2**20}. Free some, then try again."
            )

    def count(self, passing: edge.Filter | None = None, exact: bool = True) -> int:
        with self._engine():
            return 0 if self._shard is None else self._shard.count(edge.CountRequest(exact, passing))

    def walk(self, where: Where) -> Walk:
        return self._filters.walk(where, self.revision)

    def nearest(self, where: Where, vector: list[float], limit: int, breadth: int | None = None) -> Scores:
        params = self._filters.dense_params(breadth)
        return self._query(where, edge.Query.Nearest(vector, DENSE), params, limit)

    def matching(self, where: Where, weights: Sparse, limit: int) -> Scores:
        # The inverted index adds terms up in the order that it first met them; a recommendation adds them by id.
        query = (
            edge.Query.Nearest(_sparse(weights), SPARSE)
            if where.ids is None
            else edge.Query.RecommendSumScores(edge.RecommendQuery([_sparse(weights)], []), SPARSE)
        )
        idf = edge.IdfParams(self._filters.corpus(where.audience, self.revision))
        return self._query(where, query, edge.SearchParams(idf=idf), limit)

    def _query(self, where: Where, query: edge.Query, params: edge.SearchParams, limit: int) -> Scores:
        if self._shard is None:
            return {}
        with self._engine():
            request = edge.QueryRequest(limit, query=query, filter=self._filters.where(where), params=params)
            return {int(point.id): point.score for point in self._shard.query(request)}

    def optimise(self) -> None:
        """Builds the search graph. Nothing else in this process runs meanwhile."""
        if self._shard is not None:
            self._check_room(2 * sum(path.stat().st_blocks * 512 for path in self._folder.rglob("*")))  # For a copy.
            with self._engine():
                self._shard.optimize()
        self._optimised = self.revision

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
        partial.write_text(
            json.dumps(
                {"catalog": self._catalog_id, "revision": self.revision, "optimised": self._optimised, "files": files}
            )
        )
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


def state_of(folder: Path) -> dict[str, Any]:
    """What the index there was made for (`catalog`) and its revision when `optimised`; empty if there is none."""
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / "state.json").read_text()))
    return {}


def _sparse(weights: Sparse) -> edge.SparseVector:
    ids = sorted(weights)
    return edge.SparseVector(ids, [weights[term] for term in ids])
