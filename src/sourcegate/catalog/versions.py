"""Reading versions, with no regard to who asks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, text

from sourcegate.catalog.places import places
from sourcegate.catalog.rows import Removal, Version, VersionBrief
from sourcegate.catalog.sql import among, by_code_point, listed, rows, selecting
from sourcegate.catalog.tables.content import CLOSED, COUNTED, bodies, chunks, supersessions, versions

LIVE = versions.c.removed.is_(None)
PUBLISHED = LIVE & versions.c.draft.is_(False)
OWN = versions.c.tenant == bindparam("tenant")

_WHOLE = selecting(Version, versions)
_OF_DOCUMENTS = _WHOLE.where(OWN, among(versions.c.document, "documents"))
_OF_SOURCE = _WHOLE.where(OWN, versions.c.source == bindparam("source"))
_AT_PATHS = _OF_SOURCE.where(among(versions.c.path, "paths"))
_REMOVED = _WHOLE.where(OWN, versions.c.held, among(versions.c.removed, "reasons"))
_BRIEFS = selecting(VersionBrief, versions).where(OWN, PUBLISHED).order_by(versions.c.document)
_NAMED_BRIEFS = _BRIEFS.where(among(versions.c.document, "documents"))


def by_document(found: Iterable[Version]) -> dict[str, list[Version]]:
    grouped: defaultdict[str, list[Version]] = defaultdict(list)
    for version in found:
        grouped[version.document].append(version)
    return dict(grouped)


def of_documents(db: Connection, tenant: str, documents: Iterable[str]) -> list[Version]:
    """Removed ones included, as in the next few."""
    return sorted(rows(db, Version, _OF_DOCUMENTS, tenant=tenant, documents=listed(documents)))


def of_source(db: Connection, tenant: str, source: str, paths: Collection[str] | None = None) -> Iterator[Version]:
    if paths is None:
        return rows(db, Version, _OF_SOURCE, tenant=tenant, source=source)
    return rows(db, Version, _AT_PATHS, tenant=tenant, source=source, paths=listed(paths))


def live_under(db: Connection, tenant: str, source: str, path: str) -> Iterator[Version]:
    """Of this file, or of those in this folder. The empty path is the whole source."""
    query = _OF_SOURCE.where(LIVE, *([_at_or_below(versions.c.path, path)] if path else []))
    return rows(db, Version, query, tenant=tenant, source=source)


def of_tenant(db: Connection, tenant: str) -> Iterator[Version]:
    return rows(db, Version, _WHOLE.where(OWN), tenant=tenant)


def with_ids(db: Connection, ids: Iterable[int]) -> dict[int, Version]:
    return {one.id: one for one in rows(db, Version, _WHOLE.where(among(versions.c.id, "ids")), ids=listed(ids))}


def removed_heads(db: Connection, tenant: str, *reasons: Removal) -> Iterator[Version]:
    """What each file or record held last before it was removed for one of these reasons."""
    return rows(db, Version, _REMOVED, tenant=tenant, reasons=listed(reasons))


def past(db: Connection, tenant: str) -> Iterator[Version]:
    """Those that no source holds, and whose text is still stored."""
    unheld = (LIVE & ~versions.c.held) | (versions.c.removed != "erased")
    return rows(db, Version, _WHOLE.where(OWN, unheld), tenant=tenant)


def kept_ended(db: Connection, tenant: str) -> Iterator[Version]:
    """Those that their sources hold, and that nothing but law 6 keeps out of force."""
    ended = versions.c.ended.is_not(None) & ~versions.c.failed
    return rows(db, Version, _WHOLE.where(OWN, versions.c.held, LIVE, ended), tenant=tenant)


def closed_counts(db: Connection, tenant: str) -> dict[str, int]:
    """By source: the documents that a failure has closed."""
    counts = select(versions.c.source, func.count(versions.c.document.distinct())).where(OWN, text(CLOSED))
    return dict(db.execute(counts.group_by(versions.c.source), {"tenant": tenant}).all())


def documents_of(db: Connection, tenant: str, source: str, closed: bool, offset: int, limit: int | None) -> list[str]:
    query = (
        select(versions.c.document).filter_by(tenant=tenant, source=source).where(text(CLOSED if closed else COUNTED))
    )
    return list(db.scalars(query.distinct().order_by(versions.c.document).offset(offset).limit(limit)))


def superseding(db: Connection, tenant: str) -> Iterator[Version]:
    return rows(db, Version, _WHOLE.where(OWN, LIVE, versions.c.id.in_(select(supersessions.c.version))), tenant=tenant)


def tenants(db: Connection) -> list[str]:
    return list(db.scalars(select(versions.c.tenant).distinct()))


def briefs_after(db: Connection, tenant: str, document: str) -> Iterator[VersionBrief]:
    """Published ones, in order of their documents' ids, as in the next two."""
    return rows(db, VersionBrief, _BRIEFS.where(versions.c.document > document), tenant=tenant)


def briefs_of(db: Connection, tenant: str, documents: Iterable[str]) -> Iterator[VersionBrief]:
    return rows(db, VersionBrief, _NAMED_BRIEFS, tenant=tenant, documents=listed(documents))


def briefs_under(db: Connection, tenant: str, place: str) -> Iterator[VersionBrief]:
    """Of the document with this id, or in this folder."""
    return rows(db, VersionBrief, _BRIEFS.where(_at_or_below(versions.c.document, place)), tenant=tenant)


def briefs_at(db: Connection, tenant: str, source: str, path: str) -> Iterator[VersionBrief]:
    """Likewise, by their files."""
    query = _BRIEFS.order_by(None).where(versions.c.source == source, _at_or_below(versions.c.path, path))
    return rows(db, VersionBrief, query, tenant=tenant)


def _at_or_below(column: ColumnElement[str], place: str) -> ColumnElement[bool]:
    name = by_code_point(column)
    return (name >= place) & (name < f"{place}0") & ((name == place) | (name > f"{place}/"))  # "0" follows "/".


def briefs_with_ids(db: Connection, tenant: str, ids: Iterable[int]) -> Iterator[VersionBrief]:
    return rows(db, VersionBrief, _BRIEFS.where(among(versions.c.id, "ids")), tenant=tenant, ids=listed(ids))


def body(db: Connection, version: int) -> str:
    return str(db.scalars(select(bodies.c.text).where(bodies.c.version == version)).one())


def is_place(db: Connection, tenant: str, place: str) -> bool:
    """Whether any version lies there."""
    query = select(versions.c.document, versions.c.source, versions.c.path).where(versions.c.tenant == tenant)
    at_or_below = _at_or_below(versions.c.document, place)
    return any(place in places(*row).names for part in (query.where(at_or_below), query) for row in db.execute(part))


class Holdings(NamedTuple):
    documents: int = 0
    versions: int = 0


def holdings(db: Connection, tenant: str) -> dict[str, Holdings]:
    """By source."""
    counts = select(versions.c.source, func.count(versions.c.document.distinct()), func.count()).where(
        OWN, text(COUNTED)
    )
    return {name: Holdings(*rest) for name, *rest in db.execute(counts.group_by(versions.c.source), {"tenant": tenant})}


def count_chunks(db: Connection, tenant: str) -> int:
    counted = select(func.count()).select_from(versions.join(chunks)).where(OWN, text(COUNTED))
    return db.scalars(counted, {"tenant": tenant}).one()
