"""Who is who, and what they may read."""

from sqlalchemy import BigInteger, Index, UniqueConstraint
from sqlmodel import Field, SQLModel

from sourcegate.catalog.sql import Verbatim
from sourcegate.catalog.tables.options import CLUSTERED, NEVER_REUSED, TABLES, ZERO


class Tenant(SQLModel, table=True):
    name: str = Field(primary_key=True)
    access_revision: int = Field(sa_type=BigInteger)
    """Counts the changes that can alter a caller's scope."""


class Tag(SQLModel, table=True):
    """One distinct combination of rules."""

    __table_args__ = (
        UniqueConstraint("tenant", "digest"),
        Index("ix_tag_tenant", "tenant", "id"),
        Index("ix_tag_changed", "tenant", "changed"),
        NEVER_REUSED,
    )

    id: int | None = Field(default=None, primary_key=True)
    tenant: str
    digest: str
    rules: str
    used: str = Field(sa_column_kwargs={"server_default": "published"})
    """By a `published` version, only by `removed` ones and drafts, or by `none`."""
    changed: int = Field(sa_type=BigInteger, sa_column_kwargs=ZERO)
    """The access revision at which it was made, or its use changed."""


class Group(SQLModel, table=True):
    __tablename__ = "defined_group"

    tenant: str = Field(primary_key=True)
    principal: str = Field(primary_key=True)


class Membership(SQLModel, table=True):
    __table_args__ = (Index("ix_membership_parent", "tenant", "parent", "member"),)

    tenant: str = Field(primary_key=True)
    member: str = Field(primary_key=True)
    parent: str = Field(primary_key=True)


class Directory(SQLModel, table=True):
    tenant: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    url: str
    options: str
    every: int = Field(sa_type=BigInteger)
    max_age: int = Field(sa_type=BigInteger)
    confirmed: int | None = Field(sa_type=BigInteger)
    """The start of its last whole sweep."""
    cursor: str | None
    error: str | None = Field(sa_type=Verbatim)


class Account(SQLModel, table=True):
    """A directory's user or group. `rows.StoredAccount` explains its columns."""

    __table_args__ = (
        Index("ix_account_kind", "kind", "directory", "tenant", "id", "state"),
        Index("ix_account_name", "kind", "tenant", "name", "state"),
        CLUSTERED,
    )

    id: str = Field(primary_key=True)
    directory: str = Field(primary_key=True)
    tenant: str = Field(primary_key=True)
    kind: str
    name: str
    state: str
    aliases: str
    primary_group: str | None = Field(index=True)
    resource: str | None


class Alias(SQLModel, table=True):
    """Finds accounts by their aliases."""

    __table_args__ = CLUSTERED

    principal: str = Field(primary_key=True)
    tenant: str = Field(primary_key=True)
    directory: str = Field(primary_key=True)
    account: str = Field(primary_key=True)


class AccountMembership(SQLModel, table=True):
    """It is its directory's own, so that no sync can undo another's, or an administrator's."""

    __tablename__ = "account_membership"
    __table_args__ = (Index("ix_account_membership_parent", "parent", "directory", "tenant"), CLUSTERED)

    member: str = Field(primary_key=True)
    directory: str = Field(primary_key=True)
    tenant: str = Field(primary_key=True)
    parent: str = Field(primary_key=True)


class Block(SQLModel, table=True):
    tenant: str = Field(primary_key=True)
    principal: str = Field(primary_key=True)
    place: str = Field(primary_key=True)


class DisabledUser(SQLModel, table=True):
    __tablename__ = "disabled_user"

    tenant: str = Field(primary_key=True)
    name: str = Field(primary_key=True)


class Key(SQLModel, table=True):
    __tablename__ = "api_key"

    id: str = Field(primary_key=True)
    sha256: str = Field(unique=True)
    tenant: str
    user: str | None
    agent: str | None
    role: str
    view_as: bool
    acts_for: str
    user_header: str | None
    ceiling: str | None
    paths: str
    created: int = Field(sa_type=BigInteger)
    expires: int | None = Field(sa_type=BigInteger)
    revoked: int | None = Field(sa_type=BigInteger)


tenants = TABLES["tenant"]
tags = TABLES["tag"]
groups = TABLES["defined_group"]
memberships = TABLES["membership"]
directories = TABLES["directory"]
accounts = TABLES["account"]
aliases = TABLES["alias"]
account_memberships = TABLES["account_membership"]
blocks = TABLES["block"]
disabled_users = TABLES["disabled_user"]
keys = TABLES["api_key"]
