"""The store, its documents and their text."""

from sqlalchemy import BigInteger, Index
from sqlmodel import Field, SQLModel

from sourcegate.catalog.sql import BY_CODE_POINT, LARGE_ID, Verbatim
from sourcegate.catalog.tables.options import EMPTY_LIST, FALSE, NEVER_REUSED, TABLES, partial

COUNTED = "coalesce(removed, '') = ''"
"""Not removed. It is spelt so that the indexes for counting lure no other query away from its own."""
CLOSED = f"failed AND held AND {COUNTED}"
FLAGGED = "instruction_like OR cleared"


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
    upgrading: bool = Field(sa_column_kwargs=FALSE)
    """Its tables have been migrated, and its documents are yet to be judged by this release's rules."""
    unanalysed: bool = Field(sa_column_kwargs=FALSE)
    """Its chunks' statements are in an earlier format."""


class Document(SQLModel, table=True):
    id: str = Field(primary_key=True, sa_type=BY_CODE_POINT)
    tenant: str = Field(primary_key=True)
    source: str
    key: str | None
    """The source's own name for it that survives a move, if it has such names."""
    state: str


class FormerId(SQLModel, table=True):
    """A move. A document that has moved twice has a row for each id that it had."""

    __tablename__ = "former_id"

    id: int | None = Field(default=None, primary_key=True, sa_type=LARGE_ID)
    tenant: str
    document: str = Field(index=True)
    former: str = Field(index=True)
    receipt: str


class Version(SQLModel, table=True):
    """One state of a document. `rows.Version` explains its columns."""

    __table_args__ = (
        # No index starts with the tenant: SQLite would take it for selective, and walk a whole tenant to find one row.
        Index("ix_version_document", "document", "tenant"),
        Index("ix_version_path", "path", "source", "tenant"),
        partial("ix_version_live", "tenant", "source", "document", "removed", where=COUNTED),
        partial("ix_version_closed", "tenant", "source", "document", where=CLOSED),
        NEVER_REUSED,
    )

    id: int | None = Field(default=None, primary_key=True)
    tenant: str
    source: str
    path: str
    held: bool
    removed: str | None = Field(index=True)
    etag: str
    file_sha256: str
    body_sha256: str
    front_matter: str
    run: str
    indexed: int = Field(sa_type=BigInteger)
    edited: int | None = Field(sa_type=BigInteger)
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
    marks: str
    path_rules: str
    starts: int = Field(sa_type=BigInteger)
    ends: int = Field(sa_type=BigInteger)
    tags: str
    written: int = Field(sa_type=BigInteger)
    changed: int = Field(sa_type=BigInteger, index=True)
    entry_access: str = Field(sa_column_kwargs={"server_default": "{}"})
    self_named: bool = Field(sa_column_kwargs=FALSE)
    failed: bool = Field(sa_column_kwargs=FALSE)
    outdated: bool = Field(sa_column_kwargs=FALSE)
    inherits: bool = Field(sa_column_kwargs=FALSE)
    ended: int | None = Field(sa_type=BigInteger)
    guessed_from: str | None
    extractor: int = Field(sa_column_kwargs={"server_default": "0"})


class Body(SQLModel, table=True):
    """A version's whole text, apart so that scans of versions stay small."""

    version: int = Field(primary_key=True, foreign_key="version.id")
    text: str = Field(sa_type=Verbatim)


class Supersession(SQLModel, table=True):
    version: int = Field(primary_key=True, foreign_key="version.id")
    document: str = Field(primary_key=True, index=True)
    within: str | None
    """The only source that it reaches, when a file said it rather than the administrator."""


class Departure(SQLModel, table=True):
    """A version that its source has stopped holding, and whose blocks have yet to follow its text."""

    version: int = Field(primary_key=True, foreign_key="version.id")


class Chunk(SQLModel, table=True):
    __table_args__ = (
        Index("ix_chunk_version", "version", "tag"),
        Index("ix_chunk_position", "version", "position"),
        partial("ix_chunk_flagged", "version", where=FLAGGED),
        partial("ix_chunk_withheld", "version", where="withheld"),
        NEVER_REUSED,
    )

    id: int | None = Field(default=None, primary_key=True, sa_type=LARGE_ID)
    version: int = Field(foreign_key="version.id")
    tag: int | None = Field(foreign_key="tag.id")
    citation: str = Field(index=True)
    start: int
    end: int
    position: int = Field(sa_column_kwargs={"server_default": "0"})
    """Among its version's chunks, from 0."""
    spacing: str | None
    """The white space between it and the chunk before. None if anything else lies there."""
    page: int | None
    headings: str
    marks: str
    inherited: str = Field(sa_column_kwargs=EMPTY_LIST)
    """The rules that later versions put over it."""
    vector: str = Field(index=True)
    instruction_like: bool
    cleared: bool = Field(sa_column_kwargs=FALSE)
    """It would be `instruction_like`, had an administrator not dismissed that."""
    withheld: bool = Field(sa_column_kwargs=FALSE)
    """Its tag has a rule that admits nobody, by an administrator's ruling."""
    ocr: bool = Field(sa_column_kwargs=FALSE)
    markup: str = Field(sa_column_kwargs=EMPTY_LIST)
    """The edits that make its text and header what a reader sees."""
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


class Scan(SQLModel, table=True):
    tenant: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    text: str = Field(sa_type=Verbatim)


class Glossary(SQLModel, table=True):
    tenant: str = Field(primary_key=True)
    term: str = Field(primary_key=True)
    position: int = Field(primary_key=True)
    """The term itself is at 0, and its meanings follow."""
    phrase: str
    """Folded, as `term` is."""
    written: str


stores = TABLES["store"]
documents = TABLES["document"]
former_ids = TABLES["former_id"]
versions = TABLES["version"]
bodies = TABLES["body"]
supersessions = TABLES["supersession"]
departures = TABLES["departure"]
chunks = TABLES["chunk"]
vectors = TABLES["vector"]
scans = TABLES["scan"]
glossary = TABLES["glossary"]
