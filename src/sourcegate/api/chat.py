"""The part of OpenAI's Chat Completions that a chat takes, and what its reply adds."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from .assembly import MAX_ITEMS, MAX_TEXT
from .base import Model, Receipted, Request

Status = Literal["answered", "not_found", "no_question"]


class Lenient(Request):
    """Clients send many fields that mean nothing here. `user` is one: the credential alone says who reads."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=False, defer_build=False)


class Part(Lenient):
    type: str
    text: str = Field("", max_length=MAX_TEXT)


def _parts(content: object) -> object:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


class Message(Lenient):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Annotated[list[Part], BeforeValidator(_parts)] = []

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content if part.text).strip()


class StreamOptions(Lenient):
    include_usage: bool | None = None


class Sampling(Lenient):
    """These are passed on to the model."""

    max_tokens: int | None = Field(None, ge=1, le=10**9)
    max_completion_tokens: int | None = Field(None, ge=1, le=10**9)
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    frequency_penalty: float | None = Field(None, ge=-2, le=2)
    presence_penalty: float | None = Field(None, ge=-2, le=2)
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)
    stop: str | list[str] | None = None


class Chat(Sampling):
    messages: list[Message] = Field(min_length=1, max_length=MAX_ITEMS)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None


class Source(Model):
    number: int = Field(description="As in the answer's links.")
    citation: str
    document: str
    title: str
    url: str
    supported: bool | None = Field(description="What `verify` says. Null if the answer doesn't rest on it.")
    missing: list[str] = Field(description="The quotes and numbers that it lacks.")


class Grounding(Receipted):
    status: Status = Field(description="Only the first is a model's.")
    sources: list[Source] = []
