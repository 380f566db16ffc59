"""Documents: who owns each id, the ids that each had before, and which supersede which."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from sourcegate.catalog.encoding import load
from sourcegate.catalog.rows import Document, DocumentState, Version
from sourcegate.catalog.sql import among, listed, rows, selecting
from sourcegate.catalog.tables.content import documents, former_ids, supersessions, versions
from sourcegate.catalog.versions import OWN, PUBLISHED

PRESENT: tuple[DocumentState, ...] = ("live", "closed")

_OWN = documents.c.tenant == bindparam("tenant")
_NAMED = _OWN & among(documents.c.id, "ids")
_FIND = selecting(Document, documents).where(_NAMED)
_MOVES = select(former_ids.c.document, former_ids.c.former).where(former_ids.c.tenant == bindparam("tenant"))
_MOVES_TO = _MOVES.where(among(former_ids.c.document, "ids")).order_by(former_ids.c.id)
_MOVES_FROM = _MOVES.where(among(former_ids.c.former, "ids")).order_by(former_ids.c.id)


def find(db: Connection, tenant: str, ids: Iterable[str]) -> dict[str, Document]:
    return {one.id: one for one in rows(db, Document, _FIND, tenant=tenant, ids=listed(ids))}


def owners(db: Connection, tenant: str, ids: Iterable[str]) -> dict[str, str]:
    """An id is its source's for as long as the document is there."""
    return {name: one.source for name, one in find(db, tenant, ids).items() if one.state in PRESENT}


def ids_of(db: Connection, tenant: str) -> list[str]:
    return list(db.scalars(select(documents.c.id).where(_OWN).order_by(documents.c.id), {"tenant": tenant}))


def keyed(db: Connection, tenant: str, source: str) -> dict[str, str]:
    """Ids by the source's stable keys."""
    query = select(documents.c.key, documents.c.id).filter_by(tenant=tenant, source=source)
    return dict(db.execute(query.where(documents.c.key.is_not(None))).all())


def state_of(own: Sequence[Version]) -> DocumentState:
    if live := [version for version in own if version.removed is None]:
        return "closed" if any(version.failed for version in live) else "live"
    reasons = {version.removed for version in own}
    return "erased" if reasons == {"erased"} else "vanished" if "vanished" in reasons else "deleted"


def save(db: Connection, tenant: str, states: Mapping[str, Sequence[Version]], keys: Mapping[str, str]) -> None:
    """`states` has all versions of each document, and none for one that has moved away."""
    known, changed = find(db, tenant, states), {}
    for name, own in states.items():
        row = None
        if own:
            source = max(own, key=lambda version: (version.removed is None, version.changed)).source
            row = Document(name, source, keys.get(name, known[name].key if name in known else None), state_of(own))
        if row != known.get(name):
            changed[name] = row
    if stale := changed.keys() & known.keys():
        db.execute(documents.delete().where(_NAMED), {"tenant": tenant, "ids": listed(stale)})
    if fresh := [{**row._asdict(), "tenant": tenant} for row in changed.values() if row]:
        db.execute(documents.insert(), fresh)


def former(db: Connection, tenant: str, ids: Iterable[str]) -> dict[str, list[str]]:
    """Oldest first, and only for those that have moved."""
    found: defaultdict[str, list[str]] = defaultdict(list)
    for document, old in db.execute(_MOVES_TO, {"tenant": tenant, "ids": listed(ids)}):
        found[document].append(old)
    return dict(found)


def moved_to(db: Connection, tenant: str, ids: Iterable[str]) -> dict[str, list[str]]:
    """For each of these former ids, the ids that its documents have today."""
    found: defaultdict[str, list[str]] = defaultdict(list)
    for document, old in db.execute(_MOVES_FROM, {"tenant": tenant, "ids": listed(ids)}):
        found[old].append(document)
    return dict(found)


def record_moves(
    db: Connection, tenant: str, moves: Iterable[tuple[str, str]], emptied: Iterable[str], receipt: str
) -> None:
    """`moves` are pairs of an old id and a new one. The `emptied` ids have no version left."""
    moves = sorted(set(moves))
    earlier = former(db, tenant, {name for move in moves for name in move})
    own = former_ids.c.tenant == tenant
    db.execute(former_ids.delete().where(own, among(former_ids.c.document, "ids")), {"ids": listed(emptied)})
    names = dict.fromkeys((new, name) for old, new in moves for name in (*earlier.get(old, ()), old) if name != new)
    if fresh := [(new, name) for new, name in names if name not in earlier.get(new, ())]:
        db.execute(
            former_ids.insert(),
            [{"tenant": tenant, "document": new, "former": name, "receipt": receipt} for new, name in fresh],
        )


def undo_moves(db: Connection, tenant: str, document: str, guessed: Container[str | None]) -> list[str]:
    """Gives each `guessed` former id the ids that came before it, and returns those that stay the document's."""
    earlier: list[str] = []
    for name in former(db, tenant, [document]).get(document, []):
        if name in guessed:
            own = (former_ids.c.tenant == tenant) & (former_ids.c.document == document)
            db.execute(former_ids.delete().where(own, former_ids.c.former == name))
            db.execute(former_ids.update().where(own, former_ids.c.former.in_(earlier)).values(document=name))
        earlier = [] if name in guessed else [*earlier, name]
    return earlier


class Link(NamedTuple):
    """A published version says that it supersedes a document."""

    version: int
    document: str
    starts: int
    target: str
    """The id as it was written. The document may have moved since."""
    within: str | None
    """The only source that the link reaches, when a file said it rather than the administrator."""


def links_of(version: Version) -> list[Link]:
    stated = load(version.supersedes) if version.published and version.supersedes != "[]" else ()
    return [Link(version.id, version.document, version.starts, target, within) for target, within in stated]


_LINKS_TO = (
    select(versions.c.id, versions.c.document, versions.c.starts, supersessions.c.document, supersessions.c.within)
    .join_from(supersessions, versions)
    .where(OWN, PUBLISHED, among(supersessions.c.document, "ids"))
)


def links_to(db: Connection, tenant: str, ids: Iterable[str]) -> list[Link]:
    return list(rows(db, Link, _LINKS_TO, tenant=tenant, ids=listed(ids)))


def save_links(db: Connection, changed: Sequence[Version]) -> None:
    own = among(supersessions.c.version, "ids")
    db.execute(supersessions.delete().where(own), {"ids": listed(version.id for version in changed)})
    links = [
        {"version": version.id, "document": target, "within": within}
        for version in changed
        for target, within in load(version.supersedes)
    ]
    if links:
        db.execute(supersessions.insert(), links)
