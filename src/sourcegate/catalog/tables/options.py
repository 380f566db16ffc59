"""What the tables' declarations share."""

from sqlalchemy import Index, false, text
from sqlmodel import SQLModel

# Qdrant points and cached scopes refer to these ids, so SQLite must never hand one out twice.
NEVER_REUSED = {"sqlite_autoincrement": True}
CLUSTERED = {"sqlite_with_rowid": False}
FALSE = {"server_default": false()}
EMPTY_LIST = {"server_default": "[]"}
EMPTY_OBJECT = {"server_default": "{}"}
ZERO = {"server_default": "0"}

TABLES = SQLModel.metadata.tables
"""Queries use the tables directly: building ORM objects would cost more than the search itself."""


def partial(name: str, *columns: str, where: str) -> Index:
    """SQLite uses it only for a query that spells the condition alike."""
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))
