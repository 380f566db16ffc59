"""A backup is one SQLite file: a whole catalog, with the key that signs its log."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, select

from sourcegate.catalog import store
from sourcegate.catalog.backends import Sqlite
from sourcegate.catalog.copying import Columns, copy_all, copy_rows
from sourcegate.catalog.database import Catalog
from sourcegate.catalog.encoding import both_rules
from sourcegate.catalog.sql import among, listed
from sourcegate.catalog.tables.content import bodies, chunks, vectors, versions
from sourcegate.catalog.tables.people import tags
from sourcegate.catalog.tables.syncing import sources


def write(catalog: Catalog, file: Path, seed: bytes) -> None:
    """From one snapshot, so the store can go on serving."""
    with closing(Catalog(Sqlite(file), catalog.model, lambda: "UTC")) as copy, catalog.read() as db, copy.write() as to:
        copy_all(db, to)
    with closing(sqlite3.connect(file)) as raw, raw:
        raw.execute("PRAGMA journal_mode=DELETE")
        raw.execute("CREATE TABLE signing_key AS SELECT ? AS seed", [seed])


def key_in(file: Path) -> bytes | None:
    """None if it is no backup."""
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?immutable=1", uri=True)) as raw:
            return bytes(raw.execute("SELECT seed FROM signing_key").fetchone()[0])
    except (sqlite3.Error, TypeError):
        return None


def copy_text(saved: Connection, db: Connection, ids: Collection[int], revision: int) -> None:
    """Puts these versions' text and vectors back as the backup has them. Their chunks keep what they have inherited."""
    chosen, inheriting = {"ids": listed(ids)}, select(chunks.c.id, chunks.c.inherited).where(chunks.c.inherited != "[]")
    inherited = dict(db.execute(inheriting).all())

    def chunk(row: Columns) -> Columns | None:
        rules = both_rules(inherited.get(row["id"], "[]"), row["inherited"])
        return {**row, "inherited": rules} if row["version"] in ids else None

    for table in (chunks, bodies):
        db.execute(table.delete().where(among(table.c.version, "ids")), chosen)
    copy_rows(saved, db, tags)
    copy_rows(saved, db, sources)
    copy_rows(saved, db, chunks, chunk)
    copy_rows(saved, db, bodies, lambda row: row if row["version"] in ids else None)
    used = set(db.scalars(select(chunks.c.vector)))
    copy_rows(saved, db, vectors, lambda row: row if row["key"] in used else None)
    store.set_model(db, store.state(saved).model)
    db.execute(versions.update().where(among(versions.c.id, "ids")).values(written=revision, changed=revision), chosen)
