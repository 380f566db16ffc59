"""Copying rows between catalogs, of either kind."""

from collections.abc import Callable

from sqlalchemy import Connection, Table, func, select

from sourcegate.catalog.database import Record
from sourcegate.catalog.sql import insert_new
from sourcegate.catalog.tables import chunks, stores, tags, versions

ROWS = 2000


def copy_rows(
    source: Connection, target: Connection, table: Table, keep: Callable[[Record], bool] = lambda _: True
) -> None:
    """A row whose key the target holds already is passed over."""
    query = select(table).execution_options(yield_per=ROWS)
    for rows in source.execute(query).partitions():
        if kept := [row._asdict() for row in rows if keep(row)]:
            target.execute(insert_new(table), kept)


def copy_all(source: Connection, target: Connection) -> None:
    """Into a catalog that has logged nothing."""
    for table in reversed(stores.metadata.sorted_tables):
        target.execute(table.delete())
    for table in stores.metadata.sorted_tables:
        copy_rows(source, target, table)
    # Erased chunks leave no row, and their ids, which the log names, must not be handed out again.
    for table in (versions, chunks, tags):
        _continue_ids(target, table, _last_id(source, table))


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
