"""The store's own row: its revision, its model, and what it is waiting for."""

from sqlalchemy import Connection

from sourcegate.catalog.rows import StoreState
from sourcegate.catalog.sql import selecting
from sourcegate.catalog.tables.content import stores

_STATE = selecting(StoreState, stores)


def state(db: Connection) -> StoreState:
    return StoreState._make(db.execute(_STATE).one())


def next_revision(db: Connection) -> int:
    return int(db.scalars(stores.update().values(revision=stores.c.revision + 1).returning(stores.c.revision)).one())


def set_model(db: Connection, model: str) -> None:
    db.execute(stores.update().values(model=model))


def mark_purged(db: Connection) -> None:
    """Qdrant keeps deleted points on disk, so every index older than this revision is built again."""
    db.execute(stores.update().values(purged=stores.c.revision))


def mark_upgraded(db: Connection) -> None:
    db.execute(stores.update().values(upgrading=False))


def mark_analysed(db: Connection) -> None:
    db.execute(stores.update().values(unanalysed=False))


def await_confirmation(db: Connection, new_id: str, now: int) -> None:
    db.execute(stores.update().values(id=new_id, unconfirmed=now))


def confirm(db: Connection) -> bool:
    """Whether it was waiting."""
    return db.execute(stores.update().where(stores.c.unconfirmed.is_not(None)).values(unconfirmed=None)).rowcount > 0
