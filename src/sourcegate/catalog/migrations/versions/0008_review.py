"""Passages can be withheld and cleared, the conflict scan is kept, and work that is going on shows its progress."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def _keys(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.String(), primary_key=True) for name in names]


def _numbers(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.BigInteger(), nullable=False) for name in names]


def upgrade() -> None:
    op.create_table("ruling", *_keys("tenant", "kind", "key"), *_numbers("revision", "at"))
    op.create_table("conflict_scan", *_keys("tenant"), *_numbers("started", "finished", "revision", "passages"))
    op.create_table(
        "finding",
        *_keys("tenant"),
        *(sa.Column(name, sa.BigInteger(), primary_key=True) for name in ("first", "second")),
        sa.Column("spans", sa.String(), primary_key=True),
        *_numbers("first_version", "second_version"),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("verdict", sa.String()),
    )
    op.create_table(
        "activity", *_keys("tenant", "kind", "name"), *_numbers("started", "seen", "done", "total", "page", "pages")
    )
    for table, name in (("chunk", "withheld"), ("chunk", "cleared"), ("source", "added")):
        op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    # Only `source add` can have set any of these.
    op.execute(
        "UPDATE source SET added = TRUE WHERE every != 0 OR max_age != 0 OR options != '{}' OR location LIKE '%://%'"
    )
    for name, table, columns, where in (
        ("ix_chunk_flagged", "chunk", ["version"], "instruction_like OR cleared"),
        ("ix_chunk_withheld", "chunk", ["version"], "withheld"),
        ("ix_version_live", "version", ["tenant", "source", "document", "removed"], "coalesce(removed, '') = ''"),
        (
            "ix_version_closed",
            "version",
            ["tenant", "source", "document"],
            "failed AND held AND coalesce(removed, '') = ''",
        ),
    ):
        op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
