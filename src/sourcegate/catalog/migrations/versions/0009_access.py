"""An index for listing a directory's users and groups by name."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_index("ix_account_name", "account", ["kind", "tenant", "name", "state"])
