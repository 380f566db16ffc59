"""Who is signed in to the console."""

from sqlalchemy import BigInteger
from sqlmodel import Field, SQLModel

from sourcegate.catalog.tables.options import TABLES


class Session(SQLModel, table=True):
    """`sessions.Session` explains its columns. No backup holds one."""

    __tablename__ = "console_session"

    sha256: str = Field(primary_key=True)
    expires: int = Field(sa_type=BigInteger, index=True)
    is_ticket: bool
    credentials: str
    notice: str | None


sessions = TABLES["console_session"]
