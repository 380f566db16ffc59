"""The Auditor's requests and replies."""

from typing import Annotated, Any, Literal

from pydantic import Field

from .admin import OneDocument
from .base import Id, Model, Name, NoNul, Receipted, Request, User
from .fields import Date

LARGEST_SEQ = 2**62
LONGEST_CHECKPOINT = 10_000
LAST_PAGE = 1_000_000
ExportFormat = Literal["jsonl", "csv", "prov"]


class Period(Request):
    since: Date | None = None
    until: Date | None = Field(None, description="A day includes that whole day.")


class Selection(Period):
    user: User | None = None
    agent: Name | None = None
    document: Id | None = Field(None, description="Only entries that served or changed it.")
    action: Id | None = Field(None, description="Such as search, fetch or index.")
    outcome: Id | None = Field(None, description="Such as found, weak, not_found or refused; or several, with commas.")


class ListEntries(Selection):
    before: int | None = Field(None, ge=0, le=LARGEST_SEQ, description="Only entries with a lower `seq`.")
    after: int | None = Field(
        None, ge=-1, le=LARGEST_SEQ, description="The earliest with a higher `seq`, not the latest."
    )
    limit: int = Field(50, ge=1, le=10_000)


class Export(Selection):
    format: ExportFormat = "jsonl"


class OneEntry(Request):
    receipt: Id = Field(description="A receipt, or an entry's `seq`.")


class VerifyLog(Request):
    since: str | None = Field(None, max_length=LONGEST_CHECKPOINT, description="A checkpoint that was kept elsewhere.")


class ReadCheckpoint(Request):
    checkpoint: str = Field(max_length=LONGEST_CHECKPOINT, description="As it was kept.")


class ListUnanswered(Period):
    limit: int = Field(50, ge=1, le=10_000)
    examples: int = Field(5, ge=0, le=1000, description="How many wordings, and how many entries, of each.")


class ExposureOf(OneDocument):
    user: User | None = Field(None, description="Only this person.")
    limit: int | None = Field(None, ge=1, le=10_000, description="People on a page. By default, all are on one.")
    page: int = Field(1, ge=1, le=LAST_PAGE)


class FindIds(Request):
    part: Annotated[str, NoNul] = Field("", max_length=200, description="Words, each within an id or a former id.")
    limit: int = Field(50, ge=1, le=10_000)
    page: int = Field(1, ge=1, le=LAST_PAGE)


class Entry(Model):
    seq: int
    receipt: str
    at: str
    action: str
    outcome: str
    user: str | None
    agent: str | None
    viewer: str | None = Field(description="Who really read, if the user was only viewed as in the console.")
    door: str
    query: str | None
    detail: dict[str, Any]
    leaf_hash: str


class Entries(Model):
    entries: list[Entry] = Field(description="Oldest first.")


class Total(Model):
    action: str
    outcome: str
    entries: int


class Totals(Model):
    entries: int
    complete: bool = Field(description="Of one user's, agent's or document's entries, the latest 10,000 are counted.")
    kinds: list[Total] = Field(description="The commonest first.")


class Wording(Model):
    text: str
    times: int


class Asked(Model):
    seq: int
    at: str
    user: str
    outcome: str
    query: str


class Question(Model):
    question: str = Field(description="Its commonest wording.")
    times: int
    empty: int = Field(description="Of those times, how many found nothing. The others found a weak match.")
    people: int
    first: str
    last: str
    first_seq: int = Field(description="The number of its first entry.")
    distinct_wordings: int
    wordings: list[Wording] = Field(description="The commonest first.")
    entries: list[Asked] = Field(description="The latest first.")


class Unanswered(Model):
    questions: list[Question] = Field(description="The most often asked first.")
    total: int = Field(description="Of questions, past the limit too.")
    searches: int
    uncompared: int = Field(description="The rarest wordings, past 5,000, are grouped by spelling alone.")
    log_size: int
    at: str


class FoundId(Model):
    id: str
    source: str
    state: Literal["live", "closed", "withdrawn", "erased"]
    former_ids: list[str]


class FoundIds(Model):
    documents: list[FoundId]
    total: int


class Head(Model):
    size: int
    root: str


class Verified(Head):
    at: str
    since: int | None = Field(description="The size of the checkpoint that the log was held to.")


class Signed(Head):
    checkpoint: str = Field(description="A C2SP signed note.")
    public_key: str


class Exposed(Model):
    user: str = Field(description="Who was given it: in a view-as, the viewer.")
    viewed_as: str | None = Field(description="The user whose view it was, in a view-as.")
    logged_as: list[str] = Field(description="What their credentials called them.")
    agent: str | None
    version: str | None
    citations: list[str]
    times: int
    first: str
    last: str
    last_receipt: str
    may_still_read: bool | None = Field(
        description="All of those passages, by today's rules and directory. Null where only a token could tell."
    )


class Recipient(Model):
    user: str
    times: int
    first: str
    last: str


class Exposure(Model):
    document: str
    former_ids: list[str]
    total_people: int
    total_times: int
    people: list[Recipient] = Field(description="Those on this page. Whoever was given it last comes first.")
    readers: list[Exposed] = Field(description="What those people were given, by agent and version.")


class Replayed(Model):
    citation: str
    document: str
    version: str | None
    state: Literal["live", "withdrawn", "corrected", "erased"]
    text: str | None = Field(description="Only for an auditor who may read it.")


class Today(Model):
    """The same search by the same caller, now. Each list holds pairs of a document and a citation."""

    status: str
    same: bool
    gained: list[tuple[str, str]]
    lost: list[tuple[str, str]]


class Replay(Receipted):
    entry: Entry
    passages: list[Replayed]
    context_verified: bool = Field(description="The whole context was rebuilt, and has the recorded hash.")
    context: str | None
    today: Today | None


class Opening(Model):
    salt: str
    text: str


class Bundle(Model):
    """The entry's detail stays a salted hash: it can name candidates that the caller was not given."""

    leaf: dict[str, str | int | None]
    query: Opening | None
    reply: Opening | None
    path: list[str]
    checkpoint: str
