"""Reading chunks. No access is checked here: `search.passages` is a reader's only way to these functions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Executable, bindparam, literal, null, or_, select

from sourcegate.catalog.rows import Chunk, ChunkAccess, ChunkBrief, Placed
from sourcegate.catalog.sql import all_rows, among, listed, rows, selecting
from sourcegate.catalog.tables.content import chunks, versions
from sourcegate.catalog.versions import OWN, PUBLISHED

_JOINED = chunks.join(versions)
_AMONG = among(chunks.c.id, "ids")
_OF_VERSIONS = among(chunks.c.version, "ids")
_BRIEF = selecting(ChunkBrief, chunks, versions).select_from(_JOINED)
_WHOLE = selecting(Chunk, chunks, versions).select_from(_JOINED)
_BRIEFS = _BRIEF.where(_AMONG, OWN, PUBLISHED)
_READ = _WHOLE.where(_AMONG, OWN, PUBLISHED)
_IN_ORDER = _BRIEF.where(OWN, PUBLISHED).order_by(chunks.c.id)
_CITED = _IN_ORDER.where(chunks.c.citation == bindparam("citation"))
_THEN, _ITS_VERSION = chunks.alias(), versions.alias()
_SAME_AS_CITED = (
    _IN_ORDER.join(_THEN, (_THEN.c.vector == chunks.c.vector) & (_THEN.c.text == chunks.c.text))
    .join(_ITS_VERSION, _ITS_VERSION.c.id == _THEN.c.version)
    .where(_THEN.c.citation == bindparam("citation"), chunks.c.citation != _THEN.c.citation)
    .where(
        *(
            _ITS_VERSION.c[name].is_not_distinct_from(versions.c[name])
            for name in ("tenant", "document", "label", "valid_from")
        )
    )
    .where(_ITS_VERSION.c.removed == "corrected")
)
_OF_VERSION = _IN_ORDER.where(chunks.c.version == bindparam("version"))
_OF_SECTION = _OF_VERSION.where(chunks.c.headings == bindparam("headings"))
_ACCESS = selecting(ChunkAccess, chunks).where(_OF_VERSIONS).order_by(chunks.c.id)
_UNREAD = {"headings": literal("[]"), "header": null(), "text": literal("")}
_RULES_ONLY = _ACCESS.with_only_columns(*(_UNREAD.get(name, chunks.c[name]) for name in ChunkAccess._fields))
_SIDES = select(
    chunks.c.id,
    versions.c.document,
    versions.c.caption,
    chunks.c.headings,
    chunks.c.header,
    chunks.c.text,
    chunks.c.statements,
).select_from(_JOINED)
_SIDE = _SIDES.where(chunks.c.id == bindparam("id"))


def briefs(db: Connection, tenant: str, ids: Iterable[int]) -> list[ChunkBrief]:
    """Of published versions, as in the next four."""
    return all_rows(db, ChunkBrief, _BRIEFS, tenant=tenant, ids=listed(ids))


def cited(db: Connection, tenant: str, citation: str) -> Iterator[ChunkBrief]:
    return rows(db, ChunkBrief, _CITED, tenant=tenant, citation=citation)


def cited_before_a_move(db: Connection, tenant: str, citation: str) -> Iterator[ChunkBrief]:
    """The same passage under its document's new id, which gave it a new citation."""
    return rows(db, ChunkBrief, _SAME_AS_CITED, tenant=tenant, citation=citation)


def cited_unpublished(db: Connection, tenant: str, citation: str) -> Iterator[Chunk]:
    """Whatever has become of their versions, the latest first."""
    query = _WHOLE.where(OWN, chunks.c.citation == citation).order_by(chunks.c.id.desc())
    return iter(all_rows(db, Chunk, query, tenant=tenant))


def read_again(db: Connection, tenant: str, citation: str) -> list[tuple[Chunk, int]]:
    """Those of an earlier extractor's reading, each with the published version that is today's reading of its file."""
    today = versions.alias()
    alike = (today.c[name].is_not_distinct_from(versions.c[name]) for name in ("tenant", "document", "file_sha256"))
    query = _WHOLE.add_columns(today.c.id).where(
        OWN,
        chunks.c.citation == citation,
        versions.c.removed == "corrected",
        *alike,
        today.c.extractor > versions.c.extractor,
        today.c.removed.is_(None),
        today.c.draft.is_(False),
    )
    return [
        (Chunk._make(row[:-1]), row[-1]) for row in db.execute(query.order_by(today.c.id.desc()), {"tenant": tenant})
    ]


def of_version(db: Connection, tenant: str, version: int, headings: str | None = None) -> Iterator[ChunkBrief]:
    """In the order of their text; with `headings`, of that section alone."""
    query = _OF_VERSION if headings is None else _OF_SECTION
    return rows(db, ChunkBrief, query, tenant=tenant, version=version, headings=headings)


def read(db: Connection, tenant: str, ids: Iterable[int]) -> list[Chunk]:
    return all_rows(db, Chunk, _READ, tenant=tenant, ids=listed(ids))


