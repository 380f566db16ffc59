"""The log's rows. `provenance` makes and checks what is in them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from operator import ge, gt, lt
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, case, func, select

from sourcegate.catalog import tallies
from sourcegate.catalog.backends import take_turn
from sourcegate.catalog.database import batches
from sourcegate.catalog.dates import FOREVER
from sourcegate.catalog.rows import LogEntry, LogHead
from sourcegate.catalog.sql import all_rows, among, first, listed, rows, selecting
from sourcegate.catalog.tables.content import bodies, chunks, versions
from sourcegate.catalog.tables.log import entries, log_heads, mentions
from sourcegate.catalog.tallies import HOUR

UNANSWERED = ("weak", "not_found")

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


def head_to_move(db: Connection, tenant: str) -> LogHead | None:
    """Nobody else moves it until this write ends, so entries commit in the order of their numbers."""
    take_turn(db, f"log/{tenant}")
    return head(db, tenant)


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


class Selection(NamedTuple):
    """Commas part actions, and outcomes."""

    documents: Collection[str] = ()
    users: Collection[str] = ()
    agent: str | None = None
    action: str | None = None
    outcome: str | None = None
    since: int | None = None
    until: int | None = None

    def kinds(self) -> dict[str, list[str]]:
        typed = {"action": self.action, "outcome": self.outcome}
        return {name: [one.strip() for one in names.split(",")] for name, names in typed.items() if names}


def _choosing(
    tenant: str, wanted: Selection, before: int | None = None, after: int | None = None
) -> Select[int, str, str]:
    """The number, action and outcome of each, which indexes hold. Latest first, or with `after` the earliest."""
    seq = mentions.c.seq if wanted.documents else entries.c.seq
    query = select(seq, entries.c.action, entries.c.outcome)
    if wanted.documents:
        # Given `=`, SQLite would go by the primary key, and read each whole entry.
        named = mentions.join(entries, entries.c.seq.between(seq, seq))
        query = query.select_from(named).where(mentions.c.document.in_(wanted.documents), mentions.c.tenant == tenant)
        # An entry comes once for each of the documents that it names.
        query = query.distinct() if len(wanted.documents) > 1 else query
    at = entries.c.at
    bounds = ((ge, at, wanted.since), (lt, at, wanted.until), (lt, seq, before), (gt, seq, after))
    return query.where(
        entries.c.tenant == tenant,
        *([entries.c.user.in_(wanted.users)] if wanted.users else []),
        *([entries.c.agent == wanted.agent] if wanted.agent else []),
        *(entries.c[name].in_(names) for name, names in wanted.kinds().items()),
        *(compare(column, bound) for compare, column, bound in bounds if bound is not None),
    ).order_by(seq.desc() if after is None else seq)


def selected(
    db: Connection,
    tenant: str,
    limit: int | None = None,
    documents: Collection[str] = (),
    before: int | None = None,
    after: int | None = None,
    **more: Any,
) -> list[LogEntry]:
    """Oldest first: the latest that match, or with `after` the earliest. `more` are fields of a `Selection`."""
    return entries_at(
        db, tenant, db.scalars(_choosing(tenant, Selection(documents, **more), before, after).limit(limit))
    )


def entries_at(db: Connection, tenant: str, seqs: Iterable[int]) -> list[LogEntry]:
    query = _ENTRIES.where(entries.c.tenant == tenant, among(entries.c.seq, "seqs")).order_by(entries.c.seq)
    return all_rows(db, LogEntry, query, seqs=listed(seqs))


def counted(db: Connection, tenant: str, wanted: Selection, most: int) -> tuple[Counter[tuple[str, str]], bool]:
    """Entries by action and outcome, and whether that is all. Of a user, agent or document, the latest `most`."""
    if wanted.documents or wanted.users or wanted.agent:
        found = _by_kind(db, _choosing(tenant, wanted).limit(most))
        return found, found.total() < most
    since, until = wanted.since or 0, FOREVER - FOREVER % HOUR if wanted.until is None else wanted.until
    first_hour, end_hour, kinds = -(-since // HOUR), until // HOUR, wanted.kinds()
    found = Counter(
        {
            (action, outcome): times
            for (action, outcome), times in tallies.kinds(db, tenant, first_hour, end_hour).items()
            if action in kinds.get("action", [action]) and outcome in kinds.get("outcome", [outcome])
        }
    )
    if since % HOUR or until % HOUR:
        beside = (entries.c.at < first_hour * HOUR) | (entries.c.at >= end_hour * HOUR)
        found += _by_kind(db, _choosing(tenant, wanted).where(beside).order_by(None))
    return found, True


def _by_kind(db: Connection, chosen: Select[int, str, str]) -> Counter[tuple[str, str]]:
    _, action, outcome = chosen.subquery().c
    found = db.execute(select(action, outcome, func.count()).group_by(action, outcome))
    return Counter({(action, outcome): times for action, outcome, times in found})


class Search(NamedTuple):
    seq: int
    at: int
    user: str
    agent: str | None
    door: str
    outcome: str
    query: str
    assembly: str | None
    """The detail, if it was one."""


def unanswered(db: Connection, tenant: str, since: int | None, until: int | None) -> Iterator[Search]:
    """Oldest first, and without those whose query was erased."""
    wanted = Selection(action="search,assemble", outcome=",".join(UNANSWERED), since=since, until=until)
    columns = (entries.c[name] for name in Search._fields[:-1])
    query = select(*columns, case((entries.c.action == "assemble", entries.c.detail))).order_by(entries.c.seq)
    query = query.where(entries.c.tenant == tenant, among(entries.c.seq, "seqs"), entries.c.query.is_not(None))
    for seqs in batches(db.scalars(_choosing(tenant, wanted, after=-1)).all()):
        yield from all_rows(db, Search, query, seqs=listed(seqs))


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
