"""How far each collection on a Qdrant server has followed the catalog."""

from sqlalchemy import BigInteger
from sqlmodel import Field, SQLModel

from sourcegate.catalog.tables.options import TABLES


class Collection(SQLModel, table=True):
    """`collections.Cursor` explains its columns."""

    __tablename__ = "qdrant_collection"

    name: str = Field(primary_key=True)
    made_for: str
    generation: int
    revision: int = Field(sa_type=BigInteger)
    filled: int | None = Field(sa_type=BigInteger)
    passes: int = Field(sa_type=BigInteger)
    error: str | None
    failing_since: int | None = Field(sa_type=BigInteger)


class Unwritten(SQLModel, table=True):
    """A point that the collection would not take. It names no chunk's row, which an erasure may have deleted."""

    __tablename__ = "qdrant_unwritten"

    collection: str = Field(primary_key=True)
    point: int = Field(sa_type=BigInteger, primary_key=True)
    tried: int = Field(sa_type=BigInteger)
    cause: str


collections, unwritten = TABLES["qdrant_collection"], TABLES["qdrant_unwritten"]
