"""The catalog's rows, typed. Each field has the name of its column."""

from operator import attrgetter
from typing import Any, Literal, NamedTuple

from sourcegate.api.admin import Role
from sourcegate.api.fields import Sensitivity
from sourcegate.api.syncing import NEVER, Permissions
from sourcegate.catalog.dates import FOREVER
from sourcegate.catalog.encoding import load
from sourcegate.text.markup import shown

Removal = Literal["vanished", "deleted", "withdrawn", "corrected", "erased"]
DocumentState = Literal["live", "closed", "vanished", "deleted", "erased"]
JobKind = Literal["source", "watch", "directory", "poll"]
Outcome = Literal["done", "failed", "refused", "stopped", "unfinished"]


class Location(NamedTuple):
    source: str
    path: str
    """A file's path in its source, or a record's id."""


class Version(NamedTuple):
    """One state of a document. One that has not been stored yet has a negative id."""

    id: int
    source: str
    path: str

    # What the administrator and the content declare.
    document: str
    self_named: bool = False
    """The id is from its front matter, so it says nothing of where the administrator has put it."""
    label: str | None = None
    valid_from: str | None = None
    valid_to: str | None = None
    title: str | None = None
    url: str | None = None
    attributes: str = "{}"
    authority: int = 0
    sensitivity: Sensitivity = "internal"
    draft: bool = False
    coexist: bool = False
    supersedes: str = "[]"
    entry_access: str = "{}"
    """The `allow`, `deny` and `sensitivity` that the source gave with it, as a record does."""
    rules: str = "[]"
    """The administrator's and its front matter's, as they were when the source last held it."""
    path_rules: str = "[]"
    """The administrator's rules for its path today."""

    # What was read.
    etag: str = ""
    file_sha256: str = ""
    body_sha256: str = ""
    """Of the text without its front matter; for one that is erased, without its white space too."""
    front_matter: str = "{}"
    caption: str = ""
    """The title to show: the declared one, the top heading or the file's name."""
    marks: str = "[]"
    """Section marks, as pairs of a heading path and its rules."""
    extractor: int = 0
    """Which edition of the parsers read it."""
    run: str = ""
    """The receipt of the change that added it."""

    # What the lifecycle works out.
    held: bool = True
    """It is what the source held last, and not an earlier state of that file or record."""
    removed: Removal | None = None
    """Why no reader sees it."""
    failed: bool = False
    outdated: bool = False
    """The source has held something else since, so the next run reads its entry even if that looks unchanged."""
    guessed_from: str | None = None
    """The id that it had before a move that was only likely."""
    indexed: int = 0
    edited: int | None = None
    """When a version with no label or date took over from the one before."""
    starts: int = FOREVER
    ends: int = FOREVER
    ended: int | None = None
    """An end that stands although what caused it is gone."""

    # What a transaction works out.
    inherits: bool = False
    """Some of its chunks are under rules of later versions."""
    tags: str = "[]"
    """The access tags of its chunks."""
    written: int = 0
    """The store revision at which its points had to be written whole."""
    changed: int = 0
    """The store revision of its last change. It is dirty for an index that is at an earlier one."""

    @property
    def location(self) -> Location:
        return Location(self.source, self.path)

    @property
    def standing(self) -> bool:
        """Its source holds it, and so does the store."""
        return self.held and self.removed is None

    @property
    def published(self) -> bool:
        return self.removed is None and not self.draft


_DECLARED = Version._fields[Version._fields.index("document") : Version._fields.index("etag")]
_values = attrgetter(*_DECLARED)


def declared(version: Version) -> dict[str, Any]:
    return dict(zip(_DECLARED, _values(version), strict=True))


def declare_alike(first: Version, second: Version) -> bool:
    return _values(first) == _values(second)


class VersionBrief(NamedTuple):
    """What a reader's lists and histories need of a version."""

    id: int
    tags: str
    document: str
    source: str
    path: str
    self_named: bool
    label: str | None
    caption: str
    valid_from: str | None
    valid_to: str | None
    edited: int | None
    indexed: int
    starts: int
    ends: int
    supersedes: str


class Tagged(NamedTuple):
    """A version, as far as it bears on who may read it."""

    id: int
    tags: str
    document: str
    source: str
    path: str
    self_named: bool


class ChunkBrief(NamedTuple):
    """What the recheck needs of a chunk and its version. It holds no text."""

    id: int
    tag: int
    version: int
    citation: str
    instruction_like: bool
    position: int
    spacing: str | None
    document: str
    source: str
    path: str
    self_named: bool
    label: str | None
    valid_from: str | None
    edited: int | None
    starts: int
    ends: int
    coexist: bool
    attributes: str
    caption: str


