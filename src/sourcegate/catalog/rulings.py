"""What administrators have ruled of single passages, and the chunks that are flagged or withheld."""

from collections.abc import Collection, Iterable
from typing import Any, Literal

from sqlalchemy import Connection, bindparam, func, select, text

from sourcegate.catalog.lifecycle.withholding import Rulings
from sourcegate.catalog.sql import among, listed, upsert
from sourcegate.catalog.tables.content import FLAGGED, chunks, versions
from sourcegate.catalog.tables.review import rulings

Kind = Literal["withheld", "released", "cleared"]
Listed = Literal["flagged", "cleared", "withheld"]

_OWN = rulings.c.tenant == bindparam("tenant")
_ALL = select(rulings.c.kind, rulings.c.key, rulings.c.revision).where(_OWN)
WITHHELD = text("withheld")
"""Spelt as in its partial index, which SQLite would otherwise pass over."""


def of_tenant(db: Connection, tenant: str) -> Rulings:
    found = Rulings({}, {}, {})
    for kind, key, revision in db.execute(_ALL, {"tenant": tenant}):
        getattr(found, kind)[key] = revision
    return found


def add(db: Connection, tenant: str, kind: Kind, keys: Iterable[str], revision: int, now: int) -> None:
    for key in keys:
        when = {"revision": revision, "at": now}
        db.execute(upsert(rulings, **when), {"tenant": tenant, "kind": kind, "key": key, **when})


def remove(db: Connection, tenant: str, kind: Kind, keys: Iterable[str]) -> None:
    chosen = rulings.delete().filter_by(tenant=tenant, kind=kind).where(among(rulings.c.key, "keys"))
    db.execute(chosen, {"keys": listed(keys)})


def times(db: Connection, tenant: str, kind: Kind, keys: Iterable[str]) -> dict[str, int]:
    query = select(rulings.c.key, rulings.c.at).filter_by(tenant=tenant, kind=kind).where(among(rulings.c.key, "keys"))
    return dict(db.execute(query, {"keys": listed(keys)}).all())


def holders(db: Connection, keys: Collection[str]) -> dict[int, str]:
    """The versions, in any state, that have one of these passages, each with its document. A key is one tenant's."""
    query = select(versions.c.id, versions.c.document).join_from(chunks, versions).where(among(chunks.c.vector, "keys"))
    return dict(db.execute(query, {"keys": listed(keys)}).all()) if keys else {}


def withheld_ids(db: Connection) -> set[int]:
    """Of every tenant."""
    return set(db.scalars(select(chunks.c.id).where(WITHHELD)))


def listed_chunks(db: Connection, tenant: str, which: Listed, now: int) -> list[int]:
    """In the order of their documents. Of a passage that several versions of one document have, the latest's."""
    # Written so that the few chunks lead, and not an index of versions.
    own: list[Any] = [versions.c.tenant + "" == tenant, func.coalesce(versions.c.removed, "-") == "-"]
    if which == "withheld":
        own.append(WITHHELD)
    else:
        raised = chunks.c.cleared if which == "cleared" else chunks.c.instruction_like & ~chunks.c.withheld
        own += text(f"({FLAGGED})"), raised, versions.c.held | (versions.c.ends > now)
    latest = func.max(chunks.c.id)
    found = select(latest).join_from(chunks, versions).where(*own).group_by(versions.c.document, chunks.c.vector)
    return list(db.scalars(found.order_by(versions.c.document, latest)))
