"""Who would gain by a change, and what is open to too many. Neither holds any text or title."""

from typing import Literal, Self

from pydantic import Field, model_validator

from . import admin
from .base import Model, Place, Request
from .errors import Invalid
from .fields import Sensitivity

MOST_ROWS = 1000
CHANGES = ("group_add", "group_remove", "group_load", "unblock", "user_enable", "reopen", "key_create")
"""The operations that can widen access, other than by indexing."""


class Preview(Request):
    """One change, under the name of its operation."""

    group_add: admin.Members | None = None
    group_remove: admin.Members | None = None
    group_load: admin.Groups | None = None
    unblock: admin.BlockRequest | None = None
    user_enable: admin.OneUser | None = None
    reopen: admin.OneDocument | None = None
    key_create: admin.CreateKey | None = None
    limit: int = Field(20, ge=1, le=MOST_ROWS, description="The most items in each list. Counts are whole.")

    @model_validator(mode="after")
    def _one_change(self) -> Self:
        if sum(getattr(self, name) is not None for name in CHANGES) != 1:
            raise Invalid(f"a preview is of one change. Give one of {', '.join(CHANGES)}")
        return self


class Reach(Model):
    people: int = Field(description="Known users who are not disabled, each counted once.")
    everyone: bool = Field(description="So does any user who is in no group, though never seen.")
    directories: list[str] = Field(description="So does any account of these, whatever its groups.")
    groups: list[str] = Field(description="So does whoever joins these, or has a token that claims one.")


class Labelled(Model):
    document: str
    sensitivity: Sensitivity


class Gain(Reach):
    """Each of these people gains text in each of these documents: in any version, or in a section."""

    users: list[str]
    documents: int
    sensitivities: dict[Sensitivity, int]
    listed: list[Labelled] = Field(description="The most sensitive first.")


class RoleGain(Reach):
    """One that the console gives by groups to those who sign in through the provider."""

    role: Literal["administrator", "auditor", "view_as"]
    users: list[str]


class Gains(Model):
    widens: bool
    people: int
    documents: int
    sensitivities: dict[Sensitivity, int]
    gains: list[Gain] = Field(description="One for each set of people, the most sensitive first.")
    more: int = Field(description="How many such sets are left out.")
    roles: list[RoleGain]
    keys: list[str] = Field(description="The ids of keys that would work again, or act for more people.")
    notes: list[str]


class AskOversharing(Request):
    path: Place | None = Field(None, description="Only what lies in this folder.")
    nearly: int = Field(80, ge=1, le=100, description="The percentage of known people that is nearly everyone.")
    days: int = Field(30, ge=1, le=3660, description="How far back what was served is counted.")
    limit: int = Field(20, ge=1, le=MOST_ROWS, description="The most rows in each list.")


class Open(Reach, Labelled):
    """A document, and who may read any of it."""

    wide: bool = Field(description="It is open to everyone, to a whole directory, or to nearly everyone.")
    source: str
    rules_file: str | None = Field(description="Its source's.")
    rules: list[admin.RuleInfo]


class OpenFolder(Model):
    """A whole tree whose documents have the same readers, or else the documents directly in one folder."""

    folder: str
    documents: int
    wide: int = Field(description="How many of them are open to everyone, or nearly.")
    sensitive: int = Field(description="How many of those are confidential or restricted.")
    widest: Open


class OpenServed(Model):
    times: int
    document: Open


class Revision(Model):
    revision: str = Field(description="It differs after any change to documents, rules, groups, blocks or users.")


class Oversharing(Revision):
    at: str
    people: int = Field(description="All whom a directory, group, key, rule or request names, but the disabled.")
    documents: int
    open_to_everyone: int
    wide: int
    labelled_sensitive: int
    wide_sensitive: int
    nearly: int
    days: int
    folders: list[OpenFolder]
    widest: list[Open]
    sensitive: list[Open]
    served: list[OpenServed]
    unknown_groups: list[str] = Field(description="Rules allow them, and only tokens can say who is in them.")
    stale: list[str] = Field(description="Places and directories that count as closed until they are synced.")
