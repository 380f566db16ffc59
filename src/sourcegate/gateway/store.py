"""A store on disk: it puts together the parts that this process opens, and closes them."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING

from sourcegate.api.errors import NotFound
from sourcegate.gateway.running.journal import Journal
from sourcegate.gateway.running.lazy import opened_once
from sourcegate.gateway.running.models import Models
from sourcegate.gateway.running.scratch import scratch_folder
from sourcegate.gateway.running.searchindex import SearchIndex
from sourcegate.identity.identity import Identity
from sourcegate.settings import CATALOG_FILE, DEFAULT_PORT, Settings

# A command that only forwards a search to the owner must not pay for importing these.
if TYPE_CHECKING:
    from sourcegate.catalog.database import Catalog
    from sourcegate.generation.llm import Endpoint, Llm
    from sourcegate.identity.scope import Scopes
    from sourcegate.indexing.qdrant.health import Health

ADDRESS_FILE = "address"
Progress = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]
"""Given a title, it yields a function of the work done and the total."""


def unseen(_: str) -> AbstractContextManager[Callable[[int, int], None]]:
    return nullcontext(lambda done, total: None)


class Store:
    def __init__(self, settings: Settings, create: bool = False, progress: Progress = unseen) -> None:
        self.settings, self.progress = settings, progress
        self.folder = settings.store.absolute()
        self.key_file = settings.log_key_file or self.folder / "log.key"
        if not create and not self.exists:
            raise NotFound(f"There is no store at {self.folder}. Run `sourcegate index`, or pass --store.")
        self.models = Models(settings)
        self.journal = Journal(lambda: self.catalog, self.key_file)
        self.index = SearchIndex(lambda: self.catalog, self.folder, settings)
        self.closing = ExitStack()
        self._served_at: str | None = None

    @property
    def address(self) -> str:
        """Where clients reach it. A process that serves no HTTP goes by what the last `serve` left."""
        if own := self._served_at or self.settings.public_url:
            return own
        try:
            return (self.folder / ADDRESS_FILE).read_text("utf-8")
        except FileNotFoundError:
            return f"http://127.0.0.1:{DEFAULT_PORT}"

    def serve_at(self, address: str, lasting: bool) -> None:
        self._served_at = address
        if lasting and self.folder.is_dir():
            (written := self.folder / f"{ADDRESS_FILE}.{os.getpid()}").write_text(address, "utf-8")
            written.replace(self.folder / ADDRESS_FILE)

    @property
    def exists(self) -> bool:
        return bool(self.settings.database_url) or any(
            (self.folder / own).exists() for own in (CATALOG_FILE, "log.key")
        )

    @opened_once
    def catalog(self) -> "Catalog":
        from sourcegate.gateway.running.opening import open_catalog

        return open_catalog(self.settings, self.folder, self.key_file)

    @opened_once
    def scopes(self) -> "Scopes":
        from sourcegate.identity.scope import Scopes

        return Scopes()

    def llm(self, identity: Identity) -> "Llm | None":
        """None unless the administrator has named one."""
        if not self.settings.llm_url:
            return None
        from sourcegate.generation.llm import Llm

        return Llm(self._endpoint, partial(self.journal.record, identity, "disclose"))

    @opened_once
    def _endpoint(self) -> "Endpoint":
        from sourcegate.generation.llm import Endpoint

        endpoint = Endpoint(self.settings.llm_url or "", self.settings.llm_model or "", self.settings)
        return self.closing.enter_context(closing(endpoint))

    def check(self) -> "Health":
        """Raises Unavailable unless the catalog answers."""
        with self.catalog.read() as db:
            self.catalog.current_model(db)
        return self.index.check()

    def close(self) -> None:
        self.closing.close()
        self.index.close()
        self.models.encoding.shutdown()
        if "catalog" in vars(self):
            self.catalog.close()


@contextmanager
def scratch_store(settings: Settings, progress: Progress = unseen, within: Path | None = None) -> Iterator[Store]:
    """An empty embedded store with the same settings, gone afterwards."""
    own = dict.fromkeys(("database_url", "qdrant_url", "log_key_file"))
    with (
        scratch_folder(within or Path(gettempdir())) as folder,
        closing(Store(settings.model_copy(update={"store": folder, **own}), True, progress)) as store,
    ):
        yield store
