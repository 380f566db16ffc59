"""The users and groups that directories hold, their aliases and their memberships."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import JSON, Connection, Executable, Select, String, Table, bindparam, func, select, tuple_, type_coerce

from sourcegate.catalog.database import batches
from sourcegate.catalog.encoding import dump, load
from sourcegate.catalog.rows import StoredAccount
from sourcegate.catalog.sql import all_rows, among, by_code_point, elements, listed, rows, selecting
from sourcegate.catalog.tables.people import account_memberships as memberships
from sourcegate.catalog.tables.people import accounts, aliases


class Link(NamedTuple):
    """A direct membership, by the accounts' ids."""

    member: str
    parent: str


_ALL = selecting(StoredAccount, accounts)
_OF_DIRECTORY = _ALL.filter_by(tenant=bindparam("tenant"), directory=bindparam("directory"))
_WITH_IDS = _OF_DIRECTORY.where(among(accounts.c.id, "ids"))
_NAMED = _ALL.select_from(
    aliases.join(
        accounts,
        (accounts.c.id == aliases.c.account)
        & (accounts.c.directory == aliases.c.directory)
        & (accounts.c.tenant == aliases.c.tenant),
    )
).where(aliases.c.tenant == bindparam("tenant"))
_WITH_ALIASES = _NAMED.where(among(aliases.c.principal, "principals")).distinct()
_LINKS = selecting(Link, memberships).filter_by(tenant=bindparam("tenant"), directory=bindparam("directory"))
_ABOVE, _BELOW = (_LINKS.where(among(memberships.c[end], "ids")) for end in Link._fields)
_ALIAS, _MEMBERSHIP = ("principal", "directory", "account"), (*Link._fields, "directory")
_AT_ONCE = 50_000
_Values = tuple[str | None, ...]


def of_directory(db: Connection, tenant: str, directory: str) -> Iterator[StoredAccount]:
    return rows(db, StoredAccount, _OF_DIRECTORY, tenant=tenant, directory=directory)


def with_ids(db: Connection, tenant: str, directory: str, ids: Iterable[str]) -> list[StoredAccount]:
    return all_rows(db, StoredAccount, _WITH_IDS, tenant=tenant, directory=directory, ids=listed(ids))


def with_aliases(db: Connection, tenant: str, principals: Iterable[str]) -> list[StoredAccount]:
    return all_rows(db, StoredAccount, _WITH_ALIASES, tenant=tenant, principals=listed(principals))


def with_primary_groups(db: Connection, tenant: str, directory: str, ids: Iterable[str]) -> list[StoredAccount]:
    query = _OF_DIRECTORY.where(among(accounts.c.primary_group, "ids"))
    return all_rows(db, StoredAccount, query, tenant=tenant, directory=directory, ids=listed(ids))


def group_aliases(db: Connection, tenant: str) -> set[str]:
    """Each principal by which a rule can name a directory's group."""
    name = by_code_point(aliases.c.principal)
    named = select(aliases.c.principal).where(aliases.c.tenant == tenant, name > "group:", name < "group;")
    return set(db.scalars(named))


def is_alias(db: Connection, tenant: str, principal: str) -> bool:
    named = select(aliases.c.principal).filter_by(tenant=tenant, principal=principal)
    return db.execute(named.limit(1)).first() is not None


def shared_aliases(db: Connection, tenant: str) -> set[str]:
    """Those that several accounts have. It reads them all."""
    query = select(aliases.c.principal).filter_by(tenant=tenant).group_by(aliases.c.principal)
    return set(db.scalars(query.having(func.count() > 1)))


def counts(db: Connection, tenant: str, directory: str) -> dict[tuple[str, str], int]:
    """By kind and state."""
    query = select(accounts.c.kind, accounts.c.state, func.count()).filter_by(tenant=tenant, directory=directory)
    return {(kind, state): count for kind, state, count in db.execute(query.group_by("kind", "state"))}


def links(db: Connection, tenant: str, directory: str) -> Iterator[Link]:
    return rows(db, Link, _LINKS, tenant=tenant, directory=directory)


def links_above(db: Connection, tenant: str, directory: str, members: Iterable[str]) -> list[Link]:
    return all_rows(db, Link, _ABOVE, tenant=tenant, directory=directory, ids=listed(members))


def links_below(db: Connection, tenant: str, directory: str, parents: Iterable[str]) -> list[Link]:
    return all_rows(db, Link, _BELOW, tenant=tenant, directory=directory, ids=listed(parents))


def replace(db: Connection, tenant: str, old: Collection[StoredAccount], new: Collection[StoredAccount]) -> None:
    """With their aliases, and without their memberships."""
    before, after = (
        [(principal, one.directory, one.id) for one in own for principal in load(one.aliases)] for own in (old, new)
    )
    kept = set(before).intersection(after) if before else set()
    _delete(db, aliases, tenant, _ALIAS, (row for row in before if row not in kept))
    _delete(db, accounts, tenant, ("id", "directory"), ((one.id, one.directory) for one in old))
    _insert(db, accounts, tenant, StoredAccount._fields, map(tuple, new))
    _insert(db, aliases, tenant, _ALIAS, (row for row in after if row not in kept))


def relink(db: Connection, tenant: str, directory: str, left: Iterable[Link], joined: Iterable[Link]) -> None:
    _delete(db, memberships, tenant, _MEMBERSHIP, ((*link, directory) for link in left))
    _insert(db, memberships, tenant, _MEMBERSHIP, ((*link, directory) for link in joined))


def _insert(db: Connection, table: Table, tenant: str, columns: Sequence[str], added: Iterable[_Values]) -> None:
    for batch in batches(added, _AT_ONCE):
        db.execute(_inserting(table, columns), {"own": tenant, "rows": dump(batch)})


def _delete(db: Connection, table: Table, tenant: str, columns: Sequence[str], keys: Iterable[_Values]) -> None:
    for batch in batches(keys, _AT_ONCE):
        db.execute(_deleting(table, columns), {"own": tenant, "rows": dump(batch)})


@cache
def _inserting(table: Table, columns: Sequence[str]) -> Executable:
    # In the key's order, so that a batch visits each page of the table once.
    first = columns.index(table.primary_key.columns[0].name)
    given = _given(len(columns))
    return table.insert().from_select([*columns, "tenant"], given.order_by(given.selected_columns[first]))


@cache
def _deleting(table: Table, columns: Sequence[str]) -> Executable:
    return table.delete().where(tuple_(*(table.c[name] for name in (*columns, "tenant"))).in_(_given(len(columns))))


def _given(width: int) -> Select[*tuple[Any, ...]]:
    """The rows of a JSON array of arrays, each with the tenant after it.

    A statement for each row would hold the write lock, which every search needs, for longer.
    """
    item = elements("rows", accounts.c.id).subquery().c.item
    row = type_coerce(item.cast(JSON().with_variant(String(), "sqlite")), JSON)
    return select(
        *(row[place].as_string().label(f"c{place}") for place in range(width)), bindparam("own", type_=String)
    )
