"""The catalog's tables. Times are milliseconds since 1970; structured values are JSON text."""

# Whoever uses one table gets the whole schema, which foreign keys and backups need.
from sourcegate.catalog.tables import collections, content, log, people, review, sessions, syncing  # noqa: F401
