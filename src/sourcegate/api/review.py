"""Requests and replies about what an administrator reviews: conflicts and flagged passages."""

from typing import Annotated, Literal

from pydantic import Field

from sourcegate.api.base import Model, NoNul, Receipted, Request


class Quote(Model):
    document: str
    citation: str
    valid_from: str | None
    authority: int
    text: str | None = Field(description="Only for the store's owner: administering gives no right to read.")


class Flagged(Model):
    passages: list[Quote]


class Contradiction(Model):
    kind: str
    reason: str | None
    resolution: Literal["authority", "unresolved", "settled", "dismissed"]
    winner: str | None = Field(description="The citation of the side that wins.")
    sides: list[Quote]


class Contradictions(Receipted):
    conflicts: list[Contradiction]


Citation = Annotated[str, Field(max_length=100), NoNul]


class Sides(Request):
    citations: list[Citation] = Field(min_length=2, max_length=2, description="Of two documents in force.")


class Settle(Request):
    winner: Citation
    loser: Citation
