"""Running a tool on arguments as hosts and models really send them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic_core import from_json

from sourcegate.api.errors import Invalid
from sourcegate.api.fields import key_name, validate
from sourcegate.doors.tools.table import FIELDS, Tool
from sourcegate.gateway.operations import OPERATIONS, perform
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity
from sourcegate.prompt.inert import quoted

MOST_NAMED, LONGEST_NAME = 10, 40


class Called(NamedTuple):
    reply: Any
    ignored: list[str]
    """The names of arguments that the tool doesn't have."""

    @property
    def note(self) -> str:
        """For the model, which may have meant something by them."""
        return f"Unknown arguments were ignored: {', '.join(map(quoted, self.ignored))}.\n" if self.ignored else ""


def call(store: Store, identity: Identity, tool: Tool, arguments: Mapping[str, object]) -> Called:
    request = OPERATIONS[tool.operation].request
    given: dict[str, object] = {}
    ignored = []
    for typed, value in arguments.items():
        name = FIELDS.get(plain := key_name(typed[:LONGEST_NAME]), plain)
        if name not in request.model_fields:
            ignored.append(typed[:LONGEST_NAME].encode(errors="replace").decode())
        elif request.model_fields[name].is_required() or not _is_blank(value):
            given[name] = value
    if "filter" in given:
        given["filter"] = _filter(given["filter"])
    reply = perform(store, identity, tool.operation, validate(request, {**tool.defaults, **given}))
    return Called(reply, ignored[:MOST_NAMED])


def _is_blank(value: object) -> bool:
    return (value.strip() if isinstance(value, str) else value) in (None, "", "null", [], [""], {})


def parsed(value: object) -> object:
    """Some hosts send an object or a list as its JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, TypeError):
            return from_json(value, allow_inf_nan=False)
    return value


def _filter(given: object) -> object:
    """A key that it doesn't have stays an error: without it, the search would be wider than was meant."""
    if not isinstance(given := parsed(given), dict):
        raise Invalid('filter: it is not an object. Send one such as {"path": ["handbook"]}.')
    stated = {key: own for key, value in given.items() if not _is_blank(own := parsed(value))}
    if isinstance(pairs := stated.get("metadata"), str | list):
        stated["metadata"] = _metadata([pairs] if isinstance(pairs, str) else pairs)
    return stated or None


def _metadata(pairs: list[object]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for pair in pairs:
        if not isinstance(pair, str) or "=" not in pair:
            raise Invalid("filter.metadata: an item is not KEY=VALUE. Write one such as team=legal.")
        key, _, value = pair.partition("=")
        found.setdefault(key.strip(), []).append(value.strip())
    return found
