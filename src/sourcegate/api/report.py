"""What an indexing run tells its caller."""

from typing import Literal

from pydantic import BaseModel, Field

from .errors import sentence

Action = Literal["add", "update", "keep", "withdraw", "close"]


class Problem(BaseModel):
    path: str
    reason: str


def problem(path: str, reason: object) -> Problem:
    return Problem(path=path, reason=sentence(reason))


class Move(BaseModel):
    path: str
    former: str
    certain: bool = Field(description="False where only likeness says so.")


class Preview(BaseModel):
    """What a dry run would do with one file or record."""

    path: str
    action: Action
    document: str
    version: str | None
    valid_from: str | None
    valid_to: str | None
    readers: str
    gains: list[str]
    loses: list[str]


class Report(BaseModel):
    """Counts are of files or records."""

    source: str
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    withdrawn: int = 0
    read_again: int = Field(default=0, description="Of the updated, those that only a newer extractor reads otherwise.")
    ignored: int = Field(default=0, description="Images, scripts and other files that are no documents.")
    chunks_embedded: int = 0
    moved: list[Move] = Field(default=[], description="Each keeps its history, and also counts as added.")
    failed: list[Problem] = []
    skipped: list[Problem] = []
    flagged: list[Problem] = []
    notes: list[str] = []
    preview: list[Preview] | None = None


class Synced(Report):
    """The totals of one or several runs."""

    runs: list[Report] = []
