"""The administrator's own groups, blocks and disabled users. Changing them touches SQL only."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, Table, bindparam, select

from sourcegate.catalog import accounts
from sourcegate.catalog.database import batches
from sourcegate.catalog.sql import among, elements, insert_new, listed, upsert
from sourcegate.catalog.tables.people import blocks, disabled_users, groups, memberships, tenants

_REVISION = select(tenants.c.access_revision).where(tenants.c.name == bindparam("tenant"))
_BUMP = upsert(tenants, access_revision=tenants.c.access_revision + 1).values(
    name=bindparam("tenant"), access_revision=1
)
_OF_MEMBERS = (
    select(memberships.c.member, memberships.c.parent)
    .where(memberships.c.tenant == bindparam("tenant"), among(memberships.c.member, "members"))
    .order_by(memberships.c.parent)
)
_REACHED = elements("seeds", memberships.c.member).cte(recursive=True)
_INSIDE = select(memberships.c.member).filter_by(tenant=bindparam("tenant"), parent=_REACHED.c.item)
_DOWN = select(_REACHED.union(_INSIDE))  # UNION drops what was reached before, which makes cycles harmless.


def access_revision(db: Connection, tenant: str) -> int:
    return db.scalar(_REVISION, {"tenant": tenant}) or 0


def access_changed(db: Connection, tenant: str) -> int:
    """Ends every cached scope of the tenant, in every process. Returns the new access revision."""
    return int(db.scalars(_BUMP.returning(tenants.c.access_revision), {"tenant": tenant}).one())


def memberships_of(db: Connection, tenant: str, principals: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs of one of them and a group that it is directly in."""
    return list(db.execute(_OF_MEMBERS, {"tenant": tenant, "members": listed(principals)}))


def with_members(db: Connection, tenant: str, principals: Iterable[str]) -> frozenset[str]:
    """The principals and everything inside them, at any depth."""
    return frozenset(db.scalars(_DOWN, {"tenant": tenant, "seeds": listed(principals)}).all())


def defined_groups(db: Connection, tenant: str) -> set[str]:
    return set(db.scalars(select(groups.c.principal).where(groups.c.tenant == tenant)))


def known_groups(db: Connection, tenant: str) -> set[str]:
    """Those that are defined here, and each name of a directory's."""
    return defined_groups(db, tenant) | accounts.group_aliases(db, tenant)


def is_known_group(db: Connection, tenant: str, group: str) -> bool:
    return is_defined(db, tenant, group) or accounts.is_alias(db, tenant, group)


def is_defined(db: Connection, tenant: str, group: str) -> bool:
    return db.execute(select(groups).where(groups.c.tenant == tenant, groups.c.principal == group)).first() is not None


def members(db: Connection, tenant: str, group: str) -> set[str]:
    return set(db.scalars(select(memberships.c.member).filter_by(tenant=tenant, parent=group)))


def add_members(db: Connection, tenant: str, group: str, added: Collection[str]) -> list[str]:
    """Defines the group if it is new. Returns those that weren't members before."""
    _add(db, groups, tenant=tenant, principal=group)
    if not added:
        return []
    rows = [{"tenant": tenant, "parent": group, "member": member} for member in added]
    return sorted(db.scalars(insert_new(memberships).returning(memberships.c.member), rows))


def remove_members(db: Connection, tenant: str, group: str, removed: Iterable[str]) -> list[str]:
    """Returns those that were members."""
    deletion = memberships.delete().filter_by(tenant=tenant, parent=group).returning(memberships.c.member)
    return sorted(
        member for batch in batches(removed) for member in db.scalars(deletion.where(memberships.c.member.in_(batch)))
    )


def all_blocks(db: Connection, tenant: str) -> list[tuple[str, str]]:
    """Pairs of a principal and the document or folder that it is kept from."""
    found = db.execute(select(blocks.c.principal, blocks.c.place).where(blocks.c.tenant == tenant))
    return [(principal, place) for principal, place in found]


def disabled(db: Connection, tenant: str) -> set[str]:
    return set(db.scalars(select(disabled_users.c.name).where(disabled_users.c.tenant == tenant)))


def disable(db: Connection, tenant: str, user: str) -> bool:
    """Whether that is a change, as in the next three."""
    return _add(db, disabled_users, tenant=tenant, name=user)


def enable(db: Connection, tenant: str, user: str) -> bool:
    return _remove(db, disabled_users, tenant=tenant, name=user)


def block(db: Connection, tenant: str, principal: str, place: str) -> bool:
    return _add(db, blocks, tenant=tenant, principal=principal, place=place)


def unblock(db: Connection, tenant: str, principal: str, place: str) -> bool:
    return _remove(db, blocks, tenant=tenant, principal=principal, place=place)


def all_memberships(db: Connection, tenant: str) -> list[tuple[str, str]]:
    """Pairs of a group and a direct member."""
    found = db.execute(select(memberships.c.parent, memberships.c.member).filter_by(tenant=tenant))
    return [(group, member) for group, member in found]


def delete_group(db: Connection, tenant: str, group: str) -> None:
    named = (memberships.c.parent == group) | (memberships.c.member == group)
    db.execute(memberships.delete().where(memberships.c.tenant == tenant, named))
    _remove(db, groups, tenant=tenant, principal=group)


def _add(db: Connection, table: Table, **row: str) -> bool:
    return db.execute(insert_new(table).returning(table), row).first() is not None


def _remove(db: Connection, table: Table, **row: str) -> bool:
    return db.execute(table.delete().filter_by(**row)).rowcount > 0
