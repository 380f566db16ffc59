"""Versions whose blocks have yet to follow their text. They are stored so that a crash loses no block (law 11)."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from sourcegate.catalog.rows import Version
from sourcegate.catalog.sql import among, insert_new, listed, rows, selecting
from sourcegate.catalog.tables.content import departures, versions
from sourcegate.catalog.tables.people import blocks
from sourcegate.catalog.versions import OWN

_WAITING = selecting(Version, versions).where(OWN, versions.c.id.in_(select(departures.c.version)))


def add(db: Connection, tenant: str, ids: Collection[int]) -> None:
    if ids and db.scalar(select(blocks.c.place).filter_by(tenant=tenant).limit(1)) is not None:
        db.execute(insert_new(departures), [{"version": version} for version in ids])


def waiting(db: Connection, tenant: str) -> list[Version]:
    return list(rows(db, Version, _WAITING, tenant=tenant)) if db.scalar(select(departures).limit(1)) else []


def clear(db: Connection, ids: Collection[int]) -> None:
    db.execute(departures.delete().where(among(departures.c.version, "ids")), {"ids": listed(ids)})
