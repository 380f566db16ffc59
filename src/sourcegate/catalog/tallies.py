"""What is kept beside the log so that its questions are quick: counts, and who was given what.

Each row is written with the entry that it comes from, and verification derives them all again. None holds a query.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam, exists, func, select

from sourcegate.catalog.sql import all_rows, among, listed, selecting, upsert
from sourcegate.catalog.tables.content import documents, former_ids
from sourcegate.catalog.tables.log import deliveries, entry_counts, served_counts

HOUR = 3600 * 1000
DAY = 24 * HOUR


class Delivery(NamedTuple):
    version: int
    user: str
    agent: str
    seq: int
    viewed: bool
    passages: str


class Derived(NamedTuple):
    """What one entry adds."""

    at: int
    kind: tuple[int, str, str]
    """Its hour, action and outcome."""
    served: list[tuple[int, str]]
    """Pairs of a day and a document."""
    deliveries: list[Delivery]


_COUNT = upsert(entry_counts, times=entry_counts.c.times + bindparam("more"))
_SERVE = upsert(served_counts, times=served_counts.c.times + bindparam("more"), last=bindparam("latest"))
_DELIVER = deliveries.insert()


def add(db: Connection, tenant: str, added: Collection[Derived]) -> None:
    kinds = Counter(one.kind for one in added)
    db.execute(_COUNT, [_counted(entry_counts, (tenant, *kind), times) for kind, times in kinds.items()])
    if last := {key: one.at for one in added for key in one.served}:
        served = Counter(key for one in added for key in one.served)
        db.execute(
            _SERVE,
            [
                _counted(served_counts, (tenant, *key), served[key]) | {"last": at, "latest": at}
                for key, at in last.items()
            ],
        )
    if given := [{"tenant": tenant, **row._asdict()} for one in added for row in one.deliveries]:
        db.execute(_DELIVER, given)


def _counted(table: Table, key: tuple[object, ...], times: int) -> dict[str, object]:
    return dict(zip(table.primary_key.columns.keys(), key, strict=True), times=times, more=times)


def every_row(db: Connection, tenant: str) -> Iterator[tuple[tuple[Any, ...], int]]:
    """Each as `Derived` has it, with the number of entries that added it."""
    for query in (
        select(entry_counts.c.hour, entry_counts.c.action, entry_counts.c.outcome, entry_counts.c.times),
        select(served_counts.c.day, served_counts.c.document, served_counts.c.times),
        selecting(Delivery, deliveries).add_columns(1),
    ):
        for row in db.execute(query.filter_by(tenant=tenant).execution_options(yield_per=2000)):
            yield row[:-1], row[-1]


class MostServed(NamedTuple):
    document: str
    times: int
    """Replies that held some of its text. Those of a view-as don't count."""
    last: int


def most_served(db: Connection, tenant: str, since: int, limit: int) -> list[MostServed]:
    """From the start of the UTC day of `since`. A document that has moved is counted under its id of today."""
    day, name = served_counts.c.day, served_counts.c.document
    logged = (
        select(name, func.sum(served_counts.c.times).label("times"), func.max(served_counts.c.last).label("last"))
        .where(served_counts.c.tenant == tenant, day >= since // DAY)
        .group_by(name)
        .subquery()
    )
    refilled = exists().where(documents.c.tenant == tenant, documents.c.id == former_ids.c.former)
    moved = (
        select(former_ids.c.former, func.max(former_ids.c.document).label("document"))
        .where(former_ids.c.tenant == tenant, ~refilled)
        .group_by(former_ids.c.former)
        .subquery()
    )
    today, times = func.coalesce(moved.c.document, logged.c.document), func.sum(logged.c.times)
    query = select(today, times, func.max(logged.c.last)).outerjoin_from(
        logged, moved, moved.c.former == logged.c.document
    )
    found = db.execute(query.group_by(today).order_by(times.desc(), today).limit(limit))
    return [MostServed(document, int(count), last) for document, count, last in found]


def kinds(db: Connection, tenant: str, first_hour: int, end_hour: int) -> Counter[tuple[str, str]]:
    """Entries by action and outcome."""
    kind = entry_counts.c.action, entry_counts.c.outcome
    query = select(*kind, func.sum(entry_counts.c.times)).filter_by(tenant=tenant).group_by(*kind)
    found = db.execute(query.where(entry_counts.c.hour >= first_hour, entry_counts.c.hour < end_hour))
    return Counter({(action, outcome): int(times) for action, outcome, times in found})


class Tallied(NamedTuple):
    """All deliveries of one version to one caller."""

    version: int
    user: str
    agent: str
    viewed: bool
    times: int
    first: int
    last: int
    """Like `first`, an entry's number."""


_KEY = deliveries.c.version, deliveries.c.user, deliveries.c.agent, deliveries.c.viewed
_OF_VERSIONS = (deliveries.c.tenant == bindparam("tenant")) & among(deliveries.c.version, "versions")


def recipients(db: Connection, tenant: str, versions: Iterable[int]) -> list[Tallied]:
    query = select(*_KEY, func.count(), func.min(deliveries.c.seq), func.max(deliveries.c.seq))
    return all_rows(db, Tallied, query.where(_OF_VERSIONS).group_by(*_KEY), tenant=tenant, versions=listed(versions))


def passages_given(
    db: Connection, tenant: str, versions: Iterable[int], users: Iterable[str]
) -> dict[tuple[int, str, str, bool], list[str]]:
    """By the first fields of a `Tallied`: each distinct `passages`, in the order in which they were first given."""
    query = select(*_KEY, deliveries.c.passages).where(_OF_VERSIONS, among(deliveries.c.user, "users"))
    query = query.group_by(*_KEY, deliveries.c.passages).order_by(func.min(deliveries.c.seq))
    found: dict[tuple[int, str, str, bool], list[str]] = {}
    for row in db.execute(query, {"tenant": tenant, "versions": listed(versions), "users": listed(users)}):
        found.setdefault(row[:-1], []).append(row[-1])
    return found
