"""The index on a Qdrant server, which every worker searches, and any of them brings level.

A search waits for the changes that it should see only while they are landing. After that it goes on without them:
the recheck keeps it safe, and what the caller may no longer read is left out of its filter.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from sourcegate.api.errors import Unavailable
from sourcegate.catalog import collections, dates, points, store
from sourcegate.catalog.collections import UNMADE, Cursor
from sourcegate.catalog.database import Catalog, Connection
from sourcegate.indexing.qdrant import following
from sourcegate.indexing.qdrant.errand import Errand
from sourcegate.indexing.qdrant.health import Health
from sourcegate.indexing.qdrant.reconcile import payload_of
from sourcegate.retrieval.index import Index, Stale, made_for
from sourcegate.retrieval.server.calls import Missing
from sourcegate.retrieval.server.cluster import Cluster
from sourcegate.retrieval.server.idf import MOST_CHANGED
from sourcegate.retrieval.server.searches import ServerIndex
from sourcegate.settings import Settings

SEARCH_WAITS, PROBE_WAITS = 20, 0.5
"""The most seconds, for changes to land."""
MOST_STALE = 2000
"""How many points that are out of date a filter leaves out. Any more can move scores, and nothing else."""
RETRY_AT_START = 10_000
"""A process that opens the index writes what has not been tried for this many milliseconds."""
HANDOVER_SECONDS = 1
"""For searches that began on a collection that has just been replaced."""
BUILDING = "The search index is being built from the catalog. Try again when `sourcegate status` says that it is done."


class State(NamedTuple):
    model: str
    revision: int
    """The catalog's."""
    cursor: Cursor | None

    def serves(self, revision: int) -> bool:
        """Whether it can be searched. One that is not made is empty, which is true only of the revision that it saw."""
        cursor = self.cursor
        return cursor is not None and (
            cursor.filled is None or (cursor.filled == UNMADE and cursor.revision >= revision)
        )


