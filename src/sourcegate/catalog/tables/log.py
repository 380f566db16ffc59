"""The log."""

from sqlalchemy import BigInteger, Index, text
from sqlmodel import Field, SQLModel

from sourcegate.catalog.packing import Packed
from sourcegate.catalog.sql import Verbatim
from sourcegate.catalog.tables.options import CLUSTERED, TABLES

# An entry takes kilobytes, so a selection is answered from an index alone.
_SELECTABLE = ("tenant", "seq", "at", "action", "outcome")
_BY_AGENT = text("agent IS NOT NULL")


class Entry(SQLModel, table=True):
    """A leaf of a tenant's log. The query, reply and detail lie outside the leaf, which holds their salted hashes."""

    __tablename__ = "log_entry"
    __table_args__ = (
        Index("ix_entry_selection", *_SELECTABLE),
        Index("ix_entry_action", "action", "tenant", "seq", "at", "outcome"),
        Index("ix_entry_user", "user", *_SELECTABLE),
        Index("ix_entry_agent", "agent", *_SELECTABLE, sqlite_where=_BY_AGENT, postgresql_where=_BY_AGENT),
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
    reply: str | None = Field(sa_type=Packed)
    """What the caller asked for and was served, without the text. A change or a refusal has none."""
    detail_salt: bytes
    detail: str = Field(sa_type=Packed)


class Mention(SQLModel, table=True):
    """Which entries served or changed which documents."""

    __tablename__ = "log_mention"
    __table_args__ = CLUSTERED

    document: str = Field(primary_key=True)
    tenant: str = Field(primary_key=True)
    seq: int = Field(primary_key=True, sa_type=BigInteger)


class EntryCount(SQLModel, table=True):
    __tablename__ = "log_count"
    __table_args__ = CLUSTERED

    tenant: str = Field(primary_key=True)
    hour: int = Field(primary_key=True, sa_type=BigInteger)
    """Since 1970."""
    action: str = Field(primary_key=True)
    outcome: str = Field(primary_key=True)
    times: int = Field(sa_type=BigInteger)


class ServedCount(SQLModel, table=True):
    """How many replies held some of a document's text, leaving out view-as."""

    __tablename__ = "log_served"
    __table_args__ = CLUSTERED

    tenant: str = Field(primary_key=True)
    day: int = Field(primary_key=True, sa_type=BigInteger)
    """Since 1970."""
    document: str = Field(primary_key=True)
    times: int = Field(sa_type=BigInteger)
    last: int = Field(sa_type=BigInteger)


class Delivery(SQLModel, table=True):
    """The passages of one version that one entry served."""

    __tablename__ = "log_delivery"
    __table_args__ = CLUSTERED

    tenant: str = Field(primary_key=True)
    version: int = Field(primary_key=True, sa_type=BigInteger)
    user: str = Field(primary_key=True)
    agent: str = Field(primary_key=True)
    """Empty for none."""
    viewed: bool = Field(primary_key=True)
    """The user was only viewed as."""
    seq: int = Field(primary_key=True, sa_type=BigInteger)
    passages: str
    """Each is its citation, and then its chunks."""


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
entry_counts = TABLES["log_count"]
served_counts = TABLES["log_served"]
deliveries = TABLES["log_delivery"]
log_heads = TABLES["log_head"]
