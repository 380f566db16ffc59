"""The log's rows. `provenance` makes and checks what is in them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from operator import ge, gt, lt
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, select

from sourcegate.catalog.rows import LogEntry, LogHead
from sourcegate.catalog.sql import among, first, listed, rows, selecting
from sourcegate.catalog.tables.content import bodies, chunks, versions
from sourcegate.catalog.tables.log import entries, log_heads, mentions

_OWN_HEAD = log_heads.c.tenant == bindparam("log")
_HEAD = selecting(LogHead, log_heads).where(_OWN_HEAD)
_MOVE_HEAD = log_heads.update().where(_OWN_HEAD)
_ENTRIES = selecting(LogEntry, entries)
_INSERT, _MENTION = entries.insert(), mentions.insert()


def tenants(db: Connection) -> list[str]:
    """Those that have logged anything."""
    return list(db.scalars(select(log_heads.c.tenant)))


def head(db: Connection, tenant: str) -> LogHead | None:
    return first(db, LogHead, _HEAD, log=tenant)


def save_head(db: Connection, new: LogHead) -> None:
    values = new._asdict()
    if not db.execute(_MOVE_HEAD, {"log": values.pop("tenant"), **values}).rowcount:
        db.execute(log_heads.insert(), new._asdict())


def append(
    db: Connection, tenant: str, added: Sequence[Mapping[str, object]], named: Iterable[tuple[str, int]]
) -> None:
    """`named` are pairs of a document and an entry that served or changed it."""
    db.execute(_INSERT, added)
    if pairs := [{"document": document, "tenant": tenant, "seq": seq} for document, seq in named]:
        db.execute(_MENTION, pairs)


def every_entry(db: Connection, tenant: str) -> Iterator[LogEntry]:
    query = _ENTRIES.filter_by(tenant=tenant).order_by(entries.c.seq)
    return rows(db, LogEntry, query.execution_options(yield_per=500))


def every_mention(db: Connection, tenant: str) -> Iterator[tuple[str, int]]:
    query = select(mentions.c.document, mentions.c.seq).filter_by(tenant=tenant)
    return ((document, seq) for document, seq in db.execute(query.execution_options(yield_per=2000)))


def entry_at(db: Connection, tenant: str, seq: int) -> LogEntry | None:
    return first(db, LogEntry, _ENTRIES.filter_by(tenant=tenant, seq=seq))


def entry_with(db: Connection, tenant: str, receipt: str) -> LogEntry | None:
    return first(db, LogEntry, _ENTRIES.filter_by(tenant=tenant, receipt=receipt))


def hashes_at(db: Connection, tenant: str, seq: int) -> bytes:
    return db.scalar(select(entries.c.hashes).filter_by(tenant=tenant, seq=seq)) or b""


def last_time(db: Connection) -> int:
    return db.scalar(select(entries.c.at).order_by(entries.c.at.desc()).limit(1)) or 0


def latest_replies(db: Connection, tenant: str, user: str | None, agent: str | None, limit: int) -> list[str]:
    own = select(entries.c.reply).filter_by(tenant=tenant, user=user, agent=agent).where(entries.c.reply.is_not(None))
    return list(db.scalars(own.order_by(entries.c.seq.desc()).limit(limit)))


def selected(
    db: Connection,
    tenant: str,
    limit: int | None = None,
    documents: Collection[str] = (),
    since: int | None = None,
    until: int | None = None,
    before: int | None = None,
    after: int | None = None,
    action: str | None = None,
    outcome: str | None = None,
    users: Collection[str] = (),
    **equal: str | None,
) -> list[LogEntry]:
    """Oldest first: the latest that match, or with `after` the earliest. Commas part actions, and outcomes."""
    query, seq = (_mentioning(_ENTRIES, tenant, documents), mentions.c.seq) if documents else (_ENTRIES, entries.c.seq)
    bounds = ((ge, entries.c.at, since), (lt, entries.c.at, until), (lt, seq, before), (gt, seq, after))
    kinds = ((entries.c.action, action), (entries.c.outcome, outcome))
    query = query.where(
        entries.c.tenant == tenant,
        *([entries.c.user.in_(users)] if users else []),
        *(entries.c[name] == value for name, value in equal.items() if value is not None),
        *(column.in_([one.strip() for one in typed.split(",")]) for column, typed in kinds if typed),
        *(compare(column, bound) for compare, column, bound in bounds if bound is not None),
    )
    # An entry comes once for each of the documents that it names.
    query = query.order_by(seq.desc() if after is None else seq).limit(limit and limit * max(1, len(documents)))
    found = list({entry.seq: entry for entry in rows(db, LogEntry, query)}.values())[:limit]
    return found if after is not None else found[::-1]


def _mentioning(query: Select[*tuple[Any, ...]], tenant: str, documents: Collection[str]) -> Select[*tuple[Any, ...]]:
    named = mentions.join(entries, (entries.c.tenant == mentions.c.tenant) & (entries.c.seq == mentions.c.seq))
    return query.select_from(named).where(mentions.c.document.in_(documents), mentions.c.tenant == tenant)


class Reply(NamedTuple):
    seq: int
    user: str
    agent: str | None
    door: str
    reply: str
    at: int
    receipt: str


def replies_with(db: Connection, tenant: str, documents: Collection[str]) -> Iterator[Reply]:
    """Oldest first, and once for each of the documents that it names."""
    query = _mentioning(selecting(Reply, entries), tenant, documents).where(entries.c.reply.is_not(None))
    return rows(db, Reply, query.order_by(mentions.c.seq))


def details(db: Connection, tenant: str, seqs: Iterable[int]) -> dict[int, str]:
    query = select(entries.c.seq, entries.c.detail).where(entries.c.tenant == tenant, among(entries.c.seq, "seqs"))
    return dict(db.execute(query, {"seqs": listed(seqs)}).all())


def has_asked(db: Connection, tenant: str, user: str) -> bool:
    """Themselves, or through an agent. Being viewed as in the console doesn't count."""
    own = select(entries.c.seq).filter_by(tenant=tenant, user=user)
    return db.scalar(own.where((entries.c.door != "console") | entries.c.agent.is_(None)).limit(1)) is not None


def erase_queries(db: Connection, tenant: str, users: Collection[str], before: int) -> int:
    """Returns how many. Their salts go too, so the hashes in the leaves can't be tested against a guess."""
    chosen = entries.update().filter_by(tenant=tenant).where(*([entries.c.user.in_(users)] if users else []))
    chosen = chosen.where(entries.c.at < before, entries.c.query.is_not(None))
    return db.execute(chosen.values(query=None, query_salt=None)).rowcount


class StoredText(NamedTuple):
    version: int
    document: str
    text: str | None
    quotes: list[tuple[int, int, str, int, str | None, str | None]]
    """Each chunk's start, end and text, its header's start and text, and its spacing."""


def stored_texts(db: Connection, tenant: str) -> Iterator[StoredText]:
    """What the log vouches for."""
    named = select(versions.c.id, versions.c.document, bodies.c.text).outerjoin_from(versions, bodies)
    quotes = select(
        chunks.c.start, chunks.c.end, chunks.c.text, chunks.c.header_start, chunks.c.header, chunks.c.spacing
    )
    of_version = quotes.where(chunks.c.version == bindparam("version"))
    for version, document, text in db.execute(named.where(versions.c.tenant == tenant).execution_options(yield_per=20)):
        yield StoredText(version, document, text, list(db.execute(of_version, {"version": version})))
