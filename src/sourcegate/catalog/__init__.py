"""The SQL source of truth."""
