"""Appending to a tenant's log."""

import base64
import hashlib
import os
import secrets
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import Connection, bindparam, select

from sourcegate.catalog import dates
from sourcegate.catalog.database import Catalog
from sourcegate.catalog.encoding import dump
from sourcegate.catalog.tables import entries, log_heads
from sourcegate.errors import Unavailable
from sourcegate.provenance.merkle import Tree, leaf_hash

LEAF = ("tenant", "seq", "receipt", "at", "action", "outcome", "user", "agent", "door", "query_hash", "detail_hash")

_HEAD = select(log_heads).where(log_heads.c.tenant == bindparam("log"))
_MOVE_HEAD = log_heads.update().where(log_heads.c.tenant == bindparam("log"))
_INSERT = entries.insert()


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
    receipt: str = field(default_factory=lambda: f"{dates.now():011x}{secrets.token_hex(7)}")
    """It starts with the time, so that appends stay at the end of the receipts' index."""


def leaf(entry: Mapping[Any, Any]) -> bytes:
    """The canonical JSON (RFC 8785) that the tree commits to."""
    return dump({name: entry[name] for name in LEAF}).encode()


def salted(salt: bytes, text: str) -> str:
    return hashlib.sha256(salt + text.encode()).hexdigest()


class Log:
    def __init__(self, catalog: Catalog, key_file: Path) -> None:
        self._catalog = catalog
        self._key_file = key_file
        self._key: Ed25519PrivateKey | None = None
        self._waiting: list[tuple[Event, Future[None]]] = []
        self._writing = threading.Lock()
        self._last_heads: dict[str, tuple[int, bytes]] = {}

    def record(self, event: Event) -> str:
        """Returns the receipt once the entry is durable. Events that arrive together share one commit."""
        written: Future[None] = Future()
        self._waiting.append((event, written))
        with self._writing:
            if not written.done():
                batch = self._waiting[:]
                del self._waiting[: len(batch)]
                try:
                    with self._catalog.write() as db:
                        self.append(db, *(waiting for waiting, _ in batch))
                except BaseException as error:
                    for _, future in batch:
                        future.set_exception(error)
                else:
                    for _, future in batch:
                        future.set_result(None)
        written.result()
        return event.receipt

    def append(self, db: Connection, *events: Event) -> None:
        """Within the transaction of the change that the events describe, so that neither lands alone."""
        for tenant, own in groupby(events, key=lambda event: event.tenant):
            self._extend(db, tenant, list(own))

    def _extend(self, db: Connection, tenant: str, events: Sequence[Event]) -> None:
        head = db.execute(_HEAD, {"log": tenant}).first()
        tree = Tree(head.size, head.peaks) if head else Tree()
        # Signing on top of an altered head would make the alteration verify.
        if (
            head
            and self._last_heads.get(tenant) != (head.size, head.peaks)
            and not self.signed(db, tenant, tree, head.signature)
        ):
            raise Unavailable(
                "The log's head doesn't match its signature, so nothing more is recorded or served. "
                "Run `sourcegate audit verify`, and put back the store from a backup."
            )
        rows = []
        for event in events:
            rows.append(_row(event, tree.size))
            tree.append(rows[-1]["leaf_hash"])
        db.execute(_INSERT, rows)
        moved = {
            "size": tree.size,
            "peaks": tree.peaks,
            "signature": self._signing_key(db).sign(self._checkpoint(tenant, tree)),
        }
        if head:
            db.execute(_MOVE_HEAD, {"log": tenant, **moved})
        else:
            db.execute(log_heads.insert(), {"tenant": tenant, **moved})
        self._last_heads[tenant] = (tree.size, tree.peaks)

    def signed(self, db: Connection, tenant: str, tree: Tree, signature: bytes) -> bool:
        try:
            self._signing_key(db).public_key().verify(signature, self._checkpoint(tenant, tree))
        except InvalidSignature:
            return False
        return True

    def _signing_key(self, db: Connection) -> Ed25519PrivateKey:
        """Made with the first entry, whose write lock keeps two processes from making one each."""
        file = self._key_file
        if self._key is None:
            if not file.exists() and db.execute(select(log_heads)).first() is None:
                _write_durably(file, os.urandom(32))
            try:
                self._key = Ed25519PrivateKey.from_private_bytes(file.read_bytes())
            except (OSError, ValueError):
                raise Unavailable(
                    f"{file}, which signs the log, is gone or damaged. Put it back from a backup."
                ) from None
        return self._key

    def _checkpoint(self, tenant: str, tree: Tree) -> bytes:
        return (
            f"sourcegate/{self._catalog.id}/{tenant}\n{tree.size}\n{base64.b64encode(tree.root()).decode()}\n".encode()
        )


def _row(event: Event, seq: int) -> dict[str, Any]:
    detail, detail_salt, query_salt = dump(event.detail), os.urandom(16), os.urandom(16)
    row = {
        **vars(event),
        "seq": seq,
        "at": dates.now(),
        "detail": detail,
        "detail_salt": detail_salt,
        "detail_hash": salted(detail_salt, detail),
        "query_salt": None if event.query is None else query_salt,
        "query_hash": None if event.query is None else salted(query_salt, event.query),
    }
    return {**row, "leaf_hash": leaf_hash(leaf(row))}


def _write_durably(file: Path, content: bytes) -> None:
    partial = file.with_suffix(".new")
    partial.touch(mode=0o600)
    partial.write_bytes(content)
    _sync(partial)
    partial.replace(file)
    _sync(file.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)
