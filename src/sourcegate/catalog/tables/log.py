"""The log."""

from sqlalchemy import BigInteger, Index
from sqlmodel import Field, SQLModel

from sourcegate.catalog.sql import Verbatim
from sourcegate.catalog.tables.options import CLUSTERED, TABLES


class Entry(SQLModel, table=True):
    """A leaf of a tenant's log. The query, reply and detail lie outside the leaf, which holds their salted hashes."""

    __tablename__ = "log_entry"
    __table_args__ = (
        Index("ix_entry_user", "user", "tenant", "seq"),
        Index("ix_entry_agent", "agent", "tenant", "seq"),
    )

    tenant: str = Field(primary_key=True)
    seq: int = Field(primary_key=True, sa_type=BigInteger)
    receipt: str = Field(unique=True)
    at: int = Field(sa_type=BigInteger)
    action: str
    outcome: str
    user: str | None
    agent: str | None
    door: str
    query_hash: str | None
    detail_hash: str
    reply_hash: str | None
    hashes: bytes
    """The leaf's hash, then those of the subtrees that it completes."""
    query_salt: bytes | None
    query: str | None = Field(sa_type=Verbatim)
    reply_salt: bytes | None
    reply: str | None
    """What the caller asked for and was served, without the text. A change or a refusal has none."""
    detail_salt: bytes
    detail: str


class Mention(SQLModel, table=True):
    """Which entries served or changed which documents."""

    __tablename__ = "log_mention"
    __table_args__ = CLUSTERED

    document: str = Field(primary_key=True)
    tenant: str = Field(primary_key=True)
    seq: int = Field(primary_key=True, sa_type=BigInteger)


class LogHead(SQLModel, table=True):
    __tablename__ = "log_head"

    tenant: str = Field(primary_key=True)
    origin: str
    size: int = Field(sa_type=BigInteger)
    peaks: bytes
    """The roots of the tree's complete subtrees, which are all that an append needs."""
    signature: bytes


entries = TABLES["log_entry"]
mentions = TABLES["log_mention"]
log_heads = TABLES["log_head"]
