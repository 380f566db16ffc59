"""Stores in the formats of earlier releases."""

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData

from sourcegate.catalog.database import MIGRATIONS
from sourcegate.catalog.packing import unpack


def fill_format(db, revision, rows_of):
    """An empty database gets the released migrations up to that one, and then its rows."""
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS))
    command.upgrade(config, revision)
    (tables := MetaData()).reflect(db)
    for table in tables.sorted_tables:
        if table.name != "alembic_version" and (rows := rows_of(table)):
            db.execute(table.insert(), rows)
    for name in ("version", "chunk", "tag") if db.dialect.name == "postgresql" else ():
        db.exec_driver_sql(f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), max(id)) FROM {name}")


def rewind(db, revision):
    """Today's rows, as far as that format has columns for them."""
    (tables := MetaData()).reflect(db)
    rows = {name: db.execute(table.select()).mappings().all() for name, table in tables.tables.items()}
    rows["log_entry"] = [
        {**row, "reply": unpack(row["reply"]), "detail": unpack(row["detail"])} for row in rows["log_entry"]
    ]
    tables.drop_all(db)
    fill_format(db, revision, lambda table: [{one.name: row[one.name] for one in table.c} for row in rows[table.name]])
