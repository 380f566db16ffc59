"""What has changed since a revision, as the points of an index."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from sourcegate.catalog.rows import Chunk
from sourcegate.catalog.sql import selecting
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


def written(db: Connection, since: int, model: str, size: int) -> Iterator[list[tuple[Chunk, Standing, bytes]]]:
    """In lists of that size, each with its vector."""
    described = selecting(Chunk, chunks, versions).selected_columns
    query = select(*described, *_STANDING.selected_columns, vectors.c.value).select_from(
        _TAGGED.join(vectors, (vectors.c.key == chunks.c.vector) & (vectors.c.model == model))
    )
    fresh, split = query.where(versions.c.changed > since, PUBLISHED, versions.c.written > since), len(described)
    for part in db.execute(fresh.execution_options(yield_per=size)).partitions():
        yield [(Chunk._make(row[:split]), Standing._make(row[split:-1]), row[-1]) for row in part]