class Chunk(NamedTuple):
    """A chunk with its text and, from `document` on, what evidence shows of its version."""

    id: int
    tag: int
    version: int
    citation: str
    instruction_like: bool
    start: int
    end: int
    position: int
    spacing: str | None
    page: int | None
    headings: str
    vector: str
    statements: bytes
    header_start: int | None
    header: str | None
    text: str
    markup: str
    ocr: bool
    document: str
    source: str
    path: str
    self_named: bool
    label: str | None
    starts: int
    ends: int
    attributes: str
    caption: str
    valid_from: str | None
    valid_to: str | None
    edited: int | None
    authority: int
    sensitivity: Sensitivity
    url: str | None

    @property
    def shown(self) -> tuple[str | None, str]:
        return as_shown(self.header, self.header_start, self.text, self.start, self.markup)


def as_shown(header: str | None, header_start: int | None, text: str, start: int, edits: str) -> tuple[str | None, str]:
    """A chunk's header and text, as a reader sees them."""
    if edits == "[]":
        return header, text
    return header and shown(header, header_start or 0, load(edits)), shown(text, start, load(edits))


class Placed(NamedTuple):
    """Where a chunk stands in its version."""

    id: int
    citation: str
    position: int
    page: int | None
    headings: str


class NewChunk(NamedTuple):
    citation: str
    start: int
    end: int
    position: int
    spacing: str | None
    page: int | None
    headings: str
    marks: str
    vector: str
    instruction_like: bool
    statements: bytes
    header_start: int | None
    header: str | None
    text: str
    markup: str = "[]"
    ocr: bool = False


class ChunkAccess(NamedTuple):
    """A chunk's own rules, and the words by which other versions' rules find it."""

    id: int
    version: int
    tag: int | None
    marks: str
    inherited: str
    headings: str = "[]"
    header: str | None = None
    text: str = ""
    vector: str = ""
    instruction_like: bool = False
    cleared: bool = False
    withheld: bool = False


class Settlement(NamedTuple):
    first_key: str
    second_key: str
    first_document: str
    second_document: str
    first_wins: bool


class Document(NamedTuple):
    id: str
    source: str
    key: str | None
    state: DocumentState


class Source(NamedTuple):
    name: str
    location: str
    rules_file: str | None = None
    allow: str = "[]"
    excluded: str = "[]"
    published: int = 0
    permissions: Permissions = "rules"
    options: str = "{}"
    every: int = NEVER
    max_age: int = NEVER
    added: bool = False


class Directory(NamedTuple):
    name: str
    url: str
    options: str = "{}"
    every: int = NEVER
    max_age: int = NEVER
    confirmed: int | None = None
    cursor: str | None = None
    error: str | None = None


class StoredAccount(NamedTuple):
    directory: str
    id: str
    kind: Literal["user", "group"]
    name: str
    state: Literal["enabled", "disabled", "removed"]
    """A user who has left the directory is kept, so that a key or a token in their name is refused."""
    aliases: str
    """Each principal that names it, with its rank."""
    primary_group: str | None = None
    resource: str | None = None
    """What was pushed over SCIM."""


class Job(NamedTuple):
    tenant: str
    kind: JobKind
    name: str
    due: int = 0
    earliest: int = 0
    noticed: int = 0
    failures: int = 0
    worker: str | None = None
    leased_until: int = 0


class Run(NamedTuple):
    started: int
    finished: int
    outcome: Outcome
    counts: str


class Failure(NamedTuple):
    name: str
    path: str | None
    reason: str


class StoreState(NamedTuple):
    id: str
    model: str
    timezone: str
    revision: int
    purged: int
    upgrading: bool
    unanalysed: bool


class Key(NamedTuple):
    id: str
    tenant: str
    user: str | None
    agent: str | None
    role: Role
    view_as: bool
    acts_for: str
    user_header: str | None
    ceiling: Sensitivity | None
    paths: str
    created: int
    expires: int | None
    revoked: int | None


class LogEntry(NamedTuple):
    tenant: str
    seq: int
    receipt: str
    at: int
    action: str
    outcome: str
    user: str | None
    agent: str | None
    door: str
    query_hash: str | None
    detail_hash: str
    reply_hash: str | None
    hashes: bytes
    query_salt: bytes | None
    query: str | None
    reply_salt: bytes | None
    reply: str | None
    detail_salt: bytes
    detail: str


class LogHead(NamedTuple):
    tenant: str
    origin: str
    size: int
    peaks: bytes
    signature: bytes
