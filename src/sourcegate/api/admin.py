"""The Admin's requests and replies."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from .base import Group, Id, Model, Name, NoNul, Place, Receipted, Request, User
from .errors import Invalid
from .fields import Date, Level, Principal, Principals, Record, Sensitivity, as_list
from .principals import fold
from .syncing import Permissions, Scheduled

Role = Literal["reader", "administrator", "auditor", "provisioner"]


class Nothing(Request):
    pass


class PutDocument(Record, Request):
    allow: Principals
    source: Id = "api"


class FileFields(PutDocument):
    text: Literal[""] = Field("", description="The file is the text.")


class PutFile(Request):
    fields: FileFields
    name: Id = Field(description="The file's. Its suffix says how to read it.")
    content: bytes


class PutDocuments(Request):
    documents: list[Record] = Field(min_length=1)
    source: Id = "api"


class DeleteDocuments(Request):
    id: list[Id] = Field(min_length=1)


class Members(Request):
    group: Group
    members: list[Principal] = []


class Groups(Request):
    groups: dict[Group, Principals]


class OneGroup(Request):
    group: Group


class Listing(Request):
    find: Annotated[str, Field(max_length=2000, description="A part of a name."), NoNul, AfterValidator(fold)] = ""
    after: Annotated[str, Field(max_length=30_000, description="The `next` of the page before."), NoNul] = ""
    limit: int | None = Field(None, ge=1, le=1_000_000, description="By default, all.")


class GroupListing(Listing, OneGroup):
    pass


class Index(Model):
    """Only for the store's owner, like the next few. A path need not be UTF-8."""

    path: str
    source: str | None = None
    allow: list[Principal] = []
    rules: str | None = None
    dry_run: bool = False
    force: bool = False


class AddSource(Index, Scheduled):
    permissions: Permissions | None = None


class Reindex(Request):
    model: str | None = None
    if_due: bool = False


class Backup(Model):
    file: str


class Restore(Model):
    file: str | None = None
    confirm: bool = False


class Prepare(Request):
    thorough: bool = False


class OneUser(Request):
    user: User


class OneDocument(Request):
    document: Id


class BlockRequest(Request):
    principal: Principal
    document: Place = Field(description="A document's id, or a folder.")


class Explain(OneUser, OneDocument):
    pass


