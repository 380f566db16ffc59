"""What Sourcegate needs of a database, as checks that the tests and `sourcegate doctor` run in a scratch catalog."""

import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, Table, select
from sqlalchemy.exc import DBAPIError

from sourcegate.api.doctor import Check, Doubtful, Unmet, Untried
from sourcegate.catalog import store
from sourcegate.catalog.backends import Backend, Postgres, Sqlite, require_utf8
from sourcegate.catalog.database import RESTORE, Catalog
from sourcegate.catalog.sql import Verbatim, among, by_code_point, listed

HELD_SECONDS = 0.2
"""How long a lock is watched, to see that nobody else gets it."""
_TEXTS = Table("doctor_text", MetaData(), Column("text", Verbatim()))


def text(catalog: Catalog) -> None:
    names = ["Z", "a", "é", "借书", "\U0001f4da"]
    with catalog.write_unordered() as db:
        _TEXTS.create(db, checkfirst=True)
        db.execute(_TEXTS.insert(), [{"text": one} for one in (*reversed(names), "a\0b")])
        query = select(_TEXTS).order_by(by_code_point(_TEXTS.c.text))
        chosen = list(db.scalars(query.where(among(_TEXTS.c.text, "names")), {"names": listed(names)}))
        if chosen != names or "a\0b" not in db.scalars(query):
            raise Unmet("Text came back altered, or out of order. Make the database with ENCODING 'UTF8'.")


def snapshots(catalog: Catalog) -> None:
    with catalog.read() as reading:
        before = store.state(reading).revision
        with catalog.write_unordered() as db:
            store.next_revision(db)
        during = store.state(reading).revision
    with catalog.read() as db:
        after = store.state(db).revision
    if (during, after) != (before, before + 1):
        raise Unmet(
            "A read missed the last write, or saw one that came after it began, so a revocation might not hold. "
            "Connect to the primary, and not through anything that sends reads to replicas."
        )


def turns(catalog: Catalog) -> None:
    tenant = f"doctor/{secrets.token_hex(8)}"  # Locks are the whole database's, and no real tenant must wait.
    _excludes(lambda: catalog.write(tenant), "Two writers of one tenant ran at once")


def locks(catalog: Catalog) -> None:
    name = f"doctor/{secrets.token_hex(8)}"
    _excludes(lambda: catalog.lock(name), "Two connections held one lock")


def _excludes(hold: Callable[[], AbstractContextManager[object]], otherwise: str) -> None:
    advice = "Connect without a transaction-level pooler, or keep an embedded store on a local disk."
    got = threading.Event()

    def take() -> None:
        with suppress(Exception), hold():
            got.set()

    with hold():
        threading.Thread(target=take, daemon=True).start()
        if got.wait(HELD_SECONDS):
            raise Unmet(f"{otherwise}. {advice}")
    if not got.wait(50 * HELD_SECONDS):
        raise Unmet(f"A lock was not freed. {advice}")


CHECKS: dict[str, Callable[[Catalog], None]] = {
    "Any text is kept, and sorts by code point": text,
    "A read is one snapshot, with every earlier write": snapshots,
    "Writers take turns": turns,
    "A lock has one holder, and is freed": locks,
}


def of_sqlite(file: Path, scratch: Path) -> Iterator[Check]:
    """`file` is the store's, which is only read. `scratch` is on the same disk."""

    def sound() -> str:
        if not file.exists():
            raise Untried(f"There is none at {file}.")
        try:
            with closing(sqlite3.connect(file)) as db:
                verdict = db.execute("PRAGMA quick_check(1)").fetchone()[0]
        except sqlite3.Error as error:
            verdict = error
        if verdict != "ok":
            raise Unmet(f"{file} can't be read whole ({verdict}). {RESTORE}")
        return f"{file.stat().st_size / 2**20:,.1f} MB"

    yield "The catalog is embedded", lambda: f"SQLite {sqlite3.sqlite_version}"
    yield "The store's catalog is sound", sound
    yield from _in_scratch(Sqlite(scratch / "catalog"))


def of_postgres(url: str) -> Iterator[Check]:
    backend, schema = Postgres(url), f"sourcegate_doctor_{secrets.token_hex(8)}"
    try:
        with _connected(backend) as db:
            require_utf8(db)
            names = ("server_version", "transaction_read_only", "fsync", "synchronous_commit")
            settings = {name: str(db.exec_driver_sql(f"SHOW {name}").scalar()) for name in names}
            may_create = db.exec_driver_sql("SELECT has_database_privilege(current_database(), 'CREATE')").scalar()
            own = db.exec_driver_sql("SELECT has_schema_privilege(current_schema(), 'CREATE')").scalar()
        yield "PostgreSQL answers", lambda: f"{backend.name}, version {settings['server_version']}"
        yield "It takes Sourcegate's writes", partial(_writable, settings, bool(own))
        yield "A commit is durable", partial(_durable, settings)
        if not may_create or settings["transaction_read_only"] == "on":
            raise Untried("They need a scratch schema. To run them, GRANT CREATE ON DATABASE to this role.")
        with _connected(backend) as db:
            db.exec_driver_sql(f"CREATE SCHEMA {schema}")
        try:
            yield from _in_scratch(_Confined(url, schema))
        finally:
            with _connected(backend) as db:
                db.exec_driver_sql(f"DROP SCHEMA {schema} CASCADE")
    finally:
        backend.engine.dispose()


class _Confined(Postgres):
    """Its transactions see one schema. Each says so itself, since a pooler may drop what a session was told."""

    def __init__(self, url: str, schema: str) -> None:
        super().__init__(url)
        self._confine = f"SET LOCAL search_path = {schema}"
        self.begin_read = f"{self.begin_read}; {self._confine}"

    def begin_write(self, alone: bool, turn: str | None) -> str:
        """Never alone, which would hold up the real store."""
        return f"{self._confine}; {super().begin_write(False, turn)}"


@contextmanager
def _connected(backend: Backend) -> Iterator[Connection]:
    try:
        with backend.engine.begin() as db:
            yield db
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise Unmet(f"{backend.name}: {cause}. {backend.advice}.") from None


def _writable(settings: dict[str, str], may_make_tables: bool) -> None:
    if settings["transaction_read_only"] == "on":
        raise Unmet("It is read-only, as a standby is. Point SOURCEGATE_DATABASE_URL at the primary.")
    if not may_make_tables:
        raise Doubtful("This role can't make tables, as a new store or an upgrade must. GRANT CREATE on its schema.")


def _durable(settings: dict[str, str]) -> None:
    for name in ("fsync", "synchronous_commit"):
        if settings[name] == "off":
            raise Unmet(f"{name} is off, so a crash can undo a revocation or lose a log entry. Turn it on.")


def _in_scratch(backend: Backend) -> Iterator[Check]:
    try:
        catalog = Catalog(backend, "none", lambda: "UTC")
        yield "Every migration runs", lambda: None
        for name, check in CHECKS.items():
            yield name, partial(check, catalog)
    finally:
        backend.engine.dispose()
