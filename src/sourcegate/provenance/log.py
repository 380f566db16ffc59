"""Appending to a tenant's log."""

import os
import secrets
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sourcegate.api.errors import NotFound, Unavailable
from sourcegate.api.proofs.leaves import leaf, salted
from sourcegate.api.proofs.merkle import Tree, leaf_hash
from sourcegate.api.proofs.notes import Checkpoint
from sourcegate.catalog import dates, log, tallies
from sourcegate.catalog.database import Catalog, Connection, new_id
from sourcegate.catalog.encoding import dump
from sourcegate.catalog.rows import LogHead
from sourcegate.provenance.derived import derive, documents_of
from sourcegate.provenance.keyfile import read_key, write_key
from sourcegate.provenance.verifier import Verifier


def new_receipt() -> str:
    """It starts with the time, so that appends stay at the end of the receipts' index."""
    return f"{dates.now():011x}{secrets.token_hex(7)}"


@dataclass(frozen=True)
class Event:
    tenant: str
    action: str
    outcome: str
    user: str | None
    agent: str | None
    door: str
    detail: Mapping[str, object]
    query: str | None = None
    reply: Mapping[str, object] | None = None
    receipt: str = field(default_factory=new_receipt)


@dataclass
class _Queue:
    waiting: list[tuple[Event, Future[None]]] = field(default_factory=list)
    writing: threading.Lock = field(default_factory=threading.Lock)


class Log:
    def __init__(self, catalog: Catalog, key_file: Path) -> None:
        self._catalog = catalog
        self._key_file = key_file
        self._key: Ed25519PrivateKey | None = None
        self._queues: dict[str | None, _Queue] = {}
        self._last_heads: dict[str, tuple[int, bytes]] = {}

    def record(self, event: Event) -> str:
        """Returns the receipt once the entry is durable. Events that arrive together share one commit."""
        written: Future[None] = Future()
        queue = self._queues.setdefault(None if self._catalog.has_one_writer else event.tenant, _Queue())
        queue.waiting.append((event, written))
        with queue.writing:
            if not written.done():
                batch = queue.waiting[:]
                del queue.waiting[: len(batch)]
                # Apart, so that one tenant's broken log or bad entry fails no request of another's.
                if len(batch) == 1 or not self._commit(batch, final=False):
                    for alone in batch:
                        self._commit([alone], final=True)
        written.result()
        return event.receipt

    def _commit(self, batch: Sequence[tuple[Event, Future[None]]], final: bool) -> bool:
        """Whether the events have their outcome. With the catalog itself away, trying each alone would only wait."""
        try:
            with self._catalog.write_unordered() as db:
                self.append(db, *(event for event, _ in batch))
        except BaseException as error:
            if not final and not (isinstance(error, Unavailable) and error.__cause__):
                return False
            for _, future in batch:
                future.set_exception(error)
        else:
            for _, future in batch:
                future.set_result(None)
        return True

    def append(self, db: Connection, *events: Event) -> None:
        """Within the transaction of the change that the events describe, so that neither lands alone."""
        for tenant, own in groupby(events, key=lambda event: event.tenant):
            self._extend(db, tenant, list(own))

    def _extend(self, db: Connection, tenant: str, events: Sequence[Event]) -> None:
        head = log.head_to_move(db, tenant)
        tree, origin = (Tree(head.size, head.peaks), head.origin) if head else (Tree(), _new_origin(tenant))
        # Signing on top of an altered head would make the alteration verify.
        known = head is None or self._last_heads.get(origin) == (head.size, head.peaks)
        if head and not known and not self.signed(db, origin, tree, head.signature):
            raise Unavailable(
                f"The log's head doesn't match its signature under {self._key_file}, so nothing more is recorded or "
                "served. Check that all workers share one key, and run `sourcegate audit verify`."
            )
        rows = [_row(event, tree) for event in events]
        named = [(document, row["seq"]) for row in rows for document in documents_of(row["reply"], row["detail"])]
        log.append(db, tenant, rows, named)
        tallies.add(db, tenant, [derive(row) for row in rows])
        self._sign(db, tenant, origin, tree)
        self._last_heads[origin] = (tree.size, tree.peaks)

    def _sign(self, db: Connection, tenant: str, origin: str, tree: Tree) -> None:
        signature = self._signing_key(db).sign(_checkpoint(origin, tree).encode())
        log.save_head(db, LogHead(tenant, origin, tree.size, tree.peaks, signature))

    def rename(self, db: Connection, tenant: str) -> None:
        """For a log that has been verified, and that may have gone on elsewhere under its old name."""
        head = self._existing(db, tenant)
        self._sign(db, tenant, _new_origin(tenant), Tree(head.size, head.peaks))

    def verifier(self, db: Connection, origin: str) -> Verifier:
        return Verifier(origin, self._signing_key(db).public_key().public_bytes_raw())

    def signed(self, db: Connection, origin: str, tree: Tree, signature: bytes) -> bool:
        return self.verifier(db, origin).signs(_checkpoint(origin, tree), signature)

    def open(self, db: Connection, note: str) -> Checkpoint:
        """A checkpoint that this store's key signed, under the log's name of today or an earlier one."""
        return self.verifier(db, note.strip().partition("\n")[0]).open(note)

    def checkpoint(self, db: Connection, tenant: str) -> str:
        """The head as a signed note. Nothing is signed anew, so an altered head gives a note that fails."""
        head = self._existing(db, tenant)
        return self.verifier(db, head.origin).note(
            _checkpoint(head.origin, Tree(head.size, head.peaks)), head.signature
        )

    def _existing(self, db: Connection, tenant: str) -> LogHead:
        head = log.head(db, tenant)
        if head is None:
            raise NotFound("This tenant's log is empty. Check --tenant, or index something first.")
        return head

    def _signing_key(self, db: Connection) -> Ed25519PrivateKey:
        """Made with the first entry. Two tenants may write theirs at once, and must not make one each."""
        if self._key is None:
            if not self._key_file.exists():
                with self._catalog.lock("key"):
                    if not self._key_file.exists() and not log.tenants(db):
                        write_key(self._key_file, os.urandom(32))
            self._key = read_key(self._key_file)
        return self._key


def _new_origin(tenant: str) -> str:
    return f"sourcegate/{quote(tenant, safe='')}/{new_id()}"


def _checkpoint(origin: str, tree: Tree) -> str:
    return Checkpoint(origin, tree.size, tree.root()).text()


def _row(event: Event, tree: Tree) -> dict[str, Any]:
    """Appends the event to the tree."""
    row = {**vars(event), "seq": tree.size, "at": dates.now()}
    reply = None if event.reply is None else dump(event.reply)
    for part, text in (("query", event.query), ("reply", reply), ("detail", dump(event.detail))):
        salt = os.urandom(16)
        row |= {
            part: text,
            f"{part}_salt": None if text is None else salt,
            f"{part}_hash": None if text is None else salted(salt, text),
        }
    return {**row, "hashes": tree.append(leaf_hash(leaf(row)))}
