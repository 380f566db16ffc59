"""What has changed since a revision, as the points of an index."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, select

from sourcegate.catalog.rows import Chunk
from sourcegate.catalog.sql import among, listed, selecting
from sourcegate.catalog.tables.content import chunks, vectors, versions
from sourcegate.catalog.tables.people import tags
from sourcegate.catalog.versions import PUBLISHED

_JOINED = versions.join(chunks)
_TAGGED = _JOINED.join(tags, tags.c.id == chunks.c.tag)
_COUNT = select(func.count()).select_from(_JOINED)


class Standing(NamedTuple):
    """The part of a point that can change while its text stays."""

    tag: int
    tenant: str
    rules: str
    held: bool
    starts: int
    ends: int


_STANDING = selecting(Standing, chunks, tags, versions)
_COLUMNS = (*selecting(Chunk, chunks, versions).selected_columns, *_STANDING.selected_columns)


def count(db: Connection) -> int:
    return db.scalars(_COUNT.where(PUBLISHED)).one()


def count_rewritten(db: Connection, since: int) -> int:
    """Those added or removed. A change of tags or dates leaves a point where it is."""
    return db.scalars(_COUNT.where(versions.c.changed > since, (versions.c.written > since) | ~PUBLISHED)).one()


def removed(db: Connection, since: int) -> list[int]:
    return list(db.scalars(select(chunks.c.id).select_from(_JOINED).where(versions.c.changed > since, ~PUBLISHED)))


def amended(db: Connection, since: int) -> Iterator[tuple[int, str, Standing]]:
    """Each with its id and citation."""
    query = _STANDING.add_columns(chunks.c.id, chunks.c.citation).select_from(_TAGGED)
    for row in db.execute(query.where(versions.c.changed > since, PUBLISHED, versions.c.written <= since)):
        yield row[-2], row[-1], Standing._make(row[:-2])


def changed(db: Connection, since: int, limit: int) -> list[int]:
    """Those that an index is likeliest to hold come first."""
    query = select(chunks.c.id).select_from(_JOINED).where(versions.c.changed > since)
    return list(db.scalars(query.order_by(versions.c.written, chunks.c.id).limit(limit)))


def any_changed(db: Connection, since: int, tenant: str) -> bool:
    query = select(versions.c.id).where(versions.c.changed > since, versions.c.tenant == tenant)
    return db.scalar(query.limit(1)) is not None


def ids_after(db: Connection, after: int, limit: int) -> list[int]:
    query = select(chunks.c.id).select_from(_JOINED).where(chunks.c.id > after, PUBLISHED)
    return list(db.scalars(query.order_by(chunks.c.id).limit(limit)))


def dimensions(db: Connection, model: str) -> int | None:
    """None if the model has made no vector."""
    value = db.scalar(select(vectors.c.value).where(vectors.c.model == model).limit(1))
    return None if value is None else len(value) // 4


def described(db: Connection, ids: Collection[int]) -> list[tuple[Chunk, Standing]]:
    """Those of them that are published."""
    query = select(*_COLUMNS).select_from(_TAGGED).where(among(chunks.c.id, "ids"), PUBLISHED)
    return [_split(row) for row in db.execute(query, {"ids": listed(ids)})]


def by_ids(db: Connection, ids: Collection[int], model: str) -> list[tuple[Chunk, Standing, bytes]]:
    """Likewise, each with its vector."""
    found = db.execute(_whole(model).where(among(chunks.c.id, "ids")), {"ids": listed(ids)})
    return [(*_split(row[:-1]), row[-1]) for row in found]


def written(db: Connection, since: int, model: str, size: int) -> Iterator[list[tuple[Chunk, Standing, bytes]]]:
    """In lists of that size, each with its vector."""
    fresh = _whole(model).where(versions.c.changed > since, versions.c.written > since)
    for part in db.execute(fresh.execution_options(yield_per=size)).partitions():
        yield [(*_split(row[:-1]), row[-1]) for row in part]


def _whole(model: str) -> Select[*tuple[Any, ...]]:
    embedded = _TAGGED.join(vectors, (vectors.c.key == chunks.c.vector) & (vectors.c.model == model))
    return select(*_COLUMNS, vectors.c.value).select_from(embedded).where(PUBLISHED)


def _split(row: Sequence[Any]) -> tuple[Chunk, Standing]:
    return Chunk._make(row[: len(Chunk._fields)]), Standing._make(row[len(Chunk._fields) :])
