"""Users and groups by name, a page at a time, from every table that knows of them."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, String, exists, func, literal, or_, select

from sourcegate.acl.accounts import MACHINE
from sourcegate.catalog.sql import among, by_code_point, listed
from sourcegate.catalog.tables.log import entries
from sourcegate.catalog.tables.people import account_memberships as links
from sourcegate.catalog.tables.people import accounts, aliases, blocks, disabled_users, groups, keys, memberships

MOST_ALIKE = 500
_Names = Select[Any]
_LOWER = func.lower(accounts.c.name, type_=String)
_PRESENT = accounts.c.state != "removed"
_LAST = "\U0010ffff"


class Window(NamedTuple):
    """The first `limit` names that hold `part` and come after `after`, by code point."""

    part: str = ""
    after: str = ""
    limit: int | None = None


def users(db: Connection, tenant: str, window: Window) -> list[str]:
    """A directory's names are in lower case as far as the database knows it, here and below."""
    return _merged(db, window, [*_local_users(tenant), _accounts(tenant, "user")], _by_alias(tenant, "user", window))


def local_users(db: Connection, tenant: str) -> list[str]:
    """Those whom a group, key, block or request names."""
    return _merged(db, Window(), _local_users(tenant))


def group_names(db: Connection, tenant: str, window: Window) -> list[str]:
    """This machine's are left out."""
    elsewhere = accounts.c.directory != MACHINE
    found = [_bare(groups.c.principal, "group").filter_by(tenant=tenant), _accounts(tenant, "group").where(elsewhere)]
    return _merged(db, window, found, [one.where(elsewhere) for one in _by_alias(tenant, "group", window)])


def members(db: Connection, tenant: str, group: str, nodes: Iterable[tuple[str, str]], window: Window) -> list[str]:
    """The direct ones, as principals. `nodes` are the directories and ids of the accounts of that name."""
    found: list[_Names] = [select(memberships.c.member).filter_by(tenant=tenant, parent=group)]
    named = select(accounts.c.kind + ":" + _LOWER).where(accounts.c.tenant == tenant, _PRESENT)
    for directory, account in nodes:
        inside = select(links.c.member).filter_by(tenant=tenant, directory=directory, parent=account)
        own = accounts.c.directory == directory
        found.append(named.where(accounts.c.id.in_(inside), own | accounts.c.id.startswith("S-1-5-21-")))
        found.append(named.where(accounts.c.primary_group == account, own))
    return _merged(db, window, found)


def group_sizes(db: Connection, tenant: str, names: Collection[str]) -> Iterable[tuple[str, str | None, int]]:
    """Each of these names, with a directory that has it (None is the administrator) and its direct members there."""
    given = {"names": listed(names), "groups": listed(f"group:{name}" for name in names)}
    size = select(func.count()).where(memberships.c.tenant == tenant, memberships.c.parent == groups.c.principal)
    own = _bare(groups.c.principal, "group").add_columns(size.scalar_subquery())
    for name, count in db.execute(own.where(groups.c.tenant == tenant, among(groups.c.principal, "groups")), given):
        yield name, None, count
    inside, here = accounts.alias(), {"tenant": tenant, "directory": accounts.c.directory}
    listing = select(func.count()).select_from(links).filter_by(parent=accounts.c.id, **here).scalar_subquery()
    primary = select(func.count()).select_from(inside).filter_by(primary_group=accounts.c.id, **here).scalar_subquery()
    query = _accounts(tenant, "group").add_columns(accounts.c.directory, listing + primary)
    yield from db.execute(query.where(accounts.c.directory != MACHINE, among(_LOWER, "names")), given)


def alike(db: Connection, tenant: str, kind: str, name: str) -> list[str]:
    """Some that begin or end as this name does. One slip of the fingers leaves one of its halves as it was."""
    head, tail = name[: max(len(name) // 2, 1)], name[len(name) // 2 + 1 :] or name[-1:]
    found: set[str] = set()
    for source in (_accounts(tenant, kind), *([_askers(tenant)] if kind == "user" else [])):
        other = source.subquery().c[0]
        ends = or_(other.startswith(head, autoescape=True), other.endswith(tail, autoescape=True))
        near = func.length(other).between(len(name) - 2, len(name) + 2)
        found.update(db.scalars(select(other).where(near, ends).limit(10 * MOST_ALIKE)))
    return sorted(found)


def _merged(db: Connection, window: Window, sources: Iterable[_Names], matching: Iterable[_Names] = ()) -> list[str]:
    """Those that are `matching` need not hold the window's part."""
    found = {name for source in sources for name in _within(db, source, window)}
    found.update(name for source in matching for name in _within(db, source, window._replace(part="")))
    return sorted(found)[: window.limit]


def _within(db: Connection, source: _Names, window: Window) -> list[str]:
    name, (part, after, limit) = by_code_point(source.subquery().c[0]), window
    query = select(name).where(name > after, *([name.contains(part, autoescape=True)] if part else []))
    if limit is None:
        return list(db.scalars(query).all())
    # Names are seldom there twice, and DISTINCT costs several times what the search does.
    found = list(db.scalars(query.order_by(name).limit(limit)))
    return found if len(set(found)) == len(found) else list(db.scalars(query.distinct().order_by(name).limit(limit)))


def _bare(column: ColumnElement[str], kind: str) -> _Names:
    return select(func.substr(column, len(kind) + 2, type_=String)).where(column.startswith(f"{kind}:"))


def _accounts(tenant: str, kind: str) -> _Names:
    return select(_LOWER).where(accounts.c.kind == kind, accounts.c.tenant == tenant, _PRESENT)


def _by_alias(tenant: str, kind: str, window: Window) -> list[_Names]:
    """Those with an address, an id or another login that begins with the part."""
    alias, start = by_code_point(aliases.c.principal), f"{kind}:{window.part}"
    own = select(aliases.c.account, aliases.c.directory).where(aliases.c.tenant == tenant)
    some = own.where(alias >= start, alias < start + _LAST).limit(MOST_ALIKE).subquery()
    joined = some.join(accounts, (accounts.c.id == some.c.account) & (accounts.c.directory == some.c.directory))
    return [select(_LOWER).select_from(joined).where(accounts.c.tenant == tenant, _PRESENT)] if window.part else []


def _local_users(tenant: str) -> list[_Names]:
    return [
        _bare(memberships.c.member, "user").where(memberships.c.tenant == tenant).group_by(memberships.c.member),
        _bare(blocks.c.principal, "user").where(blocks.c.tenant == tenant).group_by(blocks.c.principal),
        select(keys.c.user).filter_by(tenant=tenant).distinct(),
        select(disabled_users.c.name).filter_by(tenant=tenant),
        _askers(tenant),
    ]


def _askers(tenant: str) -> _Names:
    """As `log.has_asked` means it. It hops from each name in the index to the next, and so reads few entries."""
    names = select(literal("", String).cast(String).label("name")).cte(recursive=True)
    following = select(func.min(entries.c.user)).where(entries.c.user > names.c.name).scalar_subquery()
    names = names.union_all(select(following).where(names.c.name.is_not(None)))
    themselves = (entries.c.door != "console") | entries.c.agent.is_(None)
    return select(names.c.name).where(
        exists().where(entries.c.user == names.c.name, entries.c.tenant == tenant, themselves)
    )
