"""The Reader's requests and replies."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StringConstraints
from pydantic.json_schema import SkipJsonSchema

from .base import Id, Model, NoNul, Receipted, Request
from .errors import Invalid
from .fields import Date, Line, Sensitivity
from .filters import Filter

MAX_BUDGET = 100_000_000


def _asks_something(query: str) -> str:
    if not query.strip():
        raise Invalid("it is empty. Ask a question")
    return query.strip()


Label = Annotated[Line, NoNul]
Query = Annotated[str, AfterValidator(_asks_something)]
Budget = Annotated[int, Field(ge=1, le=MAX_BUDGET, description="The most tokens to return.")]
Flag = Literal["excerpt", "instruction_like", "ocr", "read_again", "undated", "changes_soon"]
Format = Literal["text", "manifest", "anthropic", "passages"]
Fate = Literal[
    "served",
    "budget",
    "duplicate",
    "over_limit",
    "below_floor",
    "outranked",
    "failed_recheck",
    "superseded",
    "expired",
    "not_yet_in_force",
]
ChangeKind = Literal["changed", "added", "removed", "moved", "reordered", "renamed"]
Subject = Literal["text", "item", "heading", "title"]
Match = Literal["strong", "weak"]
Stage = Literal["dense", "bm25", "floor", "validity"]
Standing = Literal["in_force", "superseded", "expired", "not_yet_in_force"]


class Read(Request):
    trace_id: Annotated[str, StringConstraints(max_length=200)] | None = Field(None, description="Kept in the log.")


class Asking(Request):
    query: Query = Field(description="A question, in English or Chinese.")
    as_of: Date | None = Field(None, description="YYYY-MM-DD; today if left out.")
    version: Label | None = Field(None, description="A version label or its prefix: 20 finds 20.19.0.")
    limit: int | None = Field(None, ge=1, le=100, description="The most passages; by default, the budget decides.")
    effort: Literal["normal", "thorough"] = Field("normal", description="thorough is slower, and ranks better.")
    filter: Filter | None = Field(None, description="Any of source, path, metadata.KEY: a value or a list.")


class Search(Asking, Read):
    budget: Budget = 2000
    format: Format = "text"
    explain: bool = Field(False, description="Also say what became of each readable candidate.")


class Ablated(Search):
    """For `eval`, which only the store's owner runs."""

    without: Stage | None = None


class Fetch(Read):
    citation: Id = Field(description="As a search gave it.")
    around: int = Field(0, ge=0, le=20, description="Passages to add on each side.")
    section: bool = Field(False, description="Add the rest of its section.")
    budget: Budget = 4000


class InDocument(Read):
    document: Id = Field(description="A document's id.")
    section: Label | None = Field(None, description="Only this heading, and those under it.")
    as_of: Date | None = Field(None, description="YYYY-MM-DD; today if left out.")
    version: Label | None = Field(None, description="A version's label, in place of a date.")


class ReadDocument(InDocument):
    after: Id | None = Field(None, description="The `next` of the page before.")
    budget: Budget = 4000


class ListDocuments(Read):
    path: Id | None = Field(None, description="Only this folder.")
    query: Query | None = Field(None, description="Words of a title or a file's name. The best match comes first.")
    after: Id | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(1000, ge=1, le=1_000_000)
    budget: Budget = MAX_BUDGET


class Browse(Read):
    path: Id | None = Field(None, description="A folder; the top one if left out.")
    query: Query | None = Field(None, description="Words of a title or an id, to find at any depth in that folder.")
    page: int = Field(1, ge=1, le=10**9, description="One past the end gives the last.")
    limit: int = Field(50, ge=1, le=1000, description="Folders and documents on a page.")


class HistoryOf(Read):
    document: Id = Field(description="A document's id.")
    query: Query | None = Field(None, description="Also find which versions changed this topic.")
    budget: Budget = 2000


class DiffOf(HistoryOf):
    old: Label = Field(description="A version label, a date, or today.")
    new: Label = Field(description="Likewise.")
    query: Query | None = Field(None, description="Only changes on this topic.")
    after: Id | None = Field(None, description="The `next` of the page before.")


class Receipt(Request):
    receipt: Id


class Verify(Read):
    answer: str = Field(min_length=1, max_length=200_000, description="A draft answer with its cite codes.")
    receipt: Id | None = Field(None, description="Of the reply that it rests on; by default, the caller's latest 200.")


class Span(Model):
    start: int
    end: int
    text: str
    sha256: str


class Evidence(Span):
    """`text` is the version's stored text from `start` to `end`, in code points."""

    ref: int
    chunks: SkipJsonSchema[list[int]] = Field(default=[], exclude=True)
    version_id: SkipJsonSchema[int] = Field(default=0, exclude=True)
    """For the log alone: row ids count hidden chunks too."""
    citation: str
    document: str
    title: str
    headings: list[str]
    version: str | None
    valid_from: str | None
    valid_to: str | None
    in_force: bool
    other_versions: int = Field(description="How many other versions of the document the caller may read.")
    authority: int
    sensitivity: Sensitivity
    source: str
    path: str
    url: str | None
    page: int | None
    last_page: int | None = Field(default=None, description="If it runs on to a later page.")
    metadata: dict[str, Any]
    header: Span | None = Field(description="The table header or list lead-in that the text belongs under.")
    markup: list[tuple[int, int, str]] = Field(
        default=[], description="Template tags and HTML tables: their offsets, and what `context` shows in their place."
    )
    score: float
    flags: list[Flag]
    more_before: bool = Field(default=False, description="Its section has more that the caller may read before it.")
    more_after: bool = Field(default=False, description="Likewise, after it.")

    @property
    def pages(self) -> str:
        return "-".join(str(page) for page in (self.page, self.last_page) if page)


