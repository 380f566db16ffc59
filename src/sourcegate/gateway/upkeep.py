"""Changing documents, and keeping Qdrant in step while that goes on."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from sourcegate.api.errors import Unavailable
from sourcegate.catalog.database import Catalog, Connection
from sourcegate.gateway.running.journal import Journal
from sourcegate.gateway.running.models import Models
from sourcegate.gateway.running.scratch import scratch_folder
from sourcegate.gateway.running.searchindex import SearchIndex
from sourcegate.gateway.store import Progress, Store
from sourcegate.identity.identity import Identity

# Listing keys or blocking a user must not pay for importing the parsers and the index.
if TYPE_CHECKING:
    from sourcegate.indexing.indexer import Indexer

BACKGROUND = 6
"""Indexing gives way to searches, but only so far: it carries revocations, and takes the write lock."""


@dataclass(frozen=True)
class Upkeep:
    identity: Identity
    catalog: Catalog
    journal: Journal
    models: Models
    index: SearchIndex
    progress: Progress

    def indexer(self, action: str) -> "Indexer":
        from sourcegate.indexing.indexer import Indexer

        def record(db: Connection, detail: Mapping[str, object], receipt: str) -> None:
            self.journal.record_change(db, self.identity, action, detail, receipt)

        def record_as(db: Connection, other: str, detail: Mapping[str, object]) -> str:
            return self.journal.record_change(db, self.identity, other, detail)

        scratch = partial(scratch_folder, self.index.folder)
        return Indexer(self.catalog, self.identity.tenant, self.models.encoder, record, record_as, scratch)

    @contextmanager
    def long_run(self, action: str) -> Iterator["Indexer"]:
        """It shows progress, has a serving process keep up with it, and ends with a new build if one is due."""
        changes = 0

        def committed() -> None:
            nonlocal changes
            changes += 1
            with suppress(Unavailable):  # The rest may take access away, and must land with or without Qdrant.
                self.index.catch_up(self.identity, if_open=True)

        with self.progress("Indexing") as progress, ExitStack() as later:
            bar = cache(lambda: later.enter_context(self.progress("Reading a scan")))
            yield replace(
                self.indexer(action),
                committed=committed,
                progress=progress,
                scanning=lambda done, total: bar()(done, total),
            )
        health = partial(self.index.health, self.identity.tenant)
        if not self.index.ownership.is_serving and (changes or health().documents):
            if self.index.is_due():  # A build needs more memory than the run did, and neither its model nor its plan.
                self.models.unload()
            self.reindex(if_due=True)
            if (left := health()).documents:
                raise Unavailable(f"Some passages of {left.documents[0]} are not in the search index yet. {left.cause}")

    def reindex(self, model: str | None = None, if_due: bool = False) -> None:
        from sourcegate.indexing.qdrant import rebuild

        if not if_due or self.index.is_due():
            with rebuild.building(self.index.folder):
                if model:
                    self.models.encoder(model)  # So that a name that can't be loaded fails even for an empty store.
                    self._embed_all(model)
                if not if_due or self.index.is_due():
                    self.index.build(model or self.catalog.model)
                while model and not self._adopted(model):
                    self._embed_all(model)
        self.index.catch_up(self.identity)

    def _embed_all(self, model: str) -> None:
        from sourcegate.indexing.embedding import embed_all

        with self.progress("Embedding") as progress:
            embed_all(self.catalog, model, self.models.encoder, progress)

    def _adopted(self, model: str) -> bool:
        from sourcegate.indexing.embedding import adopt

        with self.catalog.write() as db:
            if adopted := adopt(db, model):
                self.journal.record_change(db, self.identity, "reindex", {"model": model})
        return adopted


def upkeep_of(store: Store, identity: Identity) -> Upkeep:
    return Upkeep(identity, store.catalog, store.journal, store.models, store.index, store.progress)
