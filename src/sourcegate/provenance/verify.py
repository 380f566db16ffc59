"""Checking a tenant's whole log against its signed head, and the stored text against the log."""

from typing import Any

from sourcegate.api.errors import tampered
from sourcegate.api.proofs.leaves import PARTS, leaf, salted
from sourcegate.api.proofs.merkle import HASH_SIZE, Tree, leaf_hash
from sourcegate.api.proofs.notes import Checkpoint
from sourcegate.catalog import log as stored
from sourcegate.catalog import tallies
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load, sha256
from sourcegate.catalog.rows import LogEntry
from sourcegate.provenance.derived import derive, documents_of
from sourcegate.provenance.log import Log

_PARTS = [(part, f"{part}_salt", f"{part}_hash") for part in PARTS]


def verify(db: Connection, log: Log, tenant: str, since: Checkpoint | None = None) -> Tree:
    """The tree of a sound log. Anything else raises, so there is no answer to overlook."""
    tree = Tree()
    unexplained: dict[str | None, tuple[LogEntry, LogEntry]] = {}
    texts: dict[int, str] = {}
    mentioned = tallied = 0
    for row in stored.every_entry(db, tenant):
        entry, seq = row._asdict(), tree.size
        # 1. No entry is missing.
        if entry["seq"] != seq:
            raise tampered(f"entry {seq} is missing")
        # 2. Each entry is the one that was hashed, in that position, and so is each subtree that it completes.
        completed = tree.append(leaf_hash(leaf(entry)))
        if completed != entry["hashes"]:
            if (start := _first_differing(seq, completed, entry["hashes"])) == seq:
                raise tampered(f"entry {seq} was changed, moved or inserted", seq)
            raise tampered(f"one of entries {start} to {seq} was changed, moved or inserted", start)
        # 3. What lies outside the leaf is what the leaf commits to, but for a query that a later entry erases.
        for part, salt, committed in _PARTS:
            text = entry[part]
            if (None if text is None else salted(entry[salt] or b"", text)) != entry[committed]:
                if part != "query" or text is not None:
                    raise tampered(f"the {part} of entry {seq} was changed", seq)
                unexplained[row.user] = unexplained.get(row.user, (row,))[0], row
        mentioned += sum([hash((document, seq)) for document in documents_of(entry["reply"], entry["detail"])])
        added = derive(entry)
        tallied += sum(map(_mixed, (added.kind, *added.served, *added.deliveries)))
        if entry["reply"] is None:
            _follow_change(load(entry["detail"]), texts, unexplained)
        # 4. The log has only grown since the checkpoint.
        if since and since.size == tree.size and since.root != tree.root():
            raise tampered(
                f"its first {since.size} entries are not those of the checkpoint: "
                "the log was rolled back and has grown again, or was forked",
                finding="fork",
            )
    head = stored.head(db, tenant)
    # 5. The tail is whole.
    if (size := head.size if head else 0) != tree.size:
        raise tampered(f"it holds {tree.size} entries, and its signed head counts {size}")
    # 6. The head was signed over exactly these entries.
    if head and (head.peaks != tree.peaks or not log.signed(db, head.origin, tree, head.signature)):
        raise tampered("its entries are not the ones that the head was signed for")
    if since and since.size > tree.size:
        raise tampered(
            f"the log was rolled back to an earlier copy: it holds {tree.size} entries, "
            f"and the checkpoint counts {since.size}",
            finding="rollback",
        )
    for first, _ in unexplained.values():
        raise tampered(
            f"the query of entry {first.seq}, or a later one of that user's, was removed with no erasure on record",
            first.seq,
        )
    # 7. The index that answers the auditor's questions leaves nothing out.
    if sum(map(hash, stored.every_mention(db, tenant))) != mentioned:
        raise tampered("the index of which entries name which documents was changed")
    if sum(_mixed(row) * times for row, times in tallies.every_row(db, tenant)) != tallied:
        raise tampered("the counts of entries, or of who was given what, were changed")
    # 8. The stored text is the text that was indexed.
    _verify_texts(db, tenant, texts)
    return tree


def _mixed(row: tuple[object, ...]) -> int:
    """For a sum that any change of the rows alters. A tuple's own hash is nearly linear in its numbers."""
    return hash(str(hash(row)))


def _first_differing(seq: int, computed: bytes, stored: bytes) -> int:
    level = next(
        (
            at
            for at in range(0, len(computed), HASH_SIZE)
            if computed[at : at + HASH_SIZE] != stored[at : at + HASH_SIZE]
        ),
        0,
    )
    return seq + 1 - (1 << level // HASH_SIZE)


def _follow_change(
    detail: dict[str, Any], texts: dict[int, str], unexplained: dict[str | None, tuple[LogEntry, LogEntry]]
) -> None:
    texts.update(detail.get("published", ()))
    for version in detail.get("erased", ()):
        texts.pop(version, None)
    if erasure := detail.get("queries_erased"):
        for user, (_, last) in list(unexplained.items()):
            if erasure["user"] in (None, user) and last.at < erasure["before"]:
                del unexplained[user]


def _verify_texts(db: Connection, tenant: str, texts: dict[int, str]) -> None:
    for version, document, text, quotes in stored.stored_texts(db, tenant):
        exact = (None if text is None else sha256(text)) == texts.pop(version, None) and all(
            text is not None
            and text[start:end] == quote
            and (header is None or text.startswith(header, header_start))
            and text.endswith(spacing or "", 0, start)
            for start, end, quote, header_start, header, spacing in quotes
        )
        if not exact:
            raise tampered(f'the stored text of "{document}" (version row {version}) is not what was indexed')
    for version in texts:
        raise tampered(f"version row {version} was removed with no erasure on record")
