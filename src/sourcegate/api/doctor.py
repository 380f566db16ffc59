"""What `sourcegate doctor` is asked, and what it finds."""

from collections.abc import Callable
from typing import ClassVar, Literal

from pydantic import Field

from .base import Model, Request

Outcome = Literal["passed", "warning", "skipped", "failed"]
Check = tuple[str, Callable[[], str | None]]
"""What should hold, and a function that raises if it doesn't. It may return a remark."""


class Unmet(Exception):
    """A check failed. The message names the cause and the next step."""

    outcome: ClassVar[Outcome] = "failed"


class Doubtful(Unmet):
    """Sourcegate works all the same."""

    outcome = "warning"


class Untried(Unmet):
    outcome = "skipped"


class Doctor(Request):
    token_file: str | None = Field(default=None, description="A file with a user's access token.")


class Checked(Model):
    part: Literal["catalog", "index", "models", "identity"]
    check: str
    outcome: Outcome
    detail: str | None


class Checkup(Model):
    ok: bool = Field(description="No check failed.")
    checks: list[Checked]
