"""Opening the catalog, and its two kinds of transaction."""

import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from filelock import FileLock
from sqlalchemy import URL, ColumnElement, Connection, Row, bindparam, create_engine, event, func, inspect, select
from sqlalchemy.exc import DatabaseError, IntegrityError

from sourcegate.catalog.tables import stores
from sourcegate.errors import Unavailable

T = TypeVar("T")
Record = Row[*tuple[Any, ...]]

SCHEMA = "0001"
"""The newest migration. Alembic is slow to import, so it is loaded only for a store that is at another."""
MIGRATIONS = Path(__file__).with_name("migrations")
WRITE_WAIT_SECONDS = 60
_MODEL = select(stores.c.model)


class Catalog:
    def __init__(self, file: Path, model: str, timezone: Callable[[], str]) -> None:
        """`model` and `timezone` are recorded if the catalog is new."""
        self.file = file
        self._engine = create_engine(
            URL.create("sqlite", database=str(file)),
            connect_args={"timeout": WRITE_WAIT_SECONDS, "isolation_level": None},
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        # SQLite refuses, without waiting, two connections that turn on WAL at once.
        with FileLock(file.with_suffix(".lock"), mode=0o600):
            if not file.exists():
                file.touch(mode=0o600)
            with self.read() as db:
                schema = _schema(db)
            if schema != SCHEMA:
                with self.write() as db:
                    _migrate(db, file)
                    if schema is None:
                        new = {
                            "id": secrets.token_hex(8),
                            "model": model,
                            "timezone": timezone(),
                            "revision": 0,
                            "purged": 0,
                        }
                        db.execute(stores.insert(), new)
        with self.read() as db:
            store = db.execute(select(stores)).one()
        self.id: str = store.id
        self.model: str = store.model
        self.zone = ZoneInfo(store.timezone)

    def current_model(self, db: Connection) -> str:
        """`reindex` can change it under a running process, which learns of that here."""
        self.model = str(db.scalar(_MODEL))
        return self.model

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent snapshot, which waits for no writer."""
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[Connection]:
        """Durable on exit. It takes the write lock at once, because SQLite can't upgrade a stale snapshot."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as db:
                db.exec_driver_sql(begin)
                yield db
        except IntegrityError:
            raise
        except DatabaseError as error:
            raise Unavailable(
                f"{self.file}: {error.orig}. Check the disk's free space and the file's permissions, then try again."
            ) from error

    def scrub(self, whole: bool) -> None:
        """Drops what was deleted from the write-ahead log and, with `whole`, from every corner of the file."""
        with self._transaction("SELECT 1") as db:
            if whole:
                db.exec_driver_sql("VACUUM")
            if db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise Unavailable(f"A long read holds {self.file}, so old bytes may remain. Run the command again.")

    def close(self) -> None:
        self._engine.dispose()


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "cache_size=-16000", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _schema(db: Connection) -> str | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    return str(db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one())


def _migrate(db: Connection, file: Path) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise Unavailable(f"{file} was written by a newer Sourcegate. Upgrade Sourcegate to open it.") from error


def among(column: ColumnElement[Any], parameter: str) -> ColumnElement[bool]:
    """`IN` a JSON array, so that one compiled statement serves lists of any length."""
    return column.in_(select(func.json_each(bindparam(parameter)).table_valued("value").c.value))


def batches(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """By default, lists short enough for `IN (...)`: SQLite takes 32,766 variables in a statement."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
