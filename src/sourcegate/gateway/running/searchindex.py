"""A process's way to Qdrant: its own index or a server, or else the process that owns the embedded one."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel

from sourcegate.api.admin import Nothing, Reconciled
from sourcegate.gateway.running.lazy import opened_once
from sourcegate.gateway.running.ownership import Ownership
from sourcegate.identity.identity import Identity
from sourcegate.settings import Settings

if TYPE_CHECKING:
    from sourcegate.catalog.database import Catalog, Connection
    from sourcegate.indexing.qdrant.health import Health
    from sourcegate.indexing.qdrant.indexes import IndexOwner
    from sourcegate.retrieval.index import Index

T = TypeVar("T")

TURN_POLL_SECONDS = 0.02
RECONCILE = "POST /v1/reconcile"


class SearchIndex:
    def __init__(self, catalog: Callable[[], "Catalog"], folder: Path, settings: Settings) -> None:
        self._catalog, self.folder, self._settings = catalog, folder, settings
        self.is_embedded = settings.qdrant_url is None
        self.ownership = Ownership(folder, self._release, needed=self.is_embedded)

    @opened_once
    def _opened(self) -> "IndexOwner":
        if self.is_embedded:
            from sourcegate.indexing.qdrant.indexes import Embedded

            return Embedded(self._catalog(), self.folder)
        from sourcegate.indexing.qdrant.shared import Shared

        return Shared(self._catalog(), self._settings)

    def searching(self, tenant: str | None = None) -> AbstractContextManager[tuple["Connection", "Index"]]:
        """Only while `ownership` says that this process may."""
        return self._opened.searching(tenant)

    def in_turn(self, here: Callable[[], T], there: Callable[[], T | None]) -> T:
        """Runs `here` as the index's owner, or has `there` ask the process that is."""
        while True:
            with self.ownership.attempt() as owned:
                if owned:
                    return here()
            if reply := there():
                return reply
            time.sleep(TURN_POLL_SECONDS)

    def ask_owner(self, identity: Identity, route: str, request: BaseModel, reply: type[BaseModel]) -> BaseModel | None:
        """None if no process is serving the index."""
        socket = self.ownership.socket
        if socket is None:
            return None
        from sourcegate.gateway.running.forward import forward

        return forward(socket, identity, route, request, reply)

    def level(self) -> Reconciled:
        """As the owner: applies what the catalog holds that the index doesn't."""
        return Reconciled(revision=self._opened.level())

    def open(self) -> None:
        """As the owner: readies the index as a search would, which goes on if a server takes no changes."""
        with self.searching():
            pass

    def catch_up(self, identity: Identity, if_open: bool = False) -> None:
        """A search would do it by itself; this keeps the cost from the search. `if_open` opens no index for it."""

        def there() -> BaseModel | None:
            return self.ask_owner(identity, RECONCILE, Nothing(), Reconciled)

        if if_open and self.is_embedded and not self.ownership.is_held:
            there()
        elif if_open and not self.is_embedded:
            self.open()
        else:
            self.in_turn(self.level, there)

    def build(self, model: str) -> None:
        """From nothing. Within `rebuild.building`."""
        self._opened.build(model)

    def is_due(self) -> bool:
        """For a new build. A Qdrant server optimises by itself."""
        from sourcegate.indexing.qdrant import rebuild

        return self.is_embedded and rebuild.is_due(self._catalog(), self.folder)

    def check(self) -> "Health":
        """For a process that serves."""
        return self._opened.check()

    def health(self, tenant: str | None = None) -> "Health":
        """It changes nothing, and opens no embedded index."""
        from sourcegate.indexing.qdrant.health import Health

        return Health("ok") if self.is_embedded and "_opened" not in vars(self) else self._opened.health(tenant)

    def _release(self) -> None:
        if "_opened" in vars(self):
            self._opened.close()

    def close(self) -> None:
        self.ownership.close()
        self._release()
