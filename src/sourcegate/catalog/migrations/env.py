"""Runs the migrations inside the transaction that the catalog has opened."""

from alembic import context

from sourcegate.catalog.tables.content import stores

context.configure(connection=context.config.attributes["connection"], target_metadata=stores.metadata)
context.run_migrations()
