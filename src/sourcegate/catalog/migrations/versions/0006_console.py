"""The console has sessions."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "console_session",
        sa.Column("sha256", sa.String(), primary_key=True),
        sa.Column("expires", sa.BigInteger(), nullable=False, index=True),
        sa.Column("is_ticket", sa.Boolean(), nullable=False),
        sa.Column("credentials", sa.String(), nullable=False),
        sa.Column("notice", sa.String()),
    )
    # Given all rows, SQLite takes `removed IS NULL` for selective, and walks every live version to find one.
    removed = sa.text("removed IS NOT NULL")
    op.drop_index("ix_version_removed")
    op.create_index("ix_version_removed", "version", ["removed"], sqlite_where=removed, postgresql_where=removed)
