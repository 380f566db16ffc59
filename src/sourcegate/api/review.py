"""Requests and replies about what an administrator reviews: conflicts and flagged passages."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from .base import Model, NoNul, Receipted, Request
from .syncing import Paged as Paged
from .syncing import Running

Resolution = Literal["unresolved", "authority", "settled", "dismissed"]
RESOLUTIONS: tuple[Resolution, ...] = get_args(Resolution)


class Quote(Model):
    document: str
    citation: str
    valid_from: str | None
    authority: int
    text: str | None = Field(description="Only for the store's owner: administering gives no right to read.")
    span: tuple[int, int] = Field(description="Where that text starts and ends within the cited passage.")


class ListFlagged(Paged):
    dismissed: bool = Field(False, description="List those whose flag was dismissed instead.")


class Flagged(Model):
    passages: list[Quote]
    total: int
    page: int


class WithheldPassage(Quote):
    since: str | None = Field(description="Null if it only repeats another that was withheld.")
    in_force: bool
    readers: str = Field(description="Whom its rules would admit if it were released.")


class Withheld(Model):
    passages: list[WithheldPassage]
    total: int
    page: int


class Contradiction(Model):
    kind: str
    reason: str | None
    resolution: Resolution
    winner: str | None = Field(description="The citation of the side that wins.")
    sides: list[Quote]


class Contradictions(Receipted):
    conflicts: list[Contradiction]


class Judge(Request):
    pairs: int = Field(100, ge=1, le=100_000, description="The most for the language model to read in this run.")


class Judged(Contradictions):
    read: int = Field(description="Pairs, in this run.")
    queued: int = Field(description="Those that it says disagree. Their kind is `judged`.")
    unclear: int = Field(description="Those to which it answered neither yes nor no. The next run asks again.")
    left: int = Field(description="Likely pairs that it has not yet read.")


class ListConflicts(Paged):
    resolution: Resolution = "unresolved"
    limit: int = Field(100, ge=1, le=1000)


class KeptConflicts(Model):
    """Those of the last scan whose sides are both still in force, with today's verdicts and without their reasons."""

    conflicts: list[Contradiction]
    counts: dict[Resolution, int]
    page: int
    scanned: str | None = Field(description="When the last scan began.")
    passages: int = Field(description="How many it compared.")
    behind: bool = Field(description="Documents have changed since.")
    running: Running | None


Citation = Annotated[str, Field(max_length=100), NoNul]


class OnePassage(Request):
    citation: Citation


class Sides(Request):
    citations: list[Citation] = Field(min_length=2, max_length=2, description="Of two documents in force.")


class Settle(Request):
    winner: Citation
    loser: Citation
