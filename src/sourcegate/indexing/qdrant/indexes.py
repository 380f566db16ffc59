"""The index that a process searches, kept level with the catalog: its own embedded one, or else see `shared`."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from sourcegate.api.errors import Unavailable
from sourcegate.catalog.database import Catalog, Connection
from sourcegate.indexing.qdrant import rebuild
from sourcegate.indexing.qdrant.health import Health
from sourcegate.indexing.qdrant.reconcile import reconcile
from sourcegate.retrieval.edge import DiskFull, EdgeIndex
from sourcegate.retrieval.index import Index

UNFLUSHED_POINTS = 20_000
"""How much work a crash may leave to be done again. Flushing stops every search for a moment."""


class IndexOwner(Protocol):
    def searching(self, tenant: str | None = None) -> AbstractContextManager[tuple[Connection, Index]]:
        """A snapshot of the catalog, and an index that holds its changes, or at least the tenant's.

        It may lack those that a server won't take.
        """
        ...

    def level(self) -> int:
        """Applies every change, and returns the revision. It raises where a search would go on without them."""
        ...

    def build(self, model: str) -> None:
        """Makes an index for that model from nothing. Within `rebuild.building`."""
        ...

    def check(self) -> Health:
        """For a process that serves: it also starts whatever would make the index ready."""
        ...

    def health(self, tenant: str | None = None) -> Health: ...
    def close(self) -> None: ...


class Embedded:
    """Only for the process that owns the folder."""

    def __init__(self, catalog: Catalog, folder: Path) -> None:
        self._catalog, self._folder = catalog, folder
        self._index: EdgeIndex | None = None
        self._lock = threading.Lock()
        self._unflushed = 0
        self._failure: str | None = None

    @contextmanager
    def searching(self, tenant: str | None = None) -> Iterator[tuple[Connection, EdgeIndex]]:
        # Edge holds the GIL in every call, so taking turns costs nothing, and no search sees half of a change.
        with self._lock, self._catalog.read() as db:
            model = self._catalog.current_model(db)
            if rebuild.is_ready(self._folder, self._catalog.id, model):
                self._release()
                rebuild.swap_in(self._folder)
            try:
                index = self._reconciled(db, model)
            except Unavailable as error:
                self._failure = str(error)
                raise
            self._failure = None
            yield db, index

    def _reconciled(self, db: Connection, model: str) -> EdgeIndex:
        if self._index is not None and self._index.model != model:
            self._release()
        opening = self._index is None
        index = self._index = self._index or EdgeIndex(self._folder / rebuild.SERVING, self._catalog.id, model)
        try:
            self._unflushed += reconcile(db, index, check=opening)
        except DiskFull:
            raise
        except Unavailable:
            index.clear()
            self._unflushed += reconcile(db, index)
        if self._unflushed > UNFLUSHED_POINTS:
            index.commit()
            self._unflushed = 0
        return index

    def level(self) -> int:
        with self.searching() as (_, index):
            return index.revision

    def build(self, model: str) -> None:
        rebuild.build(self._catalog, self._folder, model)

    def check(self) -> Health:
        """It is rebuilt if it fails, so only a failure of that, such as a full disk, can last."""
        if self._failure:
            with suppress(Unavailable):
                self.level()
        return self.health()

    def health(self, tenant: str | None = None) -> Health:
        return Health("down", self._failure) if self._failure else Health("ok")

    def close(self) -> None:
        with self._lock:
            self._failure = None  # Another process may own the folder from now on.
            self._release()

    def _release(self) -> None:
        """Left to the garbage collector, a shard would stay open while another took its folder."""
        index, self._index = self._index, None
        if index is not None:
            with suppress(Unavailable):  # What wasn't flushed is applied again from the catalog.
                index.close()
