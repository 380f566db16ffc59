"""Removing text for good."""

from sqlalchemy import Connection, exists, select

from sourcegate.catalog.database import batches
from sourcegate.catalog.tables import bodies, chunks, stores, vectors, versions

_BLANK = {"title": None, "url": None, "caption": "", "attributes": "{}", "front_matter": "{}", "marks": "[]"}


def versions_to_erase(db: Connection, tenant: str, document: str) -> list[int]:
    """Every state of the document, and what it left behind under earlier ids when it moved."""
    own = versions.c.tenant == tenant
    found = set(db.scalars(select(versions.c.id).where(own, versions.c.document == document)))
    removed = select(versions.c.id, versions.c.document, versions.c.body_sha256).where(
        own, versions.c.removed.is_not(None)
    )
    left_behind = db.execute(removed).all() if found else []
    texts = set(db.scalars(select(versions.c.body_sha256).where(own, versions.c.document == document)))
    while names := {row.document for row in left_behind if row.body_sha256 in texts and row.id not in found}:
        found |= {row.id for row in left_behind if row.document in names}
        texts |= {row.body_sha256 for row in left_behind if row.document in names}
    return sorted(found)


def erase_versions(db: Connection, ids: list[int]) -> None:
    """Their rows stay, with ids, dates, rules and hashes, so that the log can still name what it served."""
    for batch in batches(ids):
        used = set(db.scalars(chunks.delete().where(chunks.c.version.in_(batch)).returning(chunks.c.vector)))
        for keys in batches(used):
            db.execute(
                vectors.delete().where(vectors.c.key.in_(keys), ~exists().where(chunks.c.vector == vectors.c.key))
            )
        db.execute(bodies.delete().where(bodies.c.version.in_(batch)))
        db.execute(versions.update().where(versions.c.id.in_(batch)).values(removed="erased", **_BLANK))
    # Qdrant keeps deleted points on disk, so every index older than this change is built again.
    db.execute(stores.update().values(purged=stores.c.revision))
