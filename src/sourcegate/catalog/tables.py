"""The catalog's tables. Times are milliseconds since 1970; structured values are JSON text."""

from sqlalchemy import BigInteger, Index, UniqueConstraint
from sqlmodel import Field, SQLModel

from sourcegate.catalog.sql import BY_CODE_POINT, LARGE_ID, Verbatim

# Qdrant points and cached scopes refer to these ids, so SQLite must never hand one out twice.
NEVER_REUSED = {"sqlite_autoincrement": True}


class Store(SQLModel, table=True):
    """One row: what the whole store was made with."""

    id: str = Field(primary_key=True)
    model: str
    timezone: str
    revision: int = Field(sa_type=BigInteger)
    """Counts the changes that Qdrant must follow."""
    purged: int = Field(sa_type=BigInteger)
    """The revision of the last erasure. An index that was begun before it must go."""
    unconfirmed: int | None = Field(sa_type=BigInteger)
    """When it was restored from a backup alone, until the administrator confirms that access is as it should be."""


class Tenant(SQLModel, table=True):
    name: str = Field(primary_key=True)
    access_revision: int = Field(sa_type=BigInteger)
    """Counts the changes that can alter a caller's scope."""


class Source(SQLModel, table=True):
    tenant: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    location: str
    rules_file: str | None
    synced: int | None = Field(sa_type=BigInteger)
    failures: str


class Version(SQLModel, table=True):
    """One edition of a document. A document is the versions that share its id."""

    __table_args__ = (
        # No index starts with the tenant: SQLite would take it for selective, and walk a whole tenant to find one row.
        Index("ix_version_document", "document", "tenant"),
        Index("ix_version_path", "path", "source", "tenant"),
        NEVER_REUSED,
    )

    id: int | None = Field(default=None, primary_key=True)
    tenant: str
    source: str
    path: str
    """The file's path in its source, or the record's id."""
    head: bool
    """The source holds this version now; otherwise it is an earlier state of that file or record."""
    removed: str | None
    """`withdrawn` or `corrected`, and kept for the auditor alone; or `erased`."""
    stamp: str
    """What `stat` said, which spares reading an unchanged file."""
    file_sha256: str
    body_sha256: str
    front_matter: str
    run: str
    """The receipt of the change that added it."""
    indexed: int = Field(sa_type=BigInteger)
    edited: int | None = Field(sa_type=BigInteger)
    """When a version with no label or date took over from the one before."""

    # What the administrator and the file declared.
    document: str = Field(sa_type=BY_CODE_POINT)
    label: str | None = Field(sa_type=Verbatim)
    valid_from: str | None
    valid_to: str | None
    title: str | None = Field(sa_type=Verbatim)
    url: str | None
    attributes: str
    authority: int
    sensitivity: str
    draft: bool
    coexist: bool
    supersedes: str
    rules: str

    caption: str = Field(sa_type=Verbatim)
    """The title to show: the declared one, the top heading or the file's name."""
    marks: str
    """Section marks, as pairs of a heading path and its rules."""
    guard: str
    """The rules that cover its file today, whatever covered it when it was indexed."""

    # What `settle` works out.
    starts: int = Field(sa_type=BigInteger)
    ends: int = Field(sa_type=BigInteger)
    tags: str
    """The access tags of its chunks."""
    written: int = Field(sa_type=BigInteger)
    """The store revision at which its points had to be written whole."""
    changed: int = Field(sa_type=BigInteger, index=True)
    """The store revision of its last change. It is dirty for an index that is at an earlier one."""


class Body(SQLModel, table=True):
    """A version's whole text, apart so that scans of versions stay small."""

    version: int = Field(primary_key=True, foreign_key="version.id")
    text: str = Field(sa_type=Verbatim)


class Supersession(SQLModel, table=True):
    version: int = Field(primary_key=True, foreign_key="version.id")
    document: str = Field(primary_key=True, index=True)
    within: str | None
    """The only source that it reaches, when a file said it rather than the administrator."""


class Chunk(SQLModel, table=True):
    __table_args__ = (Index("ix_chunk_version", "version", "tag"), NEVER_REUSED)

    id: int | None = Field(default=None, primary_key=True, sa_type=LARGE_ID)
    version: int = Field(foreign_key="version.id")
    tag: int | None = Field(foreign_key="tag.id")
    citation: str = Field(index=True)
    start: int
    end: int
    page: int | None
    headings: str
    marks: str
    vector: str = Field(index=True)
    instruction_like: bool
    statements: bytes
    """What the conflict detector compares."""
    header_start: int | None
    header: str | None = Field(sa_type=Verbatim)
    """The header of the table that this chunk continues."""
    text: str = Field(sa_type=Verbatim)


class Vector(SQLModel, table=True):
    key: str = Field(primary_key=True)
    """A hash of the tenant and of the text that was embedded."""
    model: str = Field(primary_key=True)
    value: bytes


class Tag(SQLModel, table=True):
    """One distinct combination of rules."""

    __table_args__ = (UniqueConstraint("tenant", "digest"), Index("ix_tag_tenant", "tenant", "id"), NEVER_REUSED)

    id: int | None = Field(default=None, primary_key=True)
    tenant: str
    digest: str
    rules: str


class Group(SQLModel, table=True):
    __tablename__ = "defined_group"

    tenant: str = Field(primary_key=True)
    principal: str = Field(primary_key=True)


class Membership(SQLModel, table=True):
    __table_args__ = (Index("ix_membership_parent", "tenant", "parent", "member"),)

    tenant: str = Field(primary_key=True)
    member: str = Field(primary_key=True)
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
    ceiling: str | None
    paths: str
    created: int = Field(sa_type=BigInteger)
    expires: int | None = Field(sa_type=BigInteger)
    revoked: int | None = Field(sa_type=BigInteger)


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
    __table_args__ = {"sqlite_with_rowid": False}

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


# Queries use the tables directly: building ORM objects would cost more than the search itself.
_tables = SQLModel.metadata.tables
stores = _tables["store"]
tenants = _tables["tenant"]
sources = _tables["source"]
versions = _tables["version"]
bodies = _tables["body"]
supersessions = _tables["supersession"]
chunks = _tables["chunk"]
vectors = _tables["vector"]
tags = _tables["tag"]
groups = _tables["defined_group"]
memberships = _tables["membership"]
blocks = _tables["block"]
disabled_users = _tables["disabled_user"]
keys = _tables["api_key"]
entries = _tables["log_entry"]
mentions = _tables["log_mention"]
log_heads = _tables["log_head"]
