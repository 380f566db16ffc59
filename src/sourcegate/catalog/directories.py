"""The directories that a tenant's users and groups come from."""

from sqlalchemy import Connection, bindparam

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
