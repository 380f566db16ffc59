"""Copying rows between catalogs, of either kind."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, Table, func, select

from sourcegate.catalog.sql import insert_new
from sourcegate.catalog.tables.content import chunks, former_ids, stores, versions
from sourcegate.catalog.tables.people import tags
from sourcegate.catalog.tables.sessions import sessions
from sourcegate.catalog.tables.syncing import failures, runs

ROWS = 2000


Columns = dict[str, Any]


def copy_rows(
    source: Connection, target: Connection, table: Table, keep: Callable[[Columns], Columns | None] = lambda row: row
) -> None:
    """`keep` gives each row as it is to be stored, if at all. One whose key the target holds is passed over."""
    query = select(table).execution_options(yield_per=ROWS)
    for rows in source.execute(query).partitions():
        if kept := list(filter(None, (keep(row._asdict()) for row in rows))):
            target.execute(insert_new(table), kept)


def copy_all(source: Connection, target: Connection) -> None:
    """Into a catalog that has logged nothing."""
    for table in reversed(stores.metadata.sorted_tables):
        target.execute(table.delete())
    for table in stores.metadata.sorted_tables:
        if table is not sessions:  # A restore must sign nobody in again.
            copy_rows(source, target, table)
    # Erased chunks leave no row, and their ids, which the log names, must not be handed out again.
    for table in (versions, chunks, tags):
        _continue_ids(target, table, _last_id(source, table))
    for table in (former_ids, runs, failures) if target.dialect.name == "postgresql" else ():
        _continue_ids(target, table, target.scalar(select(func.max(table.c.id))) or 0)


def _last_id(db: Connection, table: Table) -> int:
    if db.dialect.name == "sqlite":
        return db.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table.name,)).scalar() or 0
    return db.scalar(select(func.pg_sequence_last_value(func.pg_get_serial_sequence(table.name, "id")))) or 0


def _continue_ids(db: Connection, table: Table, last: int) -> None:
    if db.dialect.name == "sqlite":
        db.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
        db.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, last))
    elif last:
        db.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), last)))
