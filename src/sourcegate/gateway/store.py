"""A store on disk, and the parts of it that this process has opened. Each opens on first use."""

import os
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from sourcegate.errors import Forbidden, Invalid, NotFound, Unauthenticated, Unavailable
from sourcegate.gateway.identity import Identity
from sourcegate.gateway.ownership import Ownership
from sourcegate.settings import CATALOG_FILE, DEFAULT_MODEL, Settings

# A command that only forwards a search to the owner must not pay for importing any of these.
if TYPE_CHECKING:
    from sqlalchemy import Connection

    from sourcegate.catalog.database import Catalog
    from sourcegate.gateway.scope import Scopes
    from sourcegate.provenance.log import Log
    from sourcegate.retrieval.encoder import Encoder
    from sourcegate.retrieval.index import Index
    from sourcegate.retrieval.reranker import Reranker
    from sourcegate.retrieval.scales import Scale

UNFLUSHED_POINTS = 20_000
"""How much work a crash may leave to be done again. Flushing stops every search for a moment."""


class Store:
    def __init__(self, settings: Settings, create: bool = False) -> None:
        self.settings = settings
        self.folder = settings.store.absolute()
        if not create and not (self.folder / CATALOG_FILE).exists():
            raise NotFound(f"There is no store at {self.folder}. Run `sourcegate index`, or pass --store.")
        self.ownership = Ownership(self.folder, self._close_index)
        self._index: Index | None = None
        self._index_lock = threading.Lock()
        self._unflushed = 0
        self.encoder_of = lru_cache(2)(self._load_encoder)
        self.scale_of = lru_cache(2)(self._measure)
        self.encoding = ThreadPoolExecutor(os.cpu_count())
        """Queries are embedded here, beside the lexical leg, and no more at once than there are cores."""
        self.closing = ExitStack()

    @cached_property
    def catalog(self) -> "Catalog":
        from tzlocal import get_localzone_name

        from sourcegate.catalog.database import Catalog

        model, zone = self.settings.model, self.settings.timezone
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if not any(self.folder.iterdir()):
                self.folder.chmod(0o700)
            catalog = Catalog(
                self.folder / CATALOG_FILE,
                model or DEFAULT_MODEL,
                lambda: zone.key if zone else get_localzone_name() or "UTC",
            )
        except OSError as error:
            raise Unavailable(f"{self.folder} can't hold a store ({error.strerror}). Pass another --store.") from None
        for name, wanted, recorded in (
            ("model", model, catalog.model),
            ("timezone", zone and zone.key, catalog.zone.key),
        ):
            if wanted not in (None, recorded):
                raise Invalid(
                    f"This store's {name} is {recorded}, not {wanted}. "
                    f"Unset SOURCEGATE_{name.upper()}, or use a new store."
                    + " `sourcegate reindex --model` changes it."
                    * (name == "model")
                )
        return catalog

    @cached_property
    def log(self) -> "Log":
        from sourcegate.provenance.log import Log

        return Log(self.catalog, self.folder / "log.key")

    @property
    def encoder(self) -> "Encoder":
        return self.encoder_of(self.catalog.model)

    def _load_encoder(self, model: str) -> "Encoder":
        from sourcegate.retrieval.encoder import Encoder

        return Encoder(model, self.settings.cache)

    def _measure(self, model: str) -> "Scale":
        from sourcegate.retrieval.scales import scale_of

        scale = scale_of(model, self.encoder_of(model))
        return scale if self.settings.floor is None else scale.with_floor(self.settings.floor)

    @cached_property
    def reranker(self) -> "Reranker":
        from sourcegate.retrieval.reranker import DEFAULT_RERANKER, Reranker

        return Reranker(self.settings.reranker or DEFAULT_RERANKER, self.settings.cache)

    @cached_property
    def scopes(self) -> "Scopes":
        from sourcegate.gateway.scope import Scopes

        return Scopes(self.settings.withhold_instructions)

    @contextmanager
    def searching(self) -> Iterator[tuple["Connection", "Index"]]:
        """A snapshot of the catalog, and the index brought level with it. Only for the index's owner."""
        from sourcegate.indexing.reconcile import reconcile

        # Edge holds the GIL in every call, so taking turns costs nothing, and no search sees half of a change.
        with self._index_lock, self.catalog.read() as db:
            opening = self._open_index(self.catalog.current_model(db))
            index = self._index
            assert index is not None
            try:
                self._unflushed += reconcile(db, index, check=opening)
            except Unavailable:
                index.clear()
                self._unflushed += reconcile(db, index)
            if self._unflushed > UNFLUSHED_POINTS:
                index.commit()
                self._unflushed = 0
            yield db, index

    def _open_index(self, model: str) -> bool:
        """Whether it had to be opened."""
        from sourcegate.indexing import rebuild
        from sourcegate.retrieval.edge import EdgeIndex

        if rebuild.is_ready(self.folder, self.catalog.id, model):
            self._index = None
            rebuild.swap_in(self.folder)
        if self._index is not None and self._index.model == model:
            return False
        self._index = None
        self._index = EdgeIndex(self.folder / rebuild.SERVING, self.catalog.id, model)
        return True

    def _close_index(self) -> None:
        with self._index_lock:
            index, self._index = self._index, None
            if index is not None:
                with suppress(Unavailable):  # What wasn't flushed is applied again from the catalog.
                    index.close()

    def record(
        self,
        identity: Identity,
        action: str,
        detail: Mapping[str, object],
        outcome: str = "done",
        query: str | None = None,
        db: "Connection | None" = None,
        reply: Mapping[str, object] | None = None,
        receipt: str | None = None,
    ) -> str:
        """Logs an event and returns its receipt. With `db`, the entry lands with that transaction."""
        from sourcegate.provenance.log import Event, new_receipt

        detail = {**detail, "key": identity.key} if identity.key else detail
        event = Event(
            identity.tenant,
            action,
            outcome,
            identity.user,
            identity.agent,
            identity.door,
            detail,
            query,
            reply,
            receipt or new_receipt(),
        )
        if db is None:
            self.log.record(event)
        else:
            self.log.append(db, event)
        return event.receipt

    @contextmanager
    def logging_refusals(self, identity: Identity, action: str, query: str | None = None) -> Iterator[None]:
        try:
            yield
        except (Unauthenticated, Forbidden) as error:
            self.record(identity, action, {"reason": str(error)}, "refused", query)
            raise

    def close(self) -> None:
        self.closing.close()
        self.ownership.close()
        self.encoding.shutdown()
        if "catalog" in vars(self):
            self.catalog.close()


@contextmanager
def scratch_store(settings: Settings) -> Iterator[Store]:
    """An empty embedded store with the same settings, gone afterwards."""
    with (
        TemporaryDirectory() as folder,
        closing(Store(settings.model_copy(update={"store": Path(folder)}), True)) as store,
    ):
        yield store
