"""The fields of a document, which a record, a rule and front matter all spell alike."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import to_json

from .dates import read_date
from .errors import Invalid, describe
from .principals import denied, fold, principal, split_typed, without_remark

Sensitivity = Literal["public", "internal", "confidential", "restricted"]
LEVELS: tuple[Sensitivity, ...] = get_args(Sensitivity)

ACCESS_FIELDS = ("allow", "deny", "sensitivity")
MAX_TEXT = 20_000_000
MAX_METADATA_BYTES = 65_536
_NEVER_NULL = ("authority", "sensitivity", "draft", "coexist")

Model = TypeVar("Model", bound=BaseModel)


def _as_text(value: object) -> object:
    if isinstance(value, float):
        raise Invalid(f"{value} is a number, which can't tell 1.1 from 1.10. Put it in quotes")
    return str(value) if type(value) is int else value


def _blank_is_none(value: object) -> object:
    return None if isinstance(value, str) and not value.strip() else value


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else [] if value is None else value


def _split(value: object) -> object:
    listed = as_list(value)
    if not isinstance(listed, list) or not all(isinstance(item, str) for item in listed):
        return listed
    return [part for item in listed for part in split_typed(item, is_item=isinstance(value, list))]


def numbers_in(value: object) -> Iterator[int | float]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from numbers_in(inner)
    elif isinstance(value, int | float):
        yield value


def is_huge(number: object) -> bool:
    """Too long for the catalog's JSON."""
    return isinstance(number, int) and not -(2**63) <= number < 2**64


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://\S+", url, re.IGNORECASE):
        raise Invalid(f'"{url}" is not a web address. Start it with https://')
    return url


Line = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000), BeforeValidator(_as_text)
]
Date = Annotated[str, AfterValidator(read_date), BeforeValidator(_as_text)]
Principal = Annotated[str, AfterValidator(principal)]
Principals = Annotated[list[Principal], BeforeValidator(as_list)]
"""As a program sends them: one item is one principal."""
TypedPrincipals = Annotated[list[Principal], BeforeValidator(_split)]
"""As a person types them, in YAML, a mark or a flag: `user:ann, group:hr` is two."""
Level = Annotated[Sensitivity, BeforeValidator(lambda value: fold(value) if isinstance(value, str) else value)]
Blank = BeforeValidator(_blank_is_none)


def key_name(typed: str) -> str:
    """`Valid From`, `valid-from` and `validFrom` are `valid_from`."""
    return re.sub(r"[-\s]+", "_", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", typed)))


class Strict(BaseModel):
    """Keys may be typed in any case, and an unknown or repeated one is an error."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise Invalid("expected keys with values, such as `allow: [group:staff]`")
        if given.keys() <= cls.model_fields.keys():
            return given
        named = {}
        for typed, value in given.items():
            key = key_name(typed)
            if key not in cls.model_fields:
                close = get_close_matches(key, cls.model_fields, n=1)
                step = f"Did you mean {close[0]}?" if close else f"Use {', '.join(cls.model_fields)}"
                raise Invalid(f'"{typed}" is not a known key. {step}')
            if key in named:
                raise Invalid(f'the key "{key}" is given twice. Keep one')
            named[key] = value
        return named


class Fields(Strict):
    """As people type them, in a rule or in front matter."""

    id: Line | None = None
    title: Annotated[Line | None, Blank] = None
    version: Annotated[Line | None, Blank] = None
    valid_from: Annotated[Date | None, Blank] = None
    valid_to: Annotated[Date | None, Blank] = None
    allow: TypedPrincipals = []
    deny: Annotated[
        list[Annotated[str, AfterValidator(without_remark), AfterValidator(denied)]], BeforeValidator(_split)
    ] = []
    supersedes: Annotated[list[Line], BeforeValidator(as_list)] = []
    authority: int = Field(0, ge=-1_000_000, le=1_000_000)
    sensitivity: Level = "internal"
    draft: bool = False
    coexist: bool = False
    url: Annotated[Annotated[Line, AfterValidator(_web_address)] | None, Blank] = None
    metadata: Annotated[dict[str, JsonValue], BeforeValidator(lambda value: {} if value is None else value)] = {}

    @field_validator("allow", mode="before")
    @classmethod
    def _stated(cls, value: object) -> object:
        if value is None:
            raise Invalid("it is left blank. Name who may read, or write [] for nobody")
        return value

    @model_validator(mode="before")
    @classmethod
    def _null_is_unstated(cls, given: Any) -> Any:
        """Exports write null for an empty column."""
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None or key not in _NEVER_NULL}
        return given

    @field_validator("metadata")
    @classmethod
    def _storable(cls, value: dict[str, JsonValue]) -> dict[str, JsonValue]:
        try:
            size = len(to_json(value))
        except ValueError as error:
            raise Invalid(f"it can't be stored as JSON ({error}). Put that value in quotes") from None
        if any(map(is_huge, numbers_in(value))):
            raise Invalid("it can't be stored as JSON (a number is over 64 bits long). Put that value in quotes")
        if size > MAX_METADATA_BYTES:
            raise Invalid(f"it is over the limit of {MAX_METADATA_BYTES:,} bytes. Shorten it")
        return value

    def stated(self) -> dict[str, Any]:
        """Only the fields that were written."""
        return {name: getattr(self, name) for name in self.model_fields_set}


class Record(Fields):
    """A document given as data. `allow` may be left to the rules of its source."""

    id: Line
    allow: Principals = []
    deny: Annotated[list[Annotated[str, AfterValidator(denied)]], BeforeValidator(as_list)] = []
    text: str = Field(max_length=MAX_TEXT)


def validate(model: type[Model], given: object) -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise Invalid(describe(error.errors())) from None