class Shared:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog, self._cluster, self._errand = catalog, Cluster(settings), Errand(self._in_background)
        self._checked: str | None = None
        """The collection that was compared with the catalog, since Qdrant last failed."""
        self._lost = False
        self._opened: tuple[State, ServerIndex] | None = None

    @contextmanager
    def searching(self, tenant: str | None = None) -> Iterator[tuple[Connection, Index]]:
        with self._doubting():
            with self._catalog.read() as db:
                if self._is_level(before := self._state(db)) or (tenant and self._is_level_for(db, before, tenant)):
                    yield db, self._index(db, before)
                    return
            self._approach(before, SEARCH_WAITS)
            for may_wait in (True, False):
                with self._catalog.read() as db:
                    if (state := self._state(db)).serves(before.revision) and not self._lost:
                        yield db, self._index(db, state)
                        return
                if may_wait:  # There is nothing to search meanwhile.
                    self._errand.run(None)
            raise Unavailable(str(error) if isinstance(error := self._errand.error, Unavailable) else BUILDING)

    @contextmanager
    def _doubting(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:  # Either server may come back without its data.
            self._checked, self._opened, self._lost = None, None, self._lost or isinstance(error, Missing)
            raise

    def _state(self, db: Connection) -> State:
        model = self._catalog.current_model(db)
        cursor, revision = collections.serving(db, made_for(self._catalog.id, model)) or (
            None,
            store.state(db).revision,
        )
        return State(model, revision, cursor)

    def _is_level(self, state: State) -> bool:
        cursor = state.cursor
        if cursor is None or cursor.name != self._checked or cursor.revision < state.revision:
            return False
        if cursor.error or cursor.unwritten:
            self._errand.remind()
        return state.serves(state.revision)

    def _is_level_for(self, db: Connection, state: State, tenant: str) -> bool:
        """Whether all that the collection lacks is other tenants', whose searches can wait for it."""
        cursor = state.cursor
        if cursor is None or cursor.filled is not None or points.any_changed(db, cursor.revision, tenant):
            return False
        return self._is_level(state._replace(revision=cursor.revision))

    def _approach(self, state: State, seconds: float) -> None:
        if self._checked is None:
            self._cluster.check()  # Here, so that during an outage requests fail side by side.
        self._errand.run(seconds, failing=bool(state.cursor and state.cursor.error))

    def _index(self, db: Connection, state: State) -> ServerIndex:
        if (opened := self._opened) is None or opened[0] != state:
            assert state.cursor is not None
            name = None if state.cursor.filled == UNMADE else state.cursor.name
            stale = _stale(db, state.cursor, state.revision)
            index = ServerIndex(self._cluster, name, state.model, stale)
            if opened and (changed := _changed(db, opened[0].cursor, state.cursor)):
                index.follow(opened[1], changed)
            opened = self._opened = state, index
        return opened[1]

    def _in_background(self, asked: bool) -> bool:
        long_ago, opening = dates.now() - RETRY_AT_START, self._checked is None

        def retry(tried: int) -> bool:
            return not self._errand.is_asked and (not asked or (opening and tried < long_ago))

        return bool(self._follow(retry, self._errand.beat).unwritten)

    def _follow(self, retry: Callable[[int], bool], beat: Callable[[], None] = lambda: None) -> Cursor:
        while True:
            with self._catalog.read() as db:
                model, _, cursor = self._state(db)
            name = cursor.name if cursor else following.begin(self._catalog, model)
            check = name != self._checked
            if (cursor := self._pass(name, model, check, retry, beat)) is not None:
                break
        if check:
            self._checked = name
        if check and cursor.filled is None:
            with suppress(Unavailable):  # The next process to start tries again.
                following.tidy(self._catalog, self._cluster, cursor)
        return cursor

    def _pass(
        self, name: str, model: str, check: bool, retry: Callable[[int], bool], beat: Callable[[], None]
    ) -> Cursor | None:
        """None if the collection has been replaced meanwhile."""
        with self._catalog.lock(f"index/{name}"):
            with self._catalog.read() as db:
                if (cursor := collections.named(db, name)) is None:
                    return None
            try:
                following.Pass(self._catalog, self._cluster, cursor, model, beat).run(check, retry)
            except Missing:
                self._checked = None
                raise
            finally:
                self._lost = self._lost and not check
            with self._catalog.read() as db:
                return collections.named(db, name)

    def level(self) -> int:
        with self._doubting():
            if self._checked is None:
                self._cluster.check()
            cursor = self._follow(lambda _: True)
        with self._catalog.read() as db:
            if cursor.unwritten and (cause := collections.last_cause(db, cursor.name, removal=True)):
                raise Unavailable(
                    f"Some withdrawn passages are still in the search index, where nobody finds them. {cause}"
                )
        return cursor.revision

    def build(self, model: str) -> None:
        self._cluster.check()
        with self._catalog.read() as db:
            before = self._state(db)
        self._pass(following.begin(self._catalog, model, anew=True), model, True, lambda _: True, lambda: None)
        if before.model == model and before.serves(before.revision):
            time.sleep(HANDOVER_SECONDS)

    def check(self) -> Health:
        with self._catalog.read() as db:
            state = self._state(db)
        if not self._is_level(state):
            with self._doubting():
                self._approach(state, PROBE_WAITS)
        return self.health()

    def health(self, tenant: str | None = None) -> Health:
        with self._catalog.read() as db:
            state = self._state(db)
            cursor, is_built = state.cursor, state.serves(state.revision) or not points.ids_after(db, 0, 1)
            found = Health("ok" if is_built else "building")
            if cursor is not None and (cursor.error or cursor.unwritten):
                documents = collections.unwritten_documents(db, cursor.name, tenant) if tenant else []
                cause = cursor.error or collections.last_cause(db, cursor.name)
                found = Health(
                    "behind" if is_built else "building", cause, cursor.failing_since, cursor.unwritten, documents
                )
            elif is_built and cursor is not None and cursor.revision < state.revision and self._errand.is_stalled:
                found = Health("behind", "Qdrant is slow to take a change. Check its nodes.")
        try:
            with self._doubting():
                self._cluster.check()
                if cursor is not None and cursor.filled is None:  # As a search does, it needs every shard.
                    ServerIndex(self._cluster, cursor.name, state.model).count(None, False)
        except Unavailable as error:
            return found._replace(state="down", cause=str(error))
        return found

    def close(self) -> None:
        self._errand.close()
        self._cluster.close()


def _changed(db: Connection, before: Cursor | None, now: Cursor) -> list[int]:
    """The points that the collection may hold otherwise than it did. Empty if the catalog can't tell."""
    if before is None or before.name != now.name or before.filled is not None or before.unwritten or now.unwritten:
        return []
    if not store.state(db).purged <= before.revision <= now.revision:  # An erasure leaves no rows to tell by.
        return []
    return points.changed(db, before.revision, MOST_CHANGED + 1)


def _stale(db: Connection, cursor: Cursor, revision: int) -> Stale:
    ids = [*collections.last_tried(db, cursor.name)][:MOST_STALE] if cursor.unwritten else []
    if cursor.filled is None and cursor.revision < revision:
        ids += points.changed(db, cursor.revision, MOST_STALE - len(ids))
    if not ids:
        return {}
    return dict.fromkeys(ids) | {chunk.id: payload_of(chunk, standing) for chunk, standing in points.described(db, ids)}
