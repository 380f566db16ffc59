"""Questions to the log."""

from typing import Any

from sourcegate.api.audit import Bundle, Opening
from sourcegate.api.errors import NotFound
from sourcegate.api.proofs.leaves import leaf
from sourcegate.api.proofs.merkle import inclusion_path
from sourcegate.catalog import chunks, versions
from sourcegate.catalog import log as stored
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load
from sourcegate.catalog.rows import LogEntry
from sourcegate.provenance.log import Log

RECENT = 200


def _own_entry(db: Connection, tenant: str, user: str | None, agent: str | None, receipt: str) -> LogEntry:
    entry = stored.entry_with(db, tenant, receipt)
    if entry is None or (entry.user, entry.agent) != (user, agent):
        raise _not_theirs()
    return entry


def _not_theirs() -> NotFound:
    return NotFound("No reply to this caller has that receipt. Pass the one that came with the evidence.")


def served_to(db: Connection, tenant: str, user: str | None, agent: str | None, receipt: str | None) -> list[str]:
    """The citations in one of a caller's own replies, in order, or else in their latest."""
    if not receipt:
        replies = stored.latest_replies(db, tenant, user, agent, RECENT)
    elif reply := _own_entry(db, tenant, user, agent, receipt).reply:
        replies = [reply]
    else:
        raise _not_theirs()
    return [one["citation"] for reply in replies for one in load(reply)["served"]]


def one_entry(db: Connection, tenant: str, name: str) -> LogEntry:
    """By its receipt or its number."""
    is_number = name.isdecimal() and len(name) < 18
    entry = stored.entry_at(db, tenant, int(name)) if is_number else stored.entry_with(db, tenant, name)
    if entry is None:
        raise NotFound("The log has no such entry. `sourcegate audit list` shows the latest.")
    return entry


def add_lineage(db: Connection, served: list[dict[str, Any]]) -> None:
    """Follows each passage back through its version to the source file's hash and the run that indexed it."""
    found = versions.with_ids(db, {one["version_id"] for one in served})
    for one in served:
        if version := found.get(one["version_id"]):
            one.update(source=version.source, path=version.path, file_sha256=version.file_sha256, run=version.run)


def name_candidates(db: Connection, candidates: list[list[Any]]) -> list[dict[str, Any]]:
    """Those of an erased document have no name."""
    named = chunks.logged_briefs(db, [chunk for chunk, *_ in candidates])
    found = {chunk.id: {"citation": chunk.citation, "document": chunk.document} for chunk in named}
    return [{**found.get(chunk, {}), "score": score, "fate": fate} for chunk, score, fate in candidates]


def bundle(db: Connection, log: Log, tenant: str, user: str | None, agent: str | None, receipt: str) -> Bundle:
    entry, note = _own_entry(db, tenant, user, agent, receipt), log.checkpoint(db, tenant)
    path = inclusion_path(lambda seq: stored.hashes_at(db, tenant, seq), entry.seq, log.open(db, note).size)
    query, reply = (
        None if salt is None or text is None else Opening(salt=salt.hex(), text=text)
        for salt, text in ((entry.query_salt, entry.query), (entry.reply_salt, entry.reply))
    )
    return Bundle(
        leaf=load(leaf(entry._asdict())),
        query=query,
        reply=reply,
        path=[sibling.hex() for sibling in path],
        checkpoint=note,
    )
