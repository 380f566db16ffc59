"""Requests and replies about what is kept in step: sources and directories."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from .base import Id, Model, Name, Request
from .errors import Invalid
from .report import Problem

NEVER = 0
DEFAULT_EVERY = 15 * 60
DEFAULT_MAX_AGE = 24 * 3600
LONGEST = 100 * 365 * 86400
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = re.compile(r"(\d{1,10}(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*")


def _seconds(typed: object) -> object:
    if not isinstance(typed, str):
        return typed
    if (text := typed.strip().lower()) == "never":
        return NEVER
    seconds = round(sum(float(number) * _SECONDS[unit[0]] for number, unit in _PART.findall(text)))
    if _PART.sub("", text) or not 1 <= seconds <= LONGEST:
        raise Invalid(f'"{typed[:40]}" is not a time from a second to 100 years. Write 30s, 15m, 24h, 7d or never')
    return seconds


def duration(seconds: int) -> str:
    """As it would be typed."""
    if seconds == NEVER:
        return "never"
    unit = next(unit for unit, size in _SECONDS.items() if seconds % size == 0 and (unit != "d" or seconds > size))
    return f"{seconds // _SECONDS[unit]}{unit}"


Duration = Annotated[int, BeforeValidator(_seconds)]
"""In seconds, or NEVER."""
Permissions = Literal["source", "rules"]


class Options(Model):
    """How a server is reached and read. A password is only ever named, since backups copy the catalog."""

    user: str | None = None
    password_env: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    endpoint: str | None = None
    branch: str | None = None
    history: bool = False
    tags: str | None = None
    """A glob. With it, history is that of the tags that match."""
    directories: list[str] = []
    """Those whose users can sign in to a share."""
    folders: Literal["checked", "bypassed"] | None = None
    """Whether a share's server asks for the right to pass through each folder on the way to a file."""

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        if self.password_env and self.password_file:
            raise Invalid("there is one password. Pass --password-env or --password-file")
        return self

    def updated(self, given: "Options") -> "Options":
        """With what was said anew in place of what was said before."""
        new = given.model_dump(include=set(Options.model_fields), exclude_unset=True)
        if given.password_env or given.password_file:
            new = {"password_env": None, "password_file": None, **new}
        if "history" in new or given.tags:
            new |= {"history": given.history or bool(given.tags), "tags": given.tags}
        return self.model_copy(update=new)

    def stored(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


class Scheduled(Options):
    every: Duration | None = None
    max_age: Duration | None = None

    def schedule(self) -> dict[str, Any]:
        return self.model_dump(include={"every", "max_age"}, exclude_none=True)


class AddDirectory(Scheduled):
    name: Name
    url: str
    force: bool = False


class SyncDirectories(Request):
    name: Name | None = Field(default=None, description="Every directory, if left out.")
    force: bool = Field(default=False, description="Accept that most of its users are gone.")


class OneDirectory(Request):
    name: Name


class CheckSource(Request):
    name: Id
    user: str | None = Field(None, description="Only on the command line, like the next two: whom to ask a share as.")
    password_env: str | None = None
    password_file: str | None = None


class Paged(Request):
    page: int = Field(1, ge=1, description="One past the end gives the last.")
    limit: int = Field(1_000_000, ge=1, le=1_000_000, description="Rows on a page.")

    def within(self, total: int) -> tuple[int, int]:
        """The page that there is, and how many rows come before it."""
        page = max(1, min(self.page, -(-total // self.limit)))
        return page, (page - 1) * self.limit


class Running(Model):
    """Work that has gone on for more than two seconds, in any process."""

    started: str
    seconds: int
    share: float | None = Field(description="From 0 to 1, once it is known how much there is to do.")
    scan: tuple[int, int] | None = Field(description="How many pages of a scan have been read, and of how many.")


class Schedule(Model):
    every: str = Field(description="Such as 15m, or never.")
    max_age: str
    next_run: str | None = Field(description="If `serve` is running.")
    confirmed: str | None = Field(description="The start of the last sweep that confirmed its permissions.")
    state: Literal["fresh", "ageing", "stale"] = Field(description="Ageing is from half of `max_age`. Stale is closed.")
    warnings: list[str]
    running: Running | None = None


class DirectoryStatus(Schedule):
    name: str
    url: str
    users: int
    groups: int
    disabled: int
    error: str | None = Field(description="Why its last sync failed.")
    needs_force: bool = Field(description="Its last sync was refused, and `force` would let it through.")
    pushed: bool = Field(description="Over SCIM, so there is nothing to sync it with.")


class Directories(Model):
    directories: list[DirectoryStatus]
    unmatched: list[str] = Field(description="Whom rules allow, and no directory, group or key knows.")


class DirectoryChanges(Model):
    directory: str
    added: int = 0
    updated: int = 0
    removed: int = 0
    joined: int = Field(default=0, description="Memberships, as the next is.")
    left: int = 0


class DirectoriesSynced(Model):
    runs: list[DirectoryChanges]
    failed: list[Problem] = []
    notes: list[str] = []


class Disagreement(Model):
    path: str
    user: str | None = Field(description="Null where it is the file itself that differs.")
    ours: bool = Field(description="Whether Sourcegate serves it.")
    reason: str


class Checked(Model):
    source: str
    ok: bool
    files: int
    users: list[str] = Field(description="Those for whom the source itself was asked.")
    disagreements: list[Disagreement]
    notes: list[str]


class OneSource(Request):
    name: Id


class Sync(Request):
    name: Id | None = Field(None, description="Every source, if left out.")
    force: bool = Field(False, description="Withdraw most of a source, or go on without its rules file.")
    dry_run: bool = Field(False, description="Show what would change, and change nothing.")


class SourceRun(Model):
    started: str
    finished: str
    outcome: Literal["done", "failed", "refused", "stopped", "unfinished"] = Field(
        description="An unfinished run is still going, or was killed."
    )
    counts: dict[str, int]


class SourceStatus(Schedule):
    name: str
    location: str | None
    permissions: Permissions
    rules: str | None
    allow: list[str]
    documents: int
    versions: int
    last_sync: str | None
    failures: int
    closed_documents: int
    refusal: str | None = Field(description="Why its last run was refused, if `force` would let it through.")
    runs: list[SourceRun] = Field(description="The latest, newest first.")
    failed: list[Problem]
    closed: list[str] = Field(description="The documents that nobody reads until a failure is mended.")


class ListSources(Request):
    most: int | None = Field(
        None, ge=0, le=1_000_000, description="Name only so many failures and closed documents of each."
    )


class ShowSource(OneSource, Paged):
    part: Literal["failures", "closed", "runs", "documents"] = Field("failures", description="Which list to page.")
    cause: int | None = Field(None, ge=0, lt=2**63, description="Only the failures with the same reason as this one.")
    limit: int = Field(100, ge=1, le=1000)


class Cause(Model):
    id: int
    reason: str
    count: int


class SourceFailure(Problem):
    entry: str | None = Field(description="The file's path or the record's id, unless a run or a folder failed.")


class SourceDetail(Model):
    """Only the list that was asked for is filled in."""

    source: SourceStatus
    total: int
    page: int
    causes: list[Cause] = Field(default=[], description="The commonest reasons for its failures.")
    failures: list[SourceFailure] = []
    runs: list[SourceRun] = []
    documents: list[str] = Field(default=[], description="Those that are closed, or all.")


class PutPreview(Model):
    """By the fields alone: a file's own front matter and marks can only narrow."""

    document: str
    source: str = Field(description="The one that has the id, if any does.")
    replaces: bool
    readers: str
    sensitivity: str
    readers_before: str | None
    sensitivity_before: str | None
    everyone: bool
    widens: bool = Field(description="It replaces a document, and lifts a restriction that is on that.")
    gains: list[str]
    loses: list[str]
    notes: list[str] = []


class Sources(Model):
    sources: list[SourceStatus]


IndexState = Literal["ok", "behind", "building", "down"]


class IndexStatus(Model):
    state: IndexState = Field(description="Searches are answered while it is `ok` or `behind`.")
    cause: str | None
    failing_since: str | None = Field(description="When Qdrant stopped taking changes.")
    unwritten: list[str] = Field(description="Documents of which it would not take some passages.")


class Status(Model):
    store: str
    model: str
    timezone: str
    documents: int
    chunks: int
    log_entries: int
    index: IndexStatus
    sources: list[SourceStatus]
    directories: list[DirectoryStatus]
