"""Sources and their runs."""

from sqlalchemy import BigInteger, Index
from sqlmodel import Field, SQLModel

from sourcegate.catalog.sql import LARGE_ID, Verbatim
from sourcegate.catalog.tables.options import EMPTY_LIST, EMPTY_OBJECT, FALSE, TABLES, ZERO


class Source(SQLModel, table=True):
    tenant: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    location: str
    """A path; empty for a source whose records are put."""
    rules_file: str | None
    allow: str = Field(sa_column_kwargs=EMPTY_LIST)
    """What `--allow` said last."""
    excluded: str = Field(sa_column_kwargs=EMPTY_LIST)
    """The names in `exclude` that left something out of its last run."""
    published: int = Field(sa_type=BigInteger, sa_column_kwargs={"server_default": "0"})
    """The store revision at the end of the last run that got as far as publishing all."""
    permissions: str = Field(sa_column_kwargs={"server_default": "rules"})
    options: str = Field(sa_column_kwargs=EMPTY_OBJECT)
    every: int = Field(sa_type=BigInteger, sa_column_kwargs=ZERO)
    max_age: int = Field(sa_type=BigInteger, sa_column_kwargs=ZERO)
    """In seconds, as `every` is. 0 is never."""
    added: bool = Field(sa_column_kwargs=FALSE)
    """By `source add`, and not by `index` alone, so its schedule was chosen even if that is never."""


class Confirmation(SQLModel, table=True):
    """When a source's permissions were last read: all of them, or those in a folder that can't be listed since."""

    tenant: str = Field(primary_key=True)
    source: str = Field(primary_key=True)
    path: str = Field(primary_key=True)
    at: int = Field(sa_type=BigInteger)


class Hold(SQLModel, table=True):
    """Permissions that a source has notified. They narrow a file or a folder until a run has applied them."""

    tenant: str = Field(primary_key=True)
    source: str = Field(primary_key=True)
    path: str = Field(primary_key=True)
    rules: str
    at: int = Field(sa_type=BigInteger)


class Job(SQLModel, table=True):
    """What `serve` does for a source or a directory, again and again."""

    tenant: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    due: int = Field(sa_type=BigInteger)
    earliest: int = Field(sa_type=BigInteger)
    """No notice brings it forward of this."""
    noticed: int = Field(sa_type=BigInteger)
    """When the source last said that something had changed."""
    failures: int
    """In a row."""
    worker: str | None
    leased_until: int = Field(sa_type=BigInteger)


class Run(SQLModel, table=True):
    __table_args__ = (Index("ix_run_source", "source", "tenant", "id"),)

    id: int | None = Field(default=None, primary_key=True, sa_type=LARGE_ID)
    tenant: str
    source: str
    started: int = Field(sa_type=BigInteger)
    finished: int = Field(sa_type=BigInteger)
    outcome: str
    counts: str


class Failure(SQLModel, table=True):
    """What is wrong in a source now."""

    __table_args__ = (Index("ix_failure_source", "source", "tenant"),)

    id: int | None = Field(default=None, primary_key=True, sa_type=LARGE_ID)
    tenant: str
    source: str
    name: str = Field(sa_type=Verbatim)
    path: str | None = Field(sa_type=Verbatim)
    """The entry's, unless the failure is of the run or of a folder."""
    reason: str = Field(sa_type=Verbatim)


class Activity(SQLModel, table=True):
    """Long work that is going on. `activities.Activity` explains its columns."""

    tenant: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    started: int = Field(sa_type=BigInteger)
    seen: int = Field(sa_type=BigInteger)
    done: int = Field(sa_type=BigInteger)
    total: int = Field(sa_type=BigInteger)
    page: int = Field(sa_type=BigInteger)
    pages: int = Field(sa_type=BigInteger)


activities = TABLES["activity"]
sources = TABLES["source"]
confirmations = TABLES["confirmation"]
holds = TABLES["hold"]
jobs = TABLES["job"]
runs = TABLES["run"]
failures = TABLES["failure"]
