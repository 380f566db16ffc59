"""The catalog keeps how far each collection on a Qdrant server has followed it."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "qdrant_collection",
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("made_for", sa.String(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("filled", sa.BigInteger()),
        sa.Column("passes", sa.BigInteger(), nullable=False),
        sa.Column("error", sa.String()),
        sa.Column("failing_since", sa.BigInteger()),
    )
    op.create_table(
        "qdrant_unwritten",
        sa.Column("collection", sa.String(), primary_key=True),
        sa.Column("point", sa.BigInteger(), primary_key=True),
        sa.Column("tried", sa.BigInteger(), nullable=False),
        sa.Column("cause", sa.String(), nullable=False),
    )
