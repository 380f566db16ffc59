"""A search's `filter`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from .base import NoNul, Request
from .errors import Invalid
from .fields import as_list, is_huge

Text = Annotated[str, NoNul]
Scalar = Text | int | float | bool


def _operand(given: object) -> object:
    if isinstance(given, dict):
        if len(given) != 1 or not given.keys() <= {"eq", "in"}:
            raise Invalid(f"{', '.join(map(repr, given)) or 'nothing'} is not an operator. Use eq or in")
        (given,) = given.values()
    values = [given] if isinstance(given, int | float) else as_list(given)
    if isinstance(values, list) and any(map(is_huge, values)):
        raise Invalid("a number is over 64 bits long. Put it in quotes")
    return values


Names = Annotated[list[Text], Field(min_length=1, max_length=1000), BeforeValidator(_operand)]
Values = Annotated[list[Scalar], Field(min_length=1, max_length=1000), BeforeValidator(_operand)]


class Filter(Request):
    """Every part must hold. Each takes a value, a list of which any will do, `{"eq": ...}` or `{"in": [...]}`."""

    source: Names | None = None
    path: Names | None = Field(None, description="A document's id, or a folder.")
    metadata: dict[Text, Values] = Field({}, max_length=100)

    @model_validator(mode="before")
    @classmethod
    def _dotted(cls, given: Any) -> Any:
        """`metadata.team` is short for `metadata: {team: ...}`."""
        if not isinstance(given, dict) or not isinstance(given.get("metadata", {}), dict):
            return given
        dotted = {key.removeprefix("metadata."): value for key, value in given.items() if key.startswith("metadata.")}
        rest = {key: value for key, value in given.items() if not key.startswith("metadata.")}
        return {**rest, "metadata": {**given.get("metadata", {}), **dotted}}
