"""Storing what the lifecycle has worked out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection, Table, bindparam, case, exists

from sourcegate.catalog.rows import ChunkAccess, NewChunk, Version
from sourcegate.catalog.sql import among, listed
from sourcegate.catalog.tables.content import bodies, chunks, vectors, versions

_WORKED_OUT = ("tag", "inherited", "instruction_like", "cleared", "withheld")
_ADD = versions.insert().returning(versions.c.id)


def add_version(
    db: Connection, tenant: str, version: Version, text: str, own: Sequence[NewChunk], access: Sequence[ChunkAccess]
) -> int:
    """Returns its id."""
    values = version._asdict() | {"tenant": tenant}
    del values["id"]
    new = int(db.scalars(_ADD, values).one())
    db.execute(bodies.insert(), {"version": new, "text": text})
    db.execute(
        chunks.insert(),
        [
            {**chunk._asdict(), **{name: getattr(covered, name) for name in _WORKED_OUT}, "version": new}
            for chunk, covered in zip(own, access, strict=True)
        ],
    )
    return new


def update_versions(db: Connection, changes: Iterable[tuple[Version, Version]]) -> None:
    _update(db, versions, changes)


def update_chunks(db: Connection, changes: Iterable[tuple[ChunkAccess, ChunkAccess]]) -> None:
    _update(db, chunks, changes)


def _update(
    db: Connection, table: Table, changes: Iterable[tuple[Version | ChunkAccess, Version | ChunkAccess]]
) -> None:
    """Rows that get the same values are written together: closing a folder is a handful of statements."""
    alike: defaultdict[tuple[tuple[str, object], ...], list[int]] = defaultdict(list)
    for old, new in changes:
        alike[tuple((name, now) for name, then, now in zip(new._fields, old, new, strict=True) if then != now)] += [
            new.id
        ]
    alone: defaultdict[tuple[str, ...], list[dict[str, object]]] = defaultdict(list)
    for differences, ids in alike.items():
        if len(ids) > 1:
            db.execute(table.update().where(among(table.c.id, "ids")).values(dict(differences)), {"ids": listed(ids)})
        else:
            alone[tuple(name for name, _ in differences)].append({"row": ids[0], **dict(differences)})
    for values in alone.values():
        db.execute(table.update().where(table.c.id == bindparam("row")), values)


def restamp(db: Connection, tenant: str, provisional: int, revision: int) -> None:
    """None of the tenant's earlier changes has so high a revision as the provisional one."""
    written = case((versions.c.written == provisional, revision), else_=versions.c.written)
    own = versions.update().where(versions.c.changed == provisional, versions.c.tenant == tenant)
    db.execute(own.values(changed=revision, written=written))


def save_etags(db: Connection, etags: Mapping[int, str]) -> None:
    """By version. They only spare reading, so this is no change to a document."""
    values = [{"row": version, "etag": etag} for version, etag in etags.items()]
    db.execute(versions.update().where(versions.c.id == bindparam("row")), values)


def save_extractors(db: Connection, extractors: Mapping[int, int]) -> None:
    """By version. They read it as the one before did, so this too is no change."""
    if values := [{"row": version, "extractor": extractor} for version, extractor in extractors.items()]:
        db.execute(versions.update().where(versions.c.id == bindparam("row")), values)


def erase_text(db: Connection, ids: Iterable[int]) -> None:
    """The versions' rows stay, with ids, dates, rules and hashes, so that the log can still name what it served."""
    chosen = {"ids": listed(ids)}
    used = set(db.scalars(chunks.delete().where(among(chunks.c.version, "ids")).returning(chunks.c.vector), chosen))
    unused = ~exists().where(chunks.c.vector == vectors.c.key)
    db.execute(vectors.delete().where(among(vectors.c.key, "keys"), unused), {"keys": listed(used)})
    db.execute(bodies.delete().where(among(bodies.c.version, "ids")), chosen)
