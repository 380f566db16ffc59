"""Removing a document's text from the catalog for good."""

from collections.abc import Callable
from typing import NamedTuple

from sourcegate.catalog import documents, scans, sources, versions, writes
from sourcegate.catalog.lifecycle.events import Deleted, Erased
from sourcegate.indexing.indexer import Indexer
from sourcegate.indexing.moves.blocks import follow_departed
from sourcegate.indexing.moves.likeness import Texts, stored_runs
from sourcegate.indexing.steps.parse import wording_sha256


class Erasure(NamedTuple):
    receipt: str
    former: list[str]
    """The earlier ids whose text went with it."""
    alike: list[str]
    """Other documents that hold much of its text, and stay."""


def erase(indexer: Indexer, document: str, reconcile: Callable[[], object]) -> Erasure:
    """It can be run again if it was cut short. `reconcile` takes withdrawn chunks out of the index."""
    tenant = indexer.tenant
    while True:
        with indexer.catalog.read() as db:
            present = documents.owners(db, tenant, [document])
        if present:
            with indexer.transaction() as transaction:
                transaction.happen(Deleted(document))
            follow_departed(indexer)
        reconcile()  # Points are deleted by their chunks' ids, so this comes while those are known.
        alike = _alike(indexer, document)
        with indexer.transaction() as transaction:
            db = transaction.db
            if documents.owners(db, tenant, [document]):
                continue  # A run has brought it back meanwhile.
            own = versions.of_documents(db, tenant, [document])
            guessed = {one.guessed_from for one in own if one.guessed_from not in (None, document)}
            erased = [one for one in own if one.guessed_from not in guessed]
            former = documents.undo_moves(db, tenant, document, guessed)
            texts = ((one.id, versions.body(db, one.id)) for one in erased if one.removed != "erased")
            transaction.happen(Erased(document, {version: wording_sha256(text) for version, text in texts}))
            writes.erase_text(db, [version.id for version in erased])
            for location in {version.location for version in erased}:
                sources.forget_failures(db, tenant, *location)  # A reason can quote the text.
            scans.clear(db, tenant)
            transaction.purges = True
            transaction.detail["erased"] = [version.id for version in erased]
            transaction.named.add(document)
        return Erasure(transaction.receipt, former, sorted(alike | set(filter(None, guessed))))


def _alike(indexer: Indexer, document: str) -> set[str]:
    with indexer.catalog.read() as db:
        every = {version.id: version.document for version in versions.of_tenant(db, indexer.tenant)}
        texts = Texts(db, [version for version, name in every.items() if name == document])
        others = [version for version, name in every.items() if name != document and texts]
        return {every[version] for version, runs in stored_runs(db, others) if texts.within(runs)}
