"""An agent's key may have a header of its own for the user, and a language model's opinions on conflicts are kept."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("api_key", sa.Column("user_header", sa.String()))
    op.create_table(
        "opinion",
        *(sa.Column(name, sa.String(), primary_key=True) for name in ("tenant", "first_key", "second_key", "llm")),
        sa.Column("disagree", sa.Boolean(), nullable=False),
    )
