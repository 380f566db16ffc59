"""What was typed into a form, and what is wrong with it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydantic import BaseModel, ValidationError

from sourcegate.api.errors import Invalid, NotFound, TooLarge, describe, sentence

NO_FIELD = ""


@dataclass
class Form:
    name: str
    """That of its action. The form that a page's address fills is called `query`."""
    values: Mapping[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    """By field."""


class BadFields(Invalid):
    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__(" ".join(errors.values()))
        self.errors = errors


def request_of(model: type[BaseModel], fields: Mapping[str, object]) -> BaseModel:
    """A field that was left empty takes its default."""
    try:
        return model.model_validate({name: value for name, value in fields.items() if value not in (None, "")})
    except ValidationError as error:
        errors = {}
        for problem in reversed(error.errors()):
            said = "Fill this in." if problem["type"] == "missing" else describe([{**problem, "loc": ()}])
            errors[str(problem["loc"][0]) if problem["loc"] else NO_FIELD] = said
        raise BadFields(errors) from None


@contextmanager
def blame(otherwise: str = NO_FIELD, /, **renamed: str) -> Iterator[None]:
    """Puts a refusal down to a field of the form.

    `renamed` gives the form's names for the request's fields, where they differ. A refusal that names no field, such
    as "not found", goes to `otherwise`.
    """
    try:
        yield
    except BadFields as bad:
        raise BadFields({renamed.get(name, name) or otherwise: said for name, said in bad.errors.items()}) from None
    except (Invalid, NotFound, TooLarge) as error:
        raise BadFields({otherwise: sentence(error)}) from None
