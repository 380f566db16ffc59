"""The collections on a Qdrant server: how far each has followed the catalog, and the points that it would not take."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from sourcegate.catalog.sql import all_rows, among, first, listed
from sourcegate.catalog.tables.collections import collections, unwritten
from sourcegate.catalog.tables.content import chunks, stores, versions
from sourcegate.catalog.versions import PUBLISHED

UNMADE = -1
"""For `filled`: Qdrant has no such collection yet."""


class Cursor(NamedTuple):
    name: str
    made_for: str
    generation: int
    """A later collection has a higher one."""
    revision: int
    """It holds every change up to this, but for its unwritten points and what it has yet to be filled with."""
    filled: int | None
    """While it is first being filled, in the order of ids: the last point that it got."""
    passes: int
    """How often it was saved. What a worker has counted in the collection holds while this does."""
    error: str | None
    """Why the last attempt to write to it was given up."""
    failing_since: int | None
    unwritten: int


_OWN = unwritten.c.collection == bindparam("name")
_UNWRITTEN = select(func.count()).where(unwritten.c.collection == collections.c.name).scalar_subquery()
_ALL = select(*(collections.c[name] for name in Cursor._fields[:-1]), _UNWRITTEN)
_SERVING = (
    _ALL.add_columns(select(stores.c.revision).scalar_subquery())
    .where(collections.c.made_for == bindparam("made_for"))
    .order_by(collections.c.filled.is_not(None), collections.c.generation.desc())
    .limit(1)
)
_WITH_VERSIONS = unwritten.join(chunks, chunks.c.id == unwritten.c.point).join(versions)


def serving(db: Connection, made_for: str) -> tuple[Cursor, int] | None:
    """The latest that is filled, or else the latest; and the catalog's own revision."""
    found = db.execute(_SERVING, {"made_for": made_for}).first()
    return None if found is None else (Cursor._make(found[:-1]), found[-1])


def named(db: Connection, name: str) -> Cursor | None:
    return first(db, Cursor, _ALL.where(collections.c.name == name))


def every(db: Connection) -> list[Cursor]:
    return all_rows(db, Cursor, _ALL.order_by(collections.c.generation))


def add(db: Connection, name: str, made_for: str) -> None:
    generation = (db.scalar(select(func.max(collections.c.generation))) or 0) + 1
    start = {"revision": -1, "filled": UNMADE, "passes": 0}
    db.execute(collections.insert().values(name=name, made_for=made_for, generation=generation, **start))


def save(db: Connection, cursor: Cursor) -> None:
    moved = {name: getattr(cursor, name) for name in ("revision", "filled", "error", "failing_since")}
    db.execute(
        collections.update().where(collections.c.name == cursor.name).values(passes=collections.c.passes + 1, **moved)
    )


def forget_before(db: Connection, generation: int) -> None:
    db.execute(collections.delete().where(collections.c.generation < generation))
    db.execute(unwritten.delete().where(unwritten.c.collection.not_in(select(collections.c.name))))


def last_tried(db: Connection, name: str) -> dict[int, int]:
    """When each unwritten point was, the longest ago first."""
    query = select(unwritten.c.point, unwritten.c.tried).where(_OWN).order_by(unwritten.c.tried, unwritten.c.point)
    return {row.point: row.tried for row in db.execute(query, {"name": name})}


def note(db: Connection, name: str, written: Collection[int], failed: Mapping[int, str], now: int) -> None:
    """`failed` gives the cause for each point."""
    if written or failed:
        among_them = unwritten.delete().where(_OWN, among(unwritten.c.point, "ids"))
        db.execute(among_them, {"name": name, "ids": listed([*written, *failed])})
    if failed:
        rows = [{"collection": name, "point": point, "tried": now, "cause": cause} for point, cause in failed.items()]
        db.execute(unwritten.insert(), rows)


def last_cause(db: Connection, name: str, removal: bool = False) -> str | None:
    """Why a point is unwritten; with `removal`, one that should no longer be there."""
    query = select(unwritten.c.cause).where(_OWN).order_by(unwritten.c.tried.desc()).limit(1)
    if removal:
        live = select(chunks.c.id).join(versions).where(chunks.c.id == unwritten.c.point, PUBLISHED)
        query = query.where(~live.exists())
    return db.scalars(query, {"name": name}).first()


def unwritten_documents(db: Connection, name: str, tenant: str) -> list[str]:
    query = select(versions.c.document).distinct().select_from(_WITH_VERSIONS)
    return sorted(db.scalars(query.where(_OWN, versions.c.tenant == tenant, PUBLISHED), {"name": name}))
