"""Reading chunks from the catalog. Every function takes a scope: there is no way to text around the check."""

from collections.abc import Collection, Iterator
from datetime import tzinfo
from itertools import groupby

from sqlalchemy import ColumnElement, Connection, bindparam, select

from sourcegate.catalog import dates
from sourcegate.catalog.database import Record, among
from sourcegate.catalog.documents import PUBLISHED
from sourcegate.catalog.encoding import dump, load, sha256
from sourcegate.catalog.tables import chunks, versions
from sourcegate.catalog.timeline import in_force
from sourcegate.gateway.models.reading import Evidence, Span
from sourcegate.gateway.scope import Scope

_V = versions.c
_CHECKED = (_V.document, _V.source, _V.path, _V.label, _V.starts, _V.ends, _V.coexist)
_SHOWN = (_V.caption, _V.valid_from, _V.valid_to, _V.edited, _V.authority, _V.sensitivity, _V.url, _V.attributes)
_OWN = (_V.tenant == bindparam("tenant")) & PUBLISHED
_AMONG = among(chunks.c.id, "ids")
_WITHOUT_TEXT = select(chunks.c.id, chunks.c.tag, chunks.c.version, chunks.c.citation, *_CHECKED).join_from(
    chunks, versions
)
_WITH_TEXT = select(chunks, *_CHECKED, *_SHOWN).join_from(chunks, versions)
_RECHECK = _WITHOUT_TEXT.where(_AMONG, _OWN)
_READ = _WITH_TEXT.where(_AMONG, _OWN)


def recheck(db: Connection, scope: Scope, ids: Collection[int]) -> dict[int, Record]:
    """Those of the chunks that the catalog itself lets the caller read, without their text."""
    rows = db.execute(_RECHECK, {"tenant": scope.audience.tenant, "ids": dump(list(ids))})
    return {row.id: row for row in rows if scope.admits(row)}


def find(db: Connection, scope: Scope, *conditions: ColumnElement[bool]) -> list[Record]:
    """The readable chunks that meet the conditions, in the order of their text, without it."""
    rows = db.execute(_WITHOUT_TEXT.where(_OWN, *conditions).order_by(chunks.c.id), {"tenant": scope.audience.tenant})
    return [row for row in rows if scope.admits(row)]


def read(db: Connection, scope: Scope, ids: list[int]) -> list[Record]:
    rows = db.execute(_READ, {"tenant": scope.audience.tenant, "ids": dump(ids)})
    found = {row.id: row for row in rows if scope.admits(row)}
    return [found[chunk] for chunk in ids if chunk in found]


def readable_versions(
    db: Connection, scope: Scope, *conditions: ColumnElement[bool]
) -> Iterator[tuple[str, list[Record]]]:
    """Each document, in order of id, with the versions of which the caller may read some part."""
    query = (
        select(chunks.c.version, chunks.c.tag, *_CHECKED, *_SHOWN).join_from(versions, chunks).where(_OWN, *conditions)
    )
    tagged = query.where(among(chunks.c.tag, "tags")).order_by(_V.document)
    rows = db.execute(tagged, {"tenant": scope.audience.tenant, "tags": dump(scope.audience.tags)})
    for document, readable in groupby(filter(scope.admits, rows), key=lambda row: row.document):
        yield document, list({row.version: row for row in readable}.values())


def span(start: int, text: str) -> Span:
    return Span(start=start, end=start + len(text), text=text, sha256=sha256(text))


def valid_to(version: Record, zone: tzinfo, now: int) -> str | None:
    """An end that a successor sets is shown only once it has come: that successor may be hidden."""
    if version.starts < version.ends <= now:
        return dates.show_end(version.ends, zone)
    return str(version.valid_to) if version.valid_to else None


def evidence(row: Record, score: float, zone: tzinfo, moment: int, now: int) -> Evidence:
    """`moment` is the time that was asked about."""
    return Evidence(
        ref=1,
        citation=row.citation,
        document=row.document,
        title=row.caption,
        headings=load(row.headings),
        version=row.label,
        valid_from=row.valid_from,
        valid_to=valid_to(row, zone, now),
        in_force=in_force(row.starts, row.ends, moment),
        authority=row.authority,
        sensitivity=row.sensitivity,
        source=row.source,
        path=row.path,
        url=row.url,
        page=row.page,
        metadata=load(row.attributes),
        header=None if row.header is None else span(row.header_start, row.header),
        score=score,
        flags=[] if row.valid_from else ["undated"],
        **vars(span(row.start, row.text)),
    )