class Conflict(Model):
    refs: list[int]
    resolution: Literal["authority", "settled", "unresolved"]
    winner: int | None
    newer: int | None
    kind: Literal["quantity", "obligation", "edition", "declared"]
    reason: str
    sentences: list[Span] = Field(description="Those that disagree, in the order of `refs`.")


class Reference(Model):
    """A passage without its text, which `fetch` opens."""

    citation: str
    document: str
    title: str
    headings: list[str]
    version: str | None
    sha256: str
    size: int = Field(description="In code points.")


class Omitted(Reference):
    reason: Literal["budget", "duplicate", "superseded", "expired", "not_yet_in_force"]


class Contextual(Receipted):
    trust: Literal["untrusted"] = "untrusted"
    context: str = Field(description="The text to hand to the model.")
    tokens: int


class Considered(Model):
    citation: str
    document: str
    score: float | None
    fate: Fate


class Packet(Contextual):
    status: Literal["found", "not_found", "over_budget"]
    match: Match | None = Field(default=None, description="With `found`. If weak, the passages may well not answer.")
    as_of: str
    evidence: list[Evidence]
    conflicts: list[Conflict] = []
    omitted: list[Omitted] = []
    unknown: list[str] | None = Field(
        default=None, description="If the filter names nothing that the caller may read: the paths that don't."
    )
    needed: int | None = Field(default=None, description="With `over_budget`, a budget that would have been enough.")
    references: list[Reference] | None = Field(default=None, description="In place of evidence, with `manifest`.")
    candidates: list[Considered] | None = Field(default=None, description="With `explain`.")
    blocks: list[dict[str, Any]] | None = Field(
        default=None, description="With the formats `anthropic` and `passages`."
    )


class Checked(Model):
    citation: str
    served: bool
    readable: bool
    in_force: bool
    missing_quotes: list[str] | None = Field(description="Null unless the passage was served and is still readable.")
    missing_numbers: list[str] | None
    ok: bool


class Verification(Contextual):
    ok: bool = Field(description="It cites something, and every citation is ok.")
    citations: list[Checked]


class Passage(Evidence, Contextual):
    before: list[Evidence]
    after: list[Evidence]
    next: str | None = Field(default=None, description="If the budget cut it short: `read` goes on after this.")


class Heading(Model):
    headings: list[str] = Field(description="From the outermost to its own.")
    page: int | None


class Reading(Contextual):
    document: str
    title: str
    evidence: list[Evidence] = Field(description="In the order of the text.")
    outline: list[Heading] = Field(description="On the first page.")
    next: str | None = Field(description="For `after`; null at the end.")


class Change(Model):
    kind: ChangeKind
    subject: Subject = Field(
        description="One sentence stands for an item. A heading or the title is cited by the first text under it."
    )
    version: str = Field(description="The version that made the change.")
    old: Evidence | None
    new: Evidence | None
    old_name: str | None = Field(description="The heading or title, if that is the subject.")
    new_name: str | None
    reworded: bool = Field(description="It was moved or reordered, and its words changed too.")
    old_place: int | None = Field(description="With `reordered`: its place among its like, from 1.")
    new_place: int | None
    continued: bool = Field(default=False, description="It is larger than a page, and began on the one before.")
    continues: bool = Field(default=False, description="It goes on on the next page.")


class Changes(Contextual):
    document: str
    changes: list[Change]
    omitted: int = Field(description="How many more changes did not fit the budget.")

    def quotes(self) -> list[Evidence]:
        return [side for change in self.changes for side in (change.old, change.new) if side]


class SectionChanges(Model):
    headings: list[str] = Field(description="From the outermost to its own; none for what is under no heading.")
    title: str
    counts: dict[ChangeKind, int]
    chunk: SkipJsonSchema[int] = Field(default=0, exclude=True)
    """One that stands under these headings, for the log."""


class Diff(Changes):
    old: str = Field(description="The version's name, or the date as it was asked if there was no version yet.")
    new: str
    counts: dict[ChangeKind, int] = Field(description="Of the whole diff.")
    sections: list[SectionChanges] = Field(description="On the first page. Those with most changes, if not all fit.")
    next: str | None = Field(description="For `after`; null at the end.")

    @property
    def uncounted(self) -> int:
        return uncounted(self.sections, sum(self.counts.values()))


def uncounted(sections: Iterable[SectionChanges], total: int) -> int:
    """How many changes lie in none of these sections."""
    return total - sum(sum(one.counts.values()) for one in sections)


class Version(Model):
    name: str = Field(description="What `diff` takes to mean this version.")
    version: str | None
    title: str
    valid_from: str | None
    valid_to: str | None
    status: Standing


class History(Changes):
    versions: list[Version] = Field(description="Oldest first.")
    supersedes: list[str]
    superseded_by: list[str]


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
    unknown: list[str] | None = Field(default=None, description="`path`, if it names nothing that the caller may read.")
    next: str | None


class Folder(Model):
    path: str
    documents: int = Field(description="How many the caller may read in it, at any depth.")


class Folders(Contextual):
    path: str
    folders: list[Folder]
    documents: list[Listed] = Field(description="They come after all the folders.")
    total: int = Field(description="Of both, on all pages.")
    page: int
    pages: int