_OWN_FIELDS = Chunk._fields.index("document")


def beside(db: Connection, stretches: Sequence[tuple[Chunk, int, int]]) -> Iterator[Chunk]:
    """For each chunk, those of its version from one position to another. What they share with it isn't read again."""
    shared = {chunk.version: chunk[_OWN_FIELDS:] for chunk, *_ in stretches}
    given: dict[str, int] = {}
    # Each length of the list is a statement to compile, so it is filled up with empty stretches.
    padded = [*stretches, *((stretches[0][0], 0, -1) for _ in range(-len(stretches) % 12))]
    for at, (chunk, first, last) in enumerate(padded):
        given |= {f"version{at}": chunk.version, f"first{at}": first, f"last{at}": last}
    found = db.execute(_beside(len(padded)), given).all() if stretches else ()
    return (Chunk._make((*row, *shared[row[2]])) for row in found)


@lru_cache
def _beside(count: int) -> Executable:
    wanted = (
        (chunks.c.version == bindparam(f"version{at}"))
        & chunks.c.position.between(bindparam(f"first{at}"), bindparam(f"last{at}"))
        for at in range(count)
    )
    return select(*(chunks.c[name] for name in Chunk._fields[:_OWN_FIELDS])).where(or_(*wanted))


def placed(db: Connection, version: int) -> Iterator[Placed]:
    return rows(db, Placed, selecting(Placed, chunks).filter_by(version=version).order_by(chunks.c.position))


def logged(db: Connection, ids: Iterable[int]) -> list[Chunk]:
    """Those that the log names, in order, even if their version has been removed. None are left once it is erased."""
    return all_rows(db, Chunk, _WHOLE.where(_AMONG).order_by(chunks.c.id), ids=listed(ids))


def logged_briefs(db: Connection, ids: Iterable[int]) -> Iterator[ChunkBrief]:
    return rows(db, ChunkBrief, _BRIEF.where(_AMONG), ids=listed(ids))


class Keyed(NamedTuple):
    id: int
    tag: int
    version: int
    vector: str


def _served(now: int) -> tuple[ColumnElement[bool], ...]:
    return OWN, PUBLISHED, versions.c.starts <= now, versions.c.ends > now, ~chunks.c.withheld


def in_force(db: Connection, tenant: str, now: int) -> list[Keyed]:
    """But for those that are withheld, as in the next."""
    query = selecting(Keyed, chunks).select_from(_JOINED).where(*_served(now))
    return list(rows(db, Keyed, query.order_by(versions.c.document, chunks.c.version, chunks.c.start), tenant=tenant))


def in_force_with_keys(db: Connection, tenant: str, now: int, keys: Iterable[str]) -> list[Chunk]:
    ids = db.scalars(select(chunks.c.id).where(among(chunks.c.vector, "keys")), {"keys": listed(keys)})
    return all_rows(db, Chunk, _WHOLE.where(_AMONG, *_served(now)), tenant=tenant, ids=listed(ids))


def sides(db: Connection, ids: Iterable[int]) -> dict[int, Sequence[Any]]:
    """What the conflict detector compares of each."""
    return {row[0]: row[1:] for row in db.execute(_SIDES.where(_AMONG), {"ids": listed(ids)}).all()}


def side(db: Connection, chunk: int) -> Sequence[Any]:
    return db.execute(_SIDE, {"id": chunk}).one()[1:]


def texts_after(db: Connection, after: int, limit: int) -> list[tuple[int, str, str | None]]:
    """Of every tenant: each chunk's id, text and header."""
    query = select(chunks.c.id, chunks.c.text, chunks.c.header).where(chunks.c.id > after)
    return [(id_, text, header) for id_, text, header in db.execute(query.order_by(chunks.c.id).limit(limit))]


def save_statements(db: Connection, analysed: Mapping[int, bytes]) -> None:
    change = chunks.update().where(chunks.c.id == bindparam("chunk")).values(statements=bindparam("stated"))
    db.execute(change, [{"chunk": chunk, "stated": stated} for chunk, stated in analysed.items()])


def access_of(db: Connection, version_ids: Iterable[int], with_text: bool) -> defaultdict[int, list[ChunkAccess]]:
    """By version, in the order of their text."""
    found: defaultdict[int, list[ChunkAccess]] = defaultdict(list)
    for row in db.execute(_ACCESS if with_text else _RULES_ONLY, {"ids": listed(version_ids)}):
        chunk = ChunkAccess(*row)
        found[chunk.version].append(chunk)
    return found


def texts_of(db: Connection, version_ids: Iterable[int]) -> Iterator[tuple[int, list[str]]]:
    """One version at a time, so that any number can be gone through."""
    query = select(chunks.c.version, chunks.c.text).where(_OF_VERSIONS).order_by(chunks.c.version, chunks.c.id)
    found = db.execute(query.execution_options(yield_per=2000), {"ids": listed(version_ids)})
    for version, own in groupby(found, key=lambda row: int(row[0])):
        yield version, [text for _, text in own]
