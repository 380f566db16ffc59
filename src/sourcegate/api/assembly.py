"""The assembler's request and reply."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, StringConstraints, model_validator
from pydantic_core import from_json

from .base import Model, Request
from .errors import Invalid
from .fields import Date, Level, Line, is_huge, numbers_in
from .reading import MAX_BUDGET, Asking, Conflict, Contextual, Evidence, Query, Read
from .summaries import Sentence

EVIDENCE_TOOL = "sourcegate_search"
MAX_TEXT = 1_000_000
MAX_REQUEST_BYTES = 4 * 2**20
MAX_ITEMS = 5000
MAX_TOOLS = 127
"""OpenAI takes 128, and the evidence tool is one."""
MAX_QUERIES = 16
MAX_DEPTH = 64

Matched = Literal["strong", "weak", "not_found"]
Target = Literal["openai", "anthropic", "yaml"]


def _says_something(text: str) -> str:
    if not text.strip():
        raise Invalid("it is empty. Write something, or leave it out")
    return text


def _depth(value: JsonValue) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _portable(value: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if _depth(value) > MAX_DEPTH:
        raise Invalid(f"it nests over {MAX_DEPTH} deep. Flatten it")
    if not any(is_huge(number) or not math.isfinite(number) for number in numbers_in(value)):
        return value
    raise Invalid("it holds a value that JSON can't carry, such as NaN or a huge number. Put that in quotes")


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda given: {key: given} if isinstance(given, str) else given)


def _unwrapped(given: Any) -> Any:
    """OpenAI nests a tool, and a call of one, under `function`."""
    if isinstance(given, dict) and isinstance(given.get("function"), dict):
        return {**{key: value for key, value in given.items() if key not in ("type", "function")}, **given["function"]}
    return given


def _renamed(given: Any, old: str, new: str) -> Any:
    if isinstance(given, dict) and old in given and new not in given:
        return {new if key == old else key: value for key, value in given.items()}
    return given


def _parsed(given: object) -> object:
    try:
        return from_json(given or "{}", allow_inf_nan=False) if isinstance(given, str) else given
    except ValueError:
        raise Invalid("it is not JSON. Pass an object, or its JSON text") from None


Text = Annotated[str, StringConstraints(max_length=MAX_TEXT)]
Handle = Annotated[str, StringConstraints(pattern=r"^[a-zA-Z0-9_-]{1,64}$")]
JsonObject = Annotated[dict[str, JsonValue], AfterValidator(_portable)]
Listed = BeforeValidator(lambda given: [given] if isinstance(given, str | dict) else [] if given is None else given)


class Labelled(Request):
    priority: int = Field(default=0, ge=-1_000_000, le=1_000_000, description="Within its part, higher is kept longer.")
    source: Line | None = None
    expires: Date | None = Field(default=None, description="Its last day, or the moment at which it ends.")
    sensitivity: Level | None = Field(default=None, description="Without one, it passes any ceiling.")


class Item(Labelled):
    text: Annotated[Text, AfterValidator(_says_something)]


class Tool(Labelled):
    name: Handle
    description: Text = ""
    parameters: JsonObject = Field({}, description="A JSON Schema of type object.")
    strict: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _either_host(cls, given: Any) -> Any:
        return _renamed(_unwrapped(given), "input_schema", "parameters")

    @model_validator(mode="after")
    def _takes_an_object(self) -> Self:
        if self.parameters.get("type", "object") != "object":
            raise Invalid("a tool's parameters must be of type object. Wrap them in one")
        return self


class Call(Request):
    id: Handle
    name: Handle
    arguments: Annotated[JsonObject, BeforeValidator(_parsed)] = {}

    @model_validator(mode="before")
    @classmethod
    def _either_host(cls, given: Any) -> Any:
        return _renamed(_unwrapped(given), "input", "arguments")


class Turn(Labelled):
    role: Literal["user", "assistant", "tool"] = "user"
    text: Annotated[Text, BeforeValidator(lambda given: "" if given is None else given)] = ""
    tool_calls: Annotated[list[Call], Field(max_length=128), Listed] = []
    tool_call_id: Handle | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_a_message(cls, given: Any) -> Any:
        return _renamed(given, "content", "text")

    @model_validator(mode="after")
    def _suits_its_role(self) -> Self:
        if self.tool_calls and self.role != "assistant":
            raise Invalid("only the assistant calls tools. Set its role to assistant")
        if (self.tool_call_id is not None) != (self.role == "tool"):
            raise Invalid("a tool's result takes both the role tool and a tool_call_id. Give both or neither")
        if self.role != "tool" and not self.tool_calls:
            _says_something(self.text)
        return self


Share = Annotated[int, Field(ge=0, le=1000)]
Items = Annotated[list[Annotated[Item, _short_for("text")]], Field(max_length=MAX_ITEMS), Listed]


class Question(Asking):
    follows: Query | None = Field(None, description="Earlier questions that it may lean on. Both ways are searched.")

    def readings(self) -> list[Asking]:
        together = [self.model_copy(update={"query": f"{self.follows} {self.query}"})] if self.follows else []
        return [*together, self]


class Shares(Request):
    """Weights, by which the parts divide what the instructions, tools and task leave."""

    state: Share = 15
    evidence: Share = 50
    turns: Share = 25
    memory: Share = 10


class Assemble(Read):
    instructions: Items = []
    tools: Annotated[list[Tool], Field(max_length=MAX_TOOLS), Listed] = []
    task: Annotated[Item, _short_for("text")]
    state: Items = Field([], description="What the application has verified.")
    memory: Items = []
    turns: Annotated[list[Annotated[Turn, _short_for("text")]], Field(max_length=MAX_ITEMS), Listed] = Field(
        [], description="Oldest first."
    )
    queries: Annotated[list[Annotated[Question, _short_for("query")]], Field(max_length=MAX_QUERIES), Listed] = []
    window: int = Field(ge=1, le=MAX_BUDGET, description="The model's context window, in tokens.")
    reserve: int = Field(0, ge=0, le=MAX_BUDGET, description="Tokens kept free for the output.")
    shares: Shares = Field(default_factory=Shares)
    ceiling: Level | None = Field(None, description="It can lower the credential's ceiling, and never raises it.")
    format: Target = "openai"
    evidence_in: Literal["tool", "user"] | None = Field(
        None, description="As a tool's results, which is OpenAI's default, or in the user's turn, which is Anthropic's."
    )
    summarize: bool = Field(False, description="Summarise the evidence and the turns that don't fit.")

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.reserve >= self.window:
            raise Invalid(f"a reserve of {self.reserve} leaves nothing of a window of {self.window}. Lower it")
        names = {EVIDENCE_TOOL}
        for tool in self.tools:
            if tool.name in names:
                raise Invalid(f'the tool name "{tool.name}" is taken. Rename it')
            names.add(tool.name)
        _check_calls(self.turns)
        if len(self.model_dump_json(exclude_unset=True).encode()) > MAX_REQUEST_BYTES:
            raise Invalid(f"the request is over the limit of {MAX_REQUEST_BYTES // 2**20} MB. Send fewer turns")
        return self

    @property
    def searches(self) -> list[Asking]:
        return [asking for question in self.queries for asking in question.readings()]

    @property
    def query(self) -> str | None:
        """For the log's erasable field."""
        return "\n".join(asking.query for asking in self.queries) or None

    def logged(self) -> dict[str, Any]:
        """What the log may keep for good: none of the caller's text."""
        kept = self.model_dump(
            include={"trace_id", "window", "reserve", "shares", "ceiling", "format", "evidence_in", "summarize"},
            exclude_none=True,
        )
        return {
            **kept,
            "queries": [one.model_dump(exclude={"query", "follows"}, exclude_none=True) for one in self.queries],
        }


