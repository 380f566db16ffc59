"""Reading a document's versions and chunks, with no regard to who asks."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from datetime import tzinfo
from functools import lru_cache

from sqlalchemy import Connection, select

from sourcegate.acl.rules import ancestors
from sourcegate.catalog import dates
from sourcegate.catalog.database import Record, batches
from sourcegate.catalog.tables import versions
from sourcegate.catalog.timeline import Stated

LIVE = versions.c.removed.is_(None)
PUBLISHED = LIVE & versions.c.draft.is_(False)


def live_versions(db: Connection, tenant: str, documents: Iterable[str]) -> dict[str, list[Record]]:
    found: defaultdict[str, list[Record]] = defaultdict(list)
    for batch in batches(documents):
        for row in db.execute(
            select(versions).where(versions.c.tenant == tenant, versions.c.document.in_(batch), LIVE)
        ):
            found[row.document].append(row)
    return dict(found)


def stated(version: Record, zone: tzinfo) -> Stated:
    valid_from, valid_to = version.valid_from, version.valid_to
    return Stated(
        version.id,
        version.label,
        dates.start_of(valid_from, zone) if valid_from else version.edited,
        dates.end_of(valid_to, zone) if valid_to else None,
        version.indexed,
        version.draft,
        version.coexist,
    )


@lru_cache(maxsize=4096)
def places(document: str, source: str, path: str) -> frozenset[str]:
    """Every name that a block or a credential's path can use for a version: its id, its file, and their folders."""
    return frozenset((*ancestors(place_name(document)), *ancestors(place_name(f"{source}/{path}"))))


def place_name(typed: str) -> str:
    """A document or folder as someone typed it, in the spelling that `places` gives."""
    return unicodedata.normalize("NFC", typed).rstrip("/")


def is_place(db: Connection, tenant: str, place: str) -> bool:
    """Whether any version lies there, or ever did."""
    query = select(versions.c.document, versions.c.source, versions.c.path).where(versions.c.tenant == tenant)
    at_or_below = (versions.c.document >= place) & (versions.c.document < f"{place}0")  # "0" follows "/".
    return any(place in places_of(row) for part in (query.where(at_or_below), query) for row in db.execute(part))


def places_of(version: Record) -> frozenset[str]:
    return places(version.document, version.source, version.path)
