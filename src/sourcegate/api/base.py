"""What all requests and replies have in common."""

import re
import unicodedata
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, field_validator

from .errors import Invalid
from .principals import bare, name

_SURROGATE = re.compile("[\ud800-\udfff]")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise Invalid("it holds a NUL character. Remove it")
    return text


NoNul = AfterValidator(_without_nul)
"""For what is looked up in the catalog: PostgreSQL can't compare text that holds one."""

User = Annotated[str, AfterValidator(partial(bare, "user"))]
Group = Annotated[str, AfterValidator(partial(bare, "group"))]
Name = Annotated[str, AfterValidator(name)]
Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000), NoNul]


class Model(BaseModel):
    # Built on first use, so that a command pays only for the models that it needs.
    model_config = ConfigDict(defer_build=True)


class Request(Model):
    model_config = ConfigDict(extra="forbid")

    @field_validator("*", mode="before")
    @classmethod
    def _encodable(cls, given: object) -> object:
        """JSON can spell half of a surrogate pair, which UTF-8 can't."""
        pending = [given]
        while pending:
            value = pending.pop()
            if isinstance(value, dict):
                pending += (*value, *value.values())
            elif isinstance(value, list):
                pending += value
            elif isinstance(value, str) and not value.isascii() and _SURROGATE.search(value):
                raise Invalid("it holds half of a surrogate pair, which is not unicode. Send whole characters")
        return given


class Receipted(Model):
    receipt: str = Field(default="", description="Names the log entry that records this reply.")


def place_name(typed: str) -> str:
    """A document or folder as someone typed it, in the spelling that the catalog compares."""
    return unicodedata.normalize("NFC", typed).rstrip("/")


Place = Annotated[Id, AfterValidator(place_name)]