def _header(typed: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", name := typed.strip().removesuffix(":")):
        raise Invalid("it is not a header's name. Write one such as X-OpenWebUI-User-Email")
    if name.lower() in ("authorization", "proxy-authorization", "cookie"):
        raise Invalid("it holds a secret, which would be logged as a name. Name another header")
    return name


Header = Annotated[str, AfterValidator(_header)]


class CreateKey(Request):
    user: User | None = None
    agent: Name | None = None
    role: Annotated[Role, BeforeValidator(lambda role: "administrator" if role == "admin" else role)] = "reader"
    acts_for: Annotated[list[Principal], BeforeValidator(as_list)] = Field([], description="Whom an agent may act for.")
    user_header: Header | None = Field(None, description="The header in which an agent's host names the user.")
    ceiling: Level | None = None
    paths: list[Place] = []
    expires: Date | None = None
    view_as: bool = Field(False, description="Lets its holder see the console as any user, which is logged.")

    @model_validator(mode="after")
    def _one_holder(self) -> Self:
        if (self.user is None) == (self.agent is None):
            raise Invalid("a key is for one user or one agent. Give user or agent")
        if self.agent and not self.acts_for:
            raise Invalid("an agent's key must say whom it may act for. Pass --for group:NAME (acts_for over HTTP)")
        if self.agent and (self.role != "reader" or self.view_as):
            raise Invalid("an agent's key can only read. Make the other key for a user")
        if self.user and (self.acts_for or self.user_header):
            raise Invalid("only an agent acts for others. Give agent instead of user")
        return self


class RevokeKey(Request):
    id: Id = Field(description="The key's id, or the key itself.")


class EraseQueries(Request):
    user: User | None = None
    before: Date | None = None

    @model_validator(mode="after")
    def _chosen(self) -> Self:
        if self.user is None and self.before is None:
            raise Invalid("say whose queries, or how old. Give user or before")
        return self


class Done(Receipted):
    changed: bool
    notes: list[str] = []


class Erased(Done):
    erased: list[str] = Field(description="Its id, and the earlier ones whose text went with it.")
    alike: list[str] = Field(description="Other documents that hold much of its text, and stay.")


class GroupChange(Model):
    group: str
    created: bool
    added: list[str]
    removed: list[str]


class GroupChanges(Receipted):
    groups: list[GroupChange]
    notes: list[str] = []


class Paged(Model):
    next: str | None = Field(default=None, description="If there are more.")


class GroupSize(Model):
    group: str
    members: int
    directories: list[str] = Field(description="Those that have a group of this name.")


class GroupList(Paged):
    groups: list[GroupSize]


class BlockInfo(Model):
    principal: str
    document: str


class Blocks(Paged):
    blocks: list[BlockInfo]


class GroupInfo(Model):
    group: str
    members: list[str] = Field(description="Direct ones.")
    users: list[str] = Field(description="At any depth.")
    groups: list[str] = Field(description="Those that it is in, at any depth.")
    blocks: list[BlockInfo]


class Member(Model):
    principal: str
    removable: bool = Field(description="An administrator added it, and not a directory.")


class GroupMembers(Paged):
    group: str
    defined: bool = Field(description="By an administrator.")
    directories: list[str]
    members: list[Member] = Field(description="Direct ones.")
    groups: list[str] = Field(description="Those that it is in, at any depth.")
    blocks: list[BlockInfo]


class UserBrief(Model):
    user: str
    disabled: bool
    directories: list[str]


class UserList(Paged):
    users: list[UserBrief]


class UserInfo(Model):
    user: str
    seen: bool = Field(description="Whether any group, key, rule or request has named them.")
    suggestion: str | None = Field(description="A known name that is much like one that is not.")
    disabled: bool
    can_enable: bool = Field(description="`user enable` would change something.")
    aliases: list[str] = Field(description="Their other logins, addresses and ids.")
    directories: dict[str, str] = Field(description="Those that know them, each with enabled, disabled or removed.")
    groups: dict[str, list[str]] = Field(description="Each with the memberships that lead to it.")
    removable: list[str] = Field(description="The groups that an administrator has put this name in.")
    keys: list[str] = Field(description="The ids of those that aren't revoked.")
    blocks: list[BlockInfo]
    notes: list[str]


class KeyInfo(Model):
    id: str
    user: str | None
    agent: str | None
    role: Role
    view_as: bool
    acts_for: list[str]
    user_header: str | None
    ceiling: str | None
    paths: list[str]
    created: str
    expires: str | None
    revoked: str | None


class NewKey(KeyInfo, Receipted):
    key: str = Field(description="Shown once: only its hash is stored.")


class Keys(Paged):
    keys: list[KeyInfo]


OriginKind = Literal[
    "rules_file", "flag", "source", "record", "front_matter", "mark", "share", "folder", "file", "block", "other"
]


class Origin(Model):
    """Where a rule was written. `share`, `folder` and `file` are a source's own permissions."""

    kind: OriginKind
    text: str
    path: str | None = Field(default=None, description="That the rule, the folder or the block is for.")
    file: str | None = Field(default=None, description="The name of the rules file.")
    line: int | None = Field(default=None, description="Of a section mark.")
    inherits: list[str] = Field(default=[], description="The paths of the rules whose readers it adds.")
    earlier: str | None = Field(default=None, description="The document's earlier path, if it is the rule for that.")


class RuleInfo(Model):
    origin: Origin
    effect: Literal["allow", "deny"]
    principals: list[str] = Field(description="The first 20.")
    more: int
    unless: list[str] = Field(description="Those whom a deny passes over.")


class Check(RuleInfo):
    passed: bool
    chain: list[str] = Field(description="From the user to the principal that decides this rule, if one does.")


Cause = Literal["allowed", "disabled", "draft", "blocked", "held_back", "denied", "not_allowed", "no_rule"]


class Verdict(Model):
    allowed: bool
    cause: Cause
    checks: list[Check] = Field(description="Every rule that applies, and each block that names the user.")
    reason: str
    rule: str | None = Field(description="Where the deciding rule was written.")
    chain: list[str] = Field(description="From the user, through groups, to the principal that the rule names.")


class VersionVerdict(Verdict):
    version: str | None
    valid_from: str | None
    path: str
    hidden_sections: list[Verdict]


class Explanation(Verdict):
    """The verdict is that on the version in force, or else on the latest."""

    user: str
    document: str
    versions: list[VersionVerdict]
    seen: bool | None = Field(description="Whether anything has named the user. A key with paths is not told.")
    suggestion: str | None
    by_token: bool = Field(False, description="They last came with a token's groups, which are not counted here.")
    notes: list[str]


class Readers(Model):
    document: str
    rule: str
    everyone: bool = Field(description="Any user who is in no group may read it.")
    groups: list[str]
    users: list[str]
    blocked: list[str]
    sensitivity: Sensitivity
    closed: Literal["draft", "held_back"] | None
    rules: list[RuleInfo] = Field(description="Over all of it. A reader must pass each.")
    section_rules: list[RuleInfo] = Field(description="Over some of it.")
    blocks: list[BlockInfo]
    inherits: bool = Field(description="Some of its text is under a later version's rules, which `reopen` may lift.")


class Reconciled(Model):
    revision: int


MOST_TERMS = 10_000
MOST_MEANINGS = 20


def _has_words(phrase: str) -> str:
    if not any(map(str.isalnum, phrase)):
        raise Invalid("it has no letter or digit. Write a word or a phrase")
    return " ".join(phrase.split())


Phrase = Annotated[str, Field(max_length=200), NoNul, AfterValidator(_has_words)]
Meanings = Annotated[list[Phrase], Field(min_length=1, max_length=MOST_MEANINGS), BeforeValidator(as_list)]


class GlossaryTerm(Request):
    term: Phrase


class GlossaryEntry(GlossaryTerm):
    meanings: Meanings


class GlossaryEntries(Request):
    glossary: dict[Phrase, Meanings] = Field(max_length=MOST_TERMS, description="Each term, with its meanings.")


class Glossary(Model):
    glossary: dict[str, list[str]]
