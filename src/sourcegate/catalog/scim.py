"""Pages of the accounts that were pushed over SCIM, and the names at the other end of their memberships."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, func, select

from sourcegate.acl.accounts import SCIM
from sourcegate.catalog.sql import all_rows, among, listed
from sourcegate.catalog.tables.people import account_memberships as memberships
from sourcegate.catalog.tables.people import accounts


class Relative(NamedTuple):
    """A direct member of the account `of`, or a group that holds it."""

    of: str
    id: str
    kind: str
    name: str


_PRESENT = (
    select(accounts.c.id)
    .filter_by(tenant=bindparam("tenant"), directory=SCIM, kind=bindparam("kind"))
    .where(accounts.c.state != "removed")
)
_COUNT = _PRESENT.with_only_columns(func.count(), maintain_column_froms=True)
_PAGE = _PRESENT.order_by(accounts.c.id).offset(bindparam("skip")).limit(bindparam("most"))


def _relatives(near: str, far: str) -> Select[*tuple[Any, ...]]:
    same = (accounts.c[column] == memberships.c[column] for column in ("tenant", "directory"))
    return (
        select(memberships.c[near], accounts.c.id, accounts.c.kind, accounts.c.name)
        .where(accounts.c.id == memberships.c[far], *same)
        .where(memberships.c.tenant == bindparam("tenant"), memberships.c.directory == SCIM)
        .where(among(memberships.c[near], "ids"))
    )


_MEMBERS, _GROUPS = _relatives("parent", "member"), _relatives("member", "parent")


def count(db: Connection, tenant: str, kind: str) -> int:
    return int(db.scalar(_COUNT, {"tenant": tenant, "kind": kind}) or 0)


def page(db: Connection, tenant: str, kind: str, skip: int, most: int) -> list[str]:
    """Ids, in their order."""
    return list(db.scalars(_PAGE, {"tenant": tenant, "kind": kind, "skip": skip, "most": most}))


def members_of(db: Connection, tenant: str, groups: Iterable[str]) -> list[Relative]:
    return all_rows(db, Relative, _MEMBERS, tenant=tenant, ids=listed(groups))


def groups_of(db: Connection, tenant: str, members: Iterable[str]) -> list[Relative]:
    return all_rows(db, Relative, _GROUPS, tenant=tenant, ids=listed(members))
