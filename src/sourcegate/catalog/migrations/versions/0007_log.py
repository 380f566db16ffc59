"""What the console's log pages need."""

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    pass
