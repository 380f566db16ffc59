"""How old each source's permissions are, and what it has notified since they were read."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from sourcegate.acl.rules import Rules
from sourcegate.api.syncing import NEVER
from sourcegate.catalog import directory
from sourcegate.catalog.dates import BEGINNING, FOREVER
from sourcegate.catalog.encoding import dump_rules, load_rules
from sourcegate.catalog.sql import among, listed, upsert
from sourcegate.catalog.tables.syncing import confirmations, holds, sources

WHOLE = ""
"""The path of a source as a whole."""


class Age(NamedTuple):
    source: str
    path: str
    confirmed: int | None
    max_age: int

    @property
    def expires(self) -> int:
        return expiry(self.confirmed, self.max_age)


class Hold(NamedTuple):
    source: str
    path: str
    rules: Rules
    at: int


_AGES = (
    select(sources.c.name, confirmations.c.path, confirmations.c.at, sources.c.max_age)
    .outerjoin(confirmations, (confirmations.c.source == sources.c.name) & (confirmations.c.tenant == sources.c.tenant))
    .where(sources.c.tenant == bindparam("tenant"), sources.c.max_age != NEVER)
)
_HOLDS = select(holds.c.source, holds.c.path, holds.c.rules, holds.c.at).where(holds.c.tenant == bindparam("tenant"))


def expiry(confirmed: int | None, max_age: int) -> int:
    """The first moment at which it is stale."""
    if max_age == NEVER:
        return FOREVER
    return BEGINNING if confirmed is None else confirmed + 1000 * max_age


def place(one: Age | Hold) -> str:
    return f"{one.source}/{one.path}".rstrip("/")


def ages(db: Connection, tenant: str) -> list[Age]:
    """Of the sources that have a limit, and of their folders that can't be listed."""
    return [Age(name, path or WHOLE, *rest) for name, path, *rest in db.execute(_AGES, {"tenant": tenant})]


def confirmed(db: Connection, tenant: str, source: str) -> dict[str, int]:
    """By path."""
    query = select(confirmations.c.path, confirmations.c.at).filter_by(tenant=tenant, source=source)
    return dict(db.execute(query).all())


def confirm(db: Connection, tenant: str, source: str, started: int, unlisted: Collection[str]) -> None:
    """A sweep has read all but the `unlisted` paths, which go on ageing from when they were last read."""
    before = confirmed(db, tenant, source)

    def last_read(path: str) -> int:
        above = (at for old, at in before.items() if old == WHOLE or f"{path}/".startswith(f"{old}/"))
        return min(above, default=BEGINNING)

    inside = tuple(f"{path}/" if path else WHOLE for path in unlisted)
    after = {WHOLE: started} | {old: at for old, at in before.items() if old.startswith(inside)}
    after |= {path: last_read(path) for path in unlisted}
    own = {"tenant": tenant, "source": source}
    db.execute(confirmations.delete().filter_by(**own))
    db.execute(confirmations.insert(), [{**own, "path": path, "at": at} for path, at in after.items()])
    directory.access_changed(db, tenant)


def forget(db: Connection, tenant: str, source: str) -> None:
    db.execute(confirmations.delete().filter_by(tenant=tenant, source=source))


def all_holds(db: Connection, tenant: str) -> Iterator[Hold]:
    found = db.execute(_HOLDS, {"tenant": tenant}).all()
    return (Hold(source, path, load_rules(rules), at) for source, path, rules, at in found)


def hold(db: Connection, tenant: str, source: str, by_path: Mapping[str, Rules], now: int) -> None:
    for path, rules in by_path.items():
        stated = {"rules": dump_rules(rules), "at": now}
        db.execute(upsert(holds, **stated), {"tenant": tenant, "source": source, "path": path, **stated})
    directory.access_changed(db, tenant)


def release(db: Connection, tenant: str, source: str, paths: Collection[str]) -> None:
    if paths:
        chosen = holds.delete().filter_by(tenant=tenant, source=source).where(among(holds.c.path, "paths"))
        db.execute(chosen, {"paths": listed(paths)})
        directory.access_changed(db, tenant)
