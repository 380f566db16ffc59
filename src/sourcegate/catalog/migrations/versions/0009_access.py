"""What the console's access pages need."""

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    pass