def _check_calls(turns: list[Turn]) -> None:
    """Both APIs refuse a call whose result doesn't follow at once, and a result without its call."""
    seen: set[str] = set()
    waiting: set[str] = set()
    for at, turn in enumerate(turns, 1):
        if turn.tool_call_id is not None:
            if turn.tool_call_id not in waiting:
                raise Invalid(f'turns.{at} answers "{turn.tool_call_id}", which is not an open call. Remove it')
            waiting.remove(turn.tool_call_id)
        elif waiting:
            break
        for call in turn.tool_calls:
            if call.id in seen:
                raise Invalid(f'turns.{at} repeats the call id "{call.id}". Give each call its own')
            seen.add(call.id)
            waiting.add(call.id)
    if waiting:
        raise Invalid(f'the tool call "{min(waiting)}" has no result. Put one right after it')


class Omission(Model):
    part: Literal["instructions", "tools", "state", "evidence", "turns", "memory"]
    id: str = Field(description="A place in the request, such as memory.1 for the first, or a passage's citation.")
    reason: Literal["budget", "duplicate", "expired", "ceiling", "paired", "superseded", "not_yet_in_force"]
    size: int = Field(description="In code points.")


class Assembly(Contextual):
    context: str = Field(description="The decision packet, or the JSON of `system`, `tools` and `messages`.")
    format: Target
    system: str | None = Field(default=None, description="For Anthropic.")
    tools: list[dict[str, Any]] | None = None
    messages: list[dict[str, Any]] | None = None
    budget: int = Field(description="The window less the reserve.")
    usage: dict[str, int] = Field(description="Tokens by part. `fixed` is the instructions, tools, task and framing.")
    prefix_sha256: str = Field(description="The same for as long as the instructions, tools and format are.")
    evidence: list[Evidence]
    conflicts: list[Conflict]
    omitted: list[Omission]
    matches: list[Matched] = Field(default=[], description="One for each query.")
    narrowed: bool = Field(default=False, description="`ceiling` keeps out some text that the caller may read.")
    summary: list[Sentence] = Field(default=[], description="With `summarize`: what stands for some of `omitted`.")
