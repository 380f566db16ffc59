"""The Admin's requests and replies."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sourcegate.api.base import Group, Id, Model, Name, NoNul, Place, Receipted, Request, User
from sourcegate.api.errors import Invalid
from sourcegate.api.fields import Date, Level, Principal, Principals, Record, as_list
from sourcegate.api.syncing import Permissions, Scheduled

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


class CreateKey(Request):
    user: User | None = None
    agent: Name | None = None
    role: Annotated[Role, BeforeValidator(lambda role: "administrator" if role == "admin" else role)] = "reader"
    acts_for: Annotated[list[Principal], BeforeValidator(as_list)] = Field([], description="Whom an agent may act for.")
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
        if self.user and self.acts_for:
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


class GroupSize(Model):
    group: str
    members: int


class GroupList(Model):
    groups: list[GroupSize]


class BlockInfo(Model):
    principal: str
    document: str


class Blocks(Model):
    blocks: list[BlockInfo]


class GroupInfo(Model):
    group: str
    members: list[str] = Field(description="Direct ones.")
    users: list[str] = Field(description="At any depth.")
    groups: list[str] = Field(description="Those that it is in, at any depth.")
    blocks: list[BlockInfo]


class UserInfo(Model):
    user: str
    seen: bool = Field(description="Whether any group, key, rule or request has named them.")
    disabled: bool
    aliases: list[str] = Field(description="Their other logins, addresses and ids.")
    directories: dict[str, str] = Field(description="Those that know them, each with enabled, disabled or removed.")
    groups: dict[str, list[str]] = Field(description="Each with the memberships that lead to it.")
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
    ceiling: str | None
    paths: list[str]
    created: str
    expires: str | None
    revoked: str | None


class NewKey(KeyInfo, Receipted):
    key: str = Field(description="Shown once: only its hash is stored.")


class Keys(Model):
    keys: list[KeyInfo]


class Verdict(Model):
    allowed: bool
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


class Readers(Model):
    document: str
    rule: str
    everyone: bool = Field(description="Any user who is in no group may read it.")
    groups: list[str]
    users: list[str]
    blocked: list[str]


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
