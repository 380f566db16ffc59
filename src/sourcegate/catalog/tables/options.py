"""What the tables' declarations share."""

from sqlalchemy import false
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
