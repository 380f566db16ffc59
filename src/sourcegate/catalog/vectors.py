"""Vectors, by a hash of the text that was embedded and by model."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, exists, func, select

from sourcegate.catalog.sql import among, insert_new, listed, rows, selecting
from sourcegate.catalog.tables.content import chunks, vectors, versions
from sourcegate.catalog.versions import LIVE

_AMONG = among(vectors.c.key, "keys")


class Unembedded(NamedTuple):
    id: int
    vector: str
    title: str | None
    headings: str
    header: str | None
    header_start: int | None
    text: str
    start: int
    markup: str


def known(db: Connection, model: str, keys: Iterable[str]) -> set[str]:
    return set(db.scalars(select(vectors.c.key).where(vectors.c.model == model, _AMONG), {"keys": listed(keys)}))


def read(db: Connection, model: str, keys: Iterable[str]) -> dict[str, bytes]:
    query = select(vectors.c.key, vectors.c.value).where(vectors.c.model == model, _AMONG)
    return dict(db.execute(query, {"keys": listed(keys)}).all())


def add(db: Connection, model: str, made: Mapping[str, bytes]) -> None:
    """In order, so that two runs which embed the same texts can't deadlock."""
    db.execute(insert_new(vectors), [{"key": key, "model": model, "value": made[key]} for key in sorted(made)])


def _lacking(model: str) -> Select[*tuple[Any, ...]]:
    """A version that has vanished may return, and must have its vectors then."""
    embedded = exists().where(vectors.c.key == chunks.c.vector, vectors.c.model == model)
    wanted = LIVE | (versions.c.removed == "vanished")
    return selecting(Unembedded, chunks, versions).join_from(chunks, versions).where(wanted, ~embedded)


def count_lacking(db: Connection, model: str) -> int:
    return db.scalars(select(func.count()).select_from(_lacking(model).subquery())).one()


def lacking(db: Connection, model: str, after: int, limit: int) -> list[Unembedded]:
    return list(rows(db, Unembedded, _lacking(model).where(chunks.c.id > after).order_by(chunks.c.id).limit(limit)))


def keep_only(db: Connection, model: str) -> None:
    db.execute(vectors.delete().where(vectors.c.model != model))
