"""Long work that is going on, and how far it is, where every process of the store can see it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from sourcegate.api.errors import SourcegateError
from sourcegate.catalog import dates
from sourcegate.catalog.database import Catalog
from sourcegate.catalog.sql import first, selecting, upsert
from sourcegate.catalog.tables.syncing import activities

Kind = Literal["source", "directory", "conflicts"]

BEAT_SECONDS = 2.0
"""Work that is over sooner writes nothing."""
SILENT_SECONDS = 30
"""After so long without a word, its process is taken to have been killed."""


class Activity(NamedTuple):
    started: int
    seen: int = 0
    done: int = 0
    total: int = 0
    page: int = 0
    pages: int = 0
    """Of the scan that OCR is reading."""


class Meter:
    def __init__(self) -> None:
        self.activity = Activity(dates.now())

    def progress(self, done: int, total: int) -> None:
        self.activity = self.activity._replace(done=done, total=total)

    def scanning(self, page: int, pages: int) -> None:
        self.activity = self.activity._replace(page=page, pages=pages)


def find(db: Connection, tenant: str, kind: Kind, name: str = "") -> Activity | None:
    query = selecting(Activity, activities).filter_by(tenant=tenant, kind=kind, name=name)
    return first(db, Activity, query.where(activities.c.seen > dates.now() - 1000 * SILENT_SECONDS))


@contextmanager
def reporting(catalog: Catalog, tenant: str, kind: Kind, name: str = "") -> Iterator[Meter]:
    """Within the lock that makes such work take turns. A thread writes, so that a silent parser still shows life."""
    key, meter, over = {"tenant": tenant, "kind": kind, "name": name}, Meter(), Event()

    def beat() -> None:
        has_written = False
        while not over.wait(BEAT_SECONDS):
            has_written, now = True, meter.activity._replace(seen=dates.now())._asdict()
            # The work must not fail for its progress.
            with suppress(SourcegateError), catalog.write_unordered() as db:
                db.execute(upsert(activities, **now), key | now)
        if has_written:
            with suppress(SourcegateError), catalog.write_unordered() as db:
                db.execute(activities.delete().filter_by(**key))

    (thread := Thread(target=beat, daemon=True)).start()
    try:
        yield meter
    finally:
        over.set()
        thread.join()
