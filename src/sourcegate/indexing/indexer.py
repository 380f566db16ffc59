"""What a change to documents needs from the process that it runs in."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from sourcegate.catalog import activities
from sourcegate.catalog.database import Catalog, Connection
from sourcegate.catalog.transaction import Transaction
from sourcegate.indexing.aftermath import Aftermath
from sourcegate.provenance.log import new_receipt

# Closing a folder must not wait for the runtime of a model.
if TYPE_CHECKING:
    from sourcegate.retrieval.encoder import Encoder


@dataclass(frozen=True)
class Indexer:
    """For one operation."""

    catalog: Catalog
    tenant: str
    encoder: Callable[[str], "Encoder"]
    record: Callable[[Connection, Mapping[str, object], str], object]
    """Logs a change within its transaction, under the given receipt."""
    record_as: Callable[[Connection, str, Mapping[str, object]], str]
    """Likewise, under another action than the operation's own. It returns the receipt."""
    scratch: Callable[[], AbstractContextManager[Path]]
    """A folder within the store, which is gone afterwards."""
    committed: Callable[[], None] = lambda: None
    progress: Callable[[int, int], None] = lambda done, total: None
    """Told how many bytes of the changed items are done."""
    scanning: Callable[[int, int], None] = lambda done, total: None
    """Told how many of one file's pages OCR has read."""
    aftermath: Aftermath = field(default_factory=Aftermath)

    @contextmanager
    def reporting(self, kind: activities.Kind, name: str) -> Iterator["Indexer"]:
        """One whose progress other processes see as well."""

        def both(first: Callable[[int, int], None], second: Callable[[int, int], None]) -> Callable[[int, int], None]:
            def told(done: int, total: int) -> None:
                first(done, total)
                second(done, total)

            return told

        with activities.reporting(self.catalog, self.tenant, kind, name) as meter:
            yield replace(
                self, progress=both(self.progress, meter.progress), scanning=both(self.scanning, meter.scanning)
            )

    @contextmanager
    def transaction(self, **detail: object) -> Iterator[Transaction]:
        with self.catalog.write(self.tenant) as db:
            transaction = Transaction(db, self.tenant, self.catalog.zone, new_receipt())
            yield transaction
            transaction.finish()
            self.record(db, {**detail, **transaction.detail}, transaction.receipt)
        self.aftermath.add(transaction.effects, transaction.now)
        self.committed()
