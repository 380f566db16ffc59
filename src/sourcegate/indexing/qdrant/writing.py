"""Writing to a server's collection so that a point that it won't take holds up no other."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sourcegate.api.errors import Unavailable
from sourcegate.catalog import points
from sourcegate.catalog.database import Connection, batches
from sourcegate.indexing.qdrant.reconcile import BATCH, point_of
from sourcegate.retrieval.index import Point
from sourcegate.retrieval.server.calls import Missing, Passing, Refused
from sourcegate.retrieval.server.collection import Collection

T = TypeVar("T", int, Point)

MOST_FAILURES = 16
"""Points that one pass sets aside before it takes the fault to be the server's, and leaves the rest to the next."""


class Writer:
    """A batch that fails is halved until the points at fault are found, and those are set aside."""

    def __init__(
        self, collection: Collection, model: str, held: set[int], probe: Callable[[], None], beat: Callable[[], None]
    ) -> None:
        """`held` were set aside before. `probe` is a write that can't be at fault. `beat` follows each success."""
        self._collection, self._model, self._held, self._probe, self._beat = collection, model, held, probe, beat
        self._failures = 0
        self._unamended: list[int] = []
        self.written: set[int] = set()
        """Of those that were set aside."""
        self.failed: dict[int, str] = {}

    def upsert(self, points: Sequence[Point]) -> None:
        self._halving(self._collection.upsert, [one for one in points if one.id not in self._held])

    def delete(self, ids: list[int]) -> None:
        self._halving(self._collection.delete, ids)

    def set_payload(self, ids: list[int], payload: dict[str, Any]) -> None:
        """If that fails, as it does where a point is missing, `finish` writes them whole."""
        if ids := [one for one in ids if one not in self._held]:
            try:
                self._collection.set_payload(ids, payload)
                self._beat()
            except (Passing, Refused) as error:
                self._blame_points(error)
                self._unamended += ids

    def finish(self, db: Connection) -> None:
        unamended, self._unamended = self._unamended, []
        self.rewrite(db, unamended)

    def rewrite(self, db: Connection, ids: Sequence[int], even_held: bool = False) -> None:
        """Makes those points as the catalog has them, or deletes them."""
        for batch in batches((one for one in ids if even_held or one not in self._held), BATCH):
            found = [point_of(*row) for row in points.by_ids(db, batch, self._model)]
            self.delete(sorted(set(batch) - {one.id for one in found}))
            self._halving(self._collection.upsert, found)

    def _halving(self, write: Callable[[list[T]], None], items: list[T]) -> None:
        if not items:
            return
        ids = [item if isinstance(item, int) else item.id for item in items]
        try:
            write(items)
        except (Passing, Refused) as error:
            self._blame_points(error)
            if half := len(items) // 2:
                self._halving(write, items[:half])
                self._halving(write, items[half:])
                return
            self._held.add(ids[0])
            self.failed[ids[0]] = str(error)
            self._failures += 1
            if self._failures >= MOST_FAILURES:
                raise
        else:
            for point in self._held.intersection(ids):
                self._held.remove(point)
                self.failed.pop(point, None)
                self.written.add(point)
            self._beat()

    def _blame_points(self, error: Unavailable) -> None:
        """Raises if the server would take no other write either."""
        if isinstance(error, Missing):
            raise error
        self._probe()
