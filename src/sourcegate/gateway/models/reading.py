"""The Reader's requests and replies."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StringConstraints

from sourcegate.acl.rules import Sensitivity
from sourcegate.errors import Invalid
from sourcegate.gateway.models.base import Id, Model, Receipted, Request
from sourcegate.indexing.fields import Date, Line

MAX_QUERY = 8000
MAX_BUDGET = 1_000_000


def _asks_something(query: str) -> str:
    if not query.strip():
        raise Invalid("it is empty. Ask a question")
    return query.strip()


Query = Annotated[str, StringConstraints(max_length=MAX_QUERY), AfterValidator(_asks_something)]
Budget = Annotated[int, Field(ge=1, le=MAX_BUDGET, description="The most tokens to return.")]
Flag = Literal["excerpt", "instruction_like", "undated", "changes_soon"]


class Read(Request):
    trace_id: Annotated[str, StringConstraints(max_length=200)] | None = Field(None, description="Kept in the log.")


class Search(Read):
    query: Query = Field(description="A question, in English or Chinese.")
    as_of: Date | None = Field(None, description="YYYY-MM-DD; today if left out.")
    version: Line | None = Field(None, description="A version label or its prefix: 20 finds 20.19.0.")
    limit: int = Field(8, ge=1, le=100, description="The most passages to return.")
    budget: Budget = 2000
    format: Literal["text"] = "text"


class Fetch(Read):
    citation: Id = Field(description="As a search gave it.")
    around: int = Field(0, ge=0, le=20, description="Passages to add on each side.")
    budget: Budget = 4000


class ListDocuments(Read):
    path: Id | None = Field(None, description="Only this folder.")
    after: Id | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(1000, ge=1, le=100_000)


class Span(Model):
    start: int
    end: int
    text: str
    sha256: str


class Evidence(Span):
    """`text` is the version's stored text from `start` to `end`, in code points."""

    ref: int
    citation: str
    document: str
    title: str
    headings: list[str]
    version: str | None
    valid_from: str | None
    valid_to: str | None
    in_force: bool
    authority: int
    sensitivity: Sensitivity
    source: str
    path: str
    url: str | None
    page: int | None
    metadata: dict[str, Any]
    header: Span | None = Field(description="The table header or list lead-in that the text belongs under.")
    score: float
    flags: list[Flag]


class Conflict(Model):
    refs: list[int]
    resolution: Literal["authority", "unresolved"]
    winner: int | None
    reason: str


class Omitted(Model):
    citation: str
    reason: Literal["budget", "duplicate", "superseded", "expired", "not_yet_in_force"]


class Contextual(Receipted):
    trust: Literal["untrusted"] = "untrusted"
    context: str = Field(description="The text to hand to the model.")
    tokens: int


class Packet(Contextual):
    status: Literal["found", "not_found", "over_budget"]
    as_of: str
    evidence: list[Evidence]
    conflicts: list[Conflict] = []
    omitted: list[Omitted] = []


class Passage(Evidence, Contextual):
    before: list[Evidence]
    after: list[Evidence]


class Listed(Model):
    document: str
    title: str
    source: str
    version: str | None
    valid_from: str | None
    in_force: bool
    versions: int = Field(description="How many of its versions the caller may read.")


class Listing(Contextual):
    documents: list[Listed]
    next: str | None
