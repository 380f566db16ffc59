"""What administrators have said of passages."""

from sqlalchemy import BigInteger
from sqlmodel import Field, SQLModel

from sourcegate.catalog.tables.options import TABLES


class Settlement(SQLModel, table=True):
    """An administrator's word on two passages. Each is known by its document and by the key of its vector, which
    hashes its text and all that it stands under. So the settlement follows a move, and lapses with an edit.
    """

    tenant: str = Field(primary_key=True)
    first_key: str = Field(primary_key=True)
    second_key: str = Field(primary_key=True)
    first_document: str = Field(primary_key=True)
    second_document: str = Field(primary_key=True)
    first_wins: bool
    """If not, they don't conflict."""


class Ruling(SQLModel, table=True):
    """An administrator's word on one passage. `lifecycle.withholding` explains the kinds and their keys."""

    tenant: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    revision: int = Field(sa_type=BigInteger)
    at: int = Field(sa_type=BigInteger)


class ConflictScan(SQLModel, table=True):
    __tablename__ = "conflict_scan"

    tenant: str = Field(primary_key=True)
    started: int = Field(sa_type=BigInteger)
    finished: int = Field(sa_type=BigInteger)
    revision: int = Field(sa_type=BigInteger)
    passages: int = Field(sa_type=BigInteger)


class Finding(SQLModel, table=True):
    """Of the last scan. `findings.Finding` explains its columns."""

    tenant: str = Field(primary_key=True)
    first: int = Field(primary_key=True, sa_type=BigInteger)
    second: int = Field(primary_key=True, sa_type=BigInteger)
    spans: str = Field(primary_key=True)
    first_version: int = Field(sa_type=BigInteger)
    second_version: int = Field(sa_type=BigInteger)
    kind: str
    verdict: str | None


class Opinion(SQLModel, table=True):
    """A language model's on two passages, known by the keys of their vectors. None of its words are kept."""

    tenant: str = Field(primary_key=True)
    first_key: str = Field(primary_key=True)
    second_key: str = Field(primary_key=True)
    llm: str = Field(primary_key=True)
    disagree: bool


opinions = TABLES["opinion"]
settlements = TABLES["settlement"]
rulings = TABLES["ruling"]
conflict_scans = TABLES["conflict_scan"]
findings = TABLES["finding"]
