"""What differs between SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Protocol

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError

from sourcegate.api.errors import Invalid, Unavailable

WRITE_WAIT_SECONDS = 60
CONNECT_SECONDS = 2
OLDEST_SQLITE = (3, 35)
"""The first with RETURNING and DROP COLUMN."""


class Backend(Protocol):
    engine: Engine
    name: str
    """For messages: it holds no password."""
    advice: str
    longest_id: int
    """In bytes."""
    begin_read: str
    has_one_writer: bool

    def begin_write(self, alone: bool, turn: str | None) -> str:
        """It waits for every other writer if it is to be `alone`, and otherwise for those with the same `turn`."""
        ...

    def lock(self, name: str) -> AbstractContextManager[object]:
        """Held across transactions, among all of the store's processes, and freed if the holder dies."""
        ...

    def scrub(self, db: Connection, whole: bool) -> None: ...


class Sqlite:
    advice = "Check the disk's free space and the file's permissions"
    longest_id = 2**20
    begin_read = "BEGIN"
    has_one_writer = True

    def __init__(self, file: Path) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise Unavailable(f"This Python has SQLite {sqlite3.sqlite_version}. Use one with 3.35 or later.")
        self.name, self._locks = str(file), file.with_name("locks")
        if not file.exists():
            file.touch(mode=0o600)
        self.engine = create_engine(
            URL.create("sqlite", database=str(file)),
            connect_args={"timeout": WRITE_WAIT_SECONDS, "isolation_level": None},
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", self._configure)

    def _configure(self, connection: sqlite3.Connection, _: object) -> None:
        with self.lock("connect"):  # SQLite refuses, without waiting, two connections that turn on WAL at once.
            for pragma in (
                "journal_mode=WAL",
                "synchronous=FULL",
                "fullfsync=ON",  # On macOS a plain fsync leaves writes in the drive's cache.
                "foreign_keys=ON",
                "cache_size=-16000",
                "secure_delete=ON",
            ):
                connection.execute(f"PRAGMA {pragma}")

    def begin_write(self, alone: bool, turn: str | None) -> str:
        return "BEGIN IMMEDIATE"  # At once, because SQLite can't upgrade a stale snapshot.

    def lock(self, name: str) -> AbstractContextManager[object]:
        self._locks.mkdir(mode=0o700, exist_ok=True)
        return FileLock(self._locks / sha256(name.encode()).hexdigest()[:16], mode=0o600, poll_interval=0.005)

    def scrub(self, db: Connection, whole: bool) -> None:
        if whole:
            db.exec_driver_sql("VACUUM")
        if db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise Unavailable(f"A long read holds {self.name}, so old bytes may remain. Run the command again.")


def _lock_id(name: str) -> int:
    return int.from_bytes(sha256(f"sourcegate/{name}".encode()).digest()[:7])


def _taking(turn: str) -> str:
    return f"SELECT pg_advisory_xact_lock({_lock_id(f'turn/{turn}')})"


def take_turn(db: Connection, turn: str) -> None:
    """Within a write, and until it ends. SQLite's one writer has every turn already."""
    if db.dialect.name == "postgresql":
        db.exec_driver_sql(_taking(turn))


def require_utf8(db: Connection) -> None:
    if db.dialect.name == "postgresql" and (encoding := db.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
        raise Invalid(f"The database's encoding is {encoding}. Make it with ENCODING 'UTF8'.")


class Postgres:
    advice = "Check that PostgreSQL is up, and SOURCEGATE_DATABASE_URL"
    longest_id = 2000  # An index entry takes 2,704 bytes, and holds the names of the source and tenant too.
    begin_read = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
    has_one_writer = False

    def __init__(self, url: str) -> None:
        try:
            address = make_url(url)
            if not address.drivername.startswith("postgres"):
                raise ArgumentError(address.drivername)
        except (ArgumentError, ValueError):
            raise Invalid(
                "SOURCEGATE_DATABASE_URL is not a PostgreSQL URL. Write postgresql://USER:PASSWORD@HOST/NAME."
            ) from None
        self.name = f"PostgreSQL at {address.host or address.query.get('host', 'localhost')}"
        # So that a server which has gone silent is an error in seconds, not after TCP's quarter of an hour.
        patience = {
            "connect_timeout": CONNECT_SECONDS,
            "tcp_user_timeout": 5000,
            "keepalives_idle": 5,
            "keepalives_interval": 1,
        }
        try:
            self.engine = create_engine(
                address.set(drivername="postgresql+psycopg"),
                connect_args={name: value for name, value in patience.items() if name not in address.query}
                | {"client_encoding": "utf8"},  # From a SQL_ASCII database, psycopg would give text as bytes.
                isolation_level="READ COMMITTED",
                pool_size=8,
                max_overflow=-1,
                pool_pre_ping=True,
                hide_parameters=True,
            )
        except ImportError:
            raise Unavailable("PostgreSQL needs its driver. Install Sourcegate with the extra `postgres`.") from None

    def begin_write(self, alone: bool, turn: str | None) -> str:
        store = f"SELECT pg_advisory_xact_lock{'' if alone else '_shared'}({_lock_id('write')})"
        return store if turn is None else f"{store}; {_taking(turn)}"

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            try:
                db.execute(select(func.pg_advisory_lock(_lock_id(name))))
                yield
            finally:
                db.invalidate()  # Ending the session frees the lock, whatever state the connection is in.

    def scrub(self, db: Connection, whole: bool) -> None:
        db.commit()
        db.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(
            "VACUUM chunk, body, version, vector, log_entry, failure"
        )
