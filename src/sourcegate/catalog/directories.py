"""The directories that a tenant's users and groups come from."""

from collections import Counter
from collections.abc import Iterator

from sqlalchemy import Connection, bindparam, func, select

from sourcegate.acl.accounts import MACHINE
from sourcegate.catalog.rows import Directory
from sourcegate.catalog.sql import all_rows, first, selecting, upsert
from sourcegate.catalog.tables.people import account_memberships, accounts, aliases, directories

_OF_TENANT = selecting(Directory, directories).where(directories.c.tenant == bindparam("tenant"))
_IN_ORDER = _OF_TENANT.order_by(directories.c.name)


def find(db: Connection, tenant: str, name: str) -> Directory | None:
    return first(db, Directory, _OF_TENANT.filter_by(name=name), tenant=tenant)


def of_tenant(db: Connection, tenant: str) -> list[Directory]:
    return all_rows(db, Directory, _IN_ORDER, tenant=tenant)


def save(db: Connection, tenant: str, directory: Directory) -> None:
    db.execute(upsert(directories, **directory._asdict()), {"tenant": tenant, **directory._asdict()})


def remove(db: Connection, tenant: str, name: str) -> None:
    db.execute(directories.delete().filter_by(tenant=tenant, name=name))
    for table in (accounts, aliases, account_memberships):
        db.execute(table.delete().filter_by(tenant=tenant, directory=name))


def group_sizes(db: Connection, tenant: str) -> Iterator[tuple[str, int]]:
    """Each group's name, with how many direct members it has. This machine's are left out."""
    own, links = accounts.c.tenant == tenant, account_memberships
    listed = select(links.c.directory, links.c.parent, func.count()).filter_by(tenant=tenant)
    primary = select(accounts.c.directory, accounts.c.primary_group, func.count()).where(own)
    sizes: Counter[tuple[str, str]] = Counter()
    for query in (listed.group_by("directory", "parent"), primary.group_by("directory", "primary_group")):
        sizes.update({(name, group): count for name, group, count in db.execute(query)})
    named = select(accounts.c.directory, accounts.c.id, accounts.c.name).where(own, accounts.c.kind == "group")
    return ((name, sizes[where, group]) for where, group, name in db.execute(named) if where != MACHINE)
