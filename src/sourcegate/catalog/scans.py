"""What OCR has read, by a hash of each page, so that no page is read twice."""

from sqlalchemy import Connection, select

from sourcegate.catalog.sql import insert_new
from sourcegate.catalog.tables.content import scans


def find(db: Connection, tenant: str, key: str) -> str | None:
    return next(map(str, db.scalars(select(scans.c.text).filter_by(tenant=tenant, key=key))), None)


def add(db: Connection, tenant: str, key: str, text: str) -> None:
    db.execute(insert_new(scans), {"tenant": tenant, "key": key, "text": text})


def clear(db: Connection, tenant: str) -> None:
    """For an erasure. Nothing says which document a page is of."""
    db.execute(scans.delete().filter_by(tenant=tenant))
