"""Opening the catalog, and its two kinds of transaction."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path
from typing import TypeVar
from zoneinfo import ZoneInfo

from sqlalchemy import Connection as Connection
from sqlalchemy import inspect, select
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from sourcegate.api.errors import Invalid, Unavailable
from sourcegate.catalog import store
from sourcegate.catalog.backends import Backend, require_utf8
from sourcegate.catalog.tables.content import stores

T = TypeVar("T")

SCHEMA = "0011"
"""The newest migration. Alembic is slow to import, so it is loaded only for a store that is at another."""
MIGRATIONS = Path(__file__).with_name("migrations")
_MODEL = select(stores.c.model)


RESTORE = "Put a backup back with `sourcegate restore FILE --yes`."


class Damaged(Unavailable):
    """The catalog is lost, in whole or in part."""


class Catalog:
    def __init__(
        self, backend: Backend, model: str, timezone: Callable[[], str], if_new: Callable[[], None] = lambda: None
    ) -> None:
        """`model` and `timezone` are recorded if the catalog is new. `if_new` is called first, and may refuse."""
        self._backend = backend
        self.longest_id, self.has_one_writer = backend.longest_id, backend.has_one_writer
        with self.read() as db:
            schema = _schema(db)
        if schema != SCHEMA:
            with self.write() as db:
                if _schema(db) is None:
                    require_utf8(db)
                    if_new()
                _migrate(db, backend.name)
                if db.execute(select(stores)).first() is None:
                    db.execute(
                        stores.insert(),
                        {"id": new_id(), "model": model, "timezone": timezone(), "revision": 0, "purged": 0},
                    )
        with self.read() as db:
            state = store.state(db)
        self.id, self.model, self.zone = state.id, state.model, ZoneInfo(state.timezone)
        self.upgrading, self.unanalysed = state.upgrading, state.unanalysed

    def current_model(self, db: Connection) -> str:
        """`reindex` can change it under a running process, which learns of that here."""
        self.model = str(db.scalar(_MODEL))
        return self.model

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent snapshot, which waits for no writer."""
        return self._transaction(self._backend.begin_read)

    def write(self, tenant: str | None = None) -> AbstractContextManager[Connection]:
        """Durable on exit. A tenant's writers take turns, so its tags and revisions commit in order.

        With no tenant it waits for every other writer, and keeps them all out.
        """
        return self._transaction(self._backend.begin_write(tenant is None, None if tenant is None else f"of/{tenant}"))

    def write_unordered(self) -> AbstractContextManager[Connection]:
        """For rows that no tenant's writer must find unchanged. On PostgreSQL it waits for none of them."""
        return self._transaction(self._backend.begin_write(False, None))

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._explained(), self._backend.engine.begin() as db:
            db.exec_driver_sql(begin)
            yield db

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        with self._explained(), self._backend.lock(name):
            yield

    def scrub(self, whole: bool) -> None:
        """Frees what was deleted. With `whole`, SQLite rewrites its file so that no corner of it holds any."""
        with self._explained(), self._backend.engine.connect() as db:
            self._backend.scrub(db, whole)

    def check_pages(self) -> None:
        """Raises Damaged unless the whole file can be read. PostgreSQL has tools of its own for that."""
        with self.read() as db:
            if db.dialect.name == "sqlite" and db.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                raise Damaged(f"{self._backend.name} is damaged. {RESTORE}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except DataError as error:
            raise Invalid(
                "A name or id holds a NUL, or a number is too large, for the database. Correct it."
            ) from error
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            code = getattr(error.orig, "sqlite_errorname", "")
            if code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
                raise Damaged(f"{self._backend.name} is damaged ({cause}). {RESTORE}") from error
            if code.startswith("SQLITE_BUSY"):
                raise Unavailable(
                    f"A long write holds {self._backend.name}. Let it finish, or end its process if that is"
                    " suspended, then try again."
                ) from error
            if getattr(error.orig, "sqlstate", None) == "54000":  # program_limit_exceeded
                raise Invalid(f"A name or id is too long for {self._backend.name}. Use a shorter one.") from error
            raise Unavailable(f"{self._backend.name}: {cause}. {self._backend.advice}, then try again.") from error

    def close(self) -> None:
        self._backend.engine.dispose()


def new_id() -> str:
    return secrets.token_hex(8)


def _schema(db: Connection) -> str | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    return str(db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one())


def _migrate(db: Connection, name: str) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise Unavailable(f"{name} was written by a newer Sourcegate. Upgrade Sourcegate to open it.") from error


def batches(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """By default, lists short enough for `IN (...)`: SQLite takes 32,766 variables in a statement."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
