"""The Auditor's requests and replies."""

from typing import Any

from pydantic import Field

from sourcegate.gateway.models.base import Id, Model, Name, Request, User


class ListEntries(Request):
    user: User | None = None
    agent: Name | None = None
    before: int | None = Field(None, ge=0, le=2**62, description="Only entries with a lower `seq`.")
    limit: int = Field(50, ge=1, le=10_000)


class OneEntry(Request):
    receipt: Id = Field(description="A receipt, or an entry's `seq`.")


class Entry(Model):
    seq: int
    receipt: str
    at: str
    action: str
    outcome: str
    user: str | None
    agent: str | None
    door: str
    query: str | None
    detail: dict[str, Any]
    leaf_hash: str


class Entries(Model):
    entries: list[Entry] = Field(description="The latest that match, oldest first.")


class Verified(Model):
    size: int
    root: str
