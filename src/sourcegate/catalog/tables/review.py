"""What administrators have said of passages."""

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


settlements = TABLES["settlement"]
