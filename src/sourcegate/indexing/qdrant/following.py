"""One pass that brings a server's collection level with the catalog, from wherever the last one stopped."""

import secrets
from collections.abc import Callable
from contextlib import suppress

from sourcegate.api.errors import Unavailable
from sourcegate.catalog import collections, dates, points, store
from sourcegate.catalog.collections import UNMADE, Cursor
from sourcegate.catalog.database import Catalog, Connection, batches
from sourcegate.indexing.qdrant.reconcile import BATCH, apply
from sourcegate.indexing.qdrant.writing import Writer
from sourcegate.retrieval.index import made_for
from sourcegate.retrieval.server.cluster import Cluster
from sourcegate.retrieval.server.collection import Collection
from sourcegate.telemetry.logs import logger

COMPARED = 5000


def begin(catalog: Catalog, model: str, anew: bool = False) -> str:
    """The name of the collection that serves; with `anew`, of one to take its place. Either may have been begun."""
    wanted = made_for(catalog.id, model)
    with catalog.lock("index"), catalog.write_unordered() as db:
        own = [one for one in collections.every(db) if one.made_for == wanted]
        if own and (not anew or own[-1].filled is not None):
            return own[-1].name
        collections.add(db, name := _prefix(catalog) + secrets.token_hex(4), wanted)
    return name


def _prefix(catalog: Catalog) -> str:
    return f"sourcegate_{catalog.id}_"


def tidy(catalog: Catalog, cluster: Cluster, serving: Cursor) -> None:
    """Drops the store's collections from before the one that serves: of other models, or of earlier releases."""
    names = [name for name in cluster.names() if name.startswith(_prefix(catalog))]
    with catalog.read() as db:  # After the listing: a collection gets its row before it is made.
        known = collections.every(db)
    for name in set(names) - {one.name for one in known if one.generation >= serving.generation}:
        cluster.drop(name)
    if any(one.generation < serving.generation for one in known):
        with catalog.write_unordered() as db:
            collections.forget_before(db, serving.generation)


class Pass:
    """Within the collection's lock. Each snapshot is taken after that, so no older state is written over a newer."""

    def __init__(
        self, catalog: Catalog, cluster: Cluster, cursor: Cursor, model: str, beat: Callable[[], None]
    ) -> None:
        self._catalog, self._cluster, self._model = catalog, cluster, model
        self.cursor = self._saved = cursor
        self._collection, self._wrote = Collection(cluster, cursor.name), False
        with catalog.read() as db:
            self._tried = collections.last_tried(db, cursor.name) if cursor.unwritten else {}
        self._held = set(self._tried)

        def wrote() -> None:
            self._wrote = True
            beat()

        self._writer = Writer(self._collection, model, self._held, self._mark, wrote)

    def run(self, check: bool, retry: Callable[[int], bool]) -> None:
        """With `check`, it takes nothing on trust. `retry` says whether to write what last failed at that time."""
        try:
            if check or self.cursor.filled is not None:
                self._open()
            if self.cursor.filled != UNMADE:
                self._fill()
                self._follow(check)
                self._retry(retry)
        except Unavailable as error:
            if self.cursor.error is None:
                logger.warning("Qdrant takes no changes. They are tried again, and `sourcegate status` gives the cause")
            self._save(error=str(error), failing_since=self.cursor.failing_since or dates.now())
            raise
        self._save(error=None, failing_since=None)

    def _open(self) -> None:
        collection = self._collection
        exists = self.cursor.filled != UNMADE and collection.exists()
        marked = collection.marked() if exists else None
        with self._catalog.read() as db:
            revision, dimensions = store.state(db).revision, points.dimensions(db, self._model)
        if marked is not None and marked > revision:  # The catalog was put back from a copy.
            self._save(filled=UNMADE)
            self._cluster.drop(collection.name)
            exists = False
        if exists or (dimensions and not collection.create(dimensions) and self.cursor.filled != UNMADE):
            if marked is not None and marked < self.cursor.revision:  # Qdrant was, or else a replica lags.
                self._save(revision=marked)
        else:
            self._save(revision=revision, filled=0 if dimensions else UNMADE)
        if self.cursor.filled != UNMADE:
            collection.index_fields()

    def _fill(self) -> None:
        """Points may be written as they are later than the cursor's revision. `_follow` then writes them again."""
        while (after := self.cursor.filled) is not None:
            with self._catalog.read() as db:
                ids = points.ids_after(db, after, BATCH)
                self._writer.rewrite(db, ids)
            if len(ids) < BATCH:
                self._mark()
            self._save(filled=ids[-1] if len(ids) == BATCH else None)

    def _follow(self, check: bool) -> None:
        with self._catalog.read() as db:
            revision = store.state(db).revision
            if revision != self.cursor.revision:
                apply(db, self._writer, self.cursor.revision, self._model)
                self._writer.finish(db)
                self.cursor = self.cursor._replace(revision=revision)
                with suppress(Unavailable):  # An older mark costs only some writes that are made twice.
                    self._mark()
            if check and abs(self._collection.count() - points.count(db)) > len(self._held):
                self._mend(db)

    def _mend(self, db: Connection) -> None:
        """A count can be wrong for a moment, on a replica that lags, so nothing is dropped on its word."""
        after = 0
        while True:
            there, here = self._collection.ids_after(after, COMPARED), points.ids_after(db, after, COMPARED)
            last = min((ids[-1] for ids in (there, here) if len(ids) == COMPARED), default=None)
            self._writer.rewrite(db, sorted(one for one in set(there) ^ set(here) if last is None or one <= last))
            if last is None:
                return
            after = last

    def _retry(self, retry: Callable[[int], bool]) -> None:
        waiting = [point for point in self._tried if point in self._held and point not in self._writer.failed]
        # A few at a time, so that a search that needs a later change is not kept waiting.
        for batch in batches(waiting, 8):
            if not (due := [point for point in batch if retry(self._tried[point])]):
                return
            with self._catalog.read() as db:
                try:
                    self._writer.rewrite(db, due, even_held=True)
                except Unavailable:
                    return  # They stay set aside, and every other change has landed.

    def _mark(self) -> None:
        self._collection.mark(self.cursor.revision)

    def _save(self, **moved: int | str | None) -> None:
        self.cursor, writer = self.cursor._replace(**moved), self._writer  # type: ignore[arg-type]
        if self.cursor != self._saved or self._wrote or writer.failed:
            if writer.failed.keys() - self._tried.keys():
                logger.warning("Qdrant would not take some passages. `sourcegate status` names their documents")
            with self._catalog.write_unordered() as db:
                collections.save(db, self.cursor)
                collections.note(db, self.cursor.name, writer.written, writer.failed, dates.now())
            self._saved, self._wrote, writer.written, writer.failed = self.cursor, False, set(), {}
