"""Requests and responses, whether they are awaited or not."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import ValidationError
from pydantic_core import to_json, to_jsonable_python

from sourcegate_client.api.errors import Invalid, SourcegateError, Tampered, Unavailable, error_of

USER_HEADER = "Sourcegate-User"
FILES = "PUT /v1/files"
_NOT_SOURCEGATE = "Check the address, and any proxy on the way."


def headers(key: str, user: str | None, user_header: str) -> dict[str, str]:
    if not (key := key.strip()) or not (key.isascii() and key.isprintable()):
        raise Invalid("The key is empty, or holds a character that no key has. Copy it again.")
    if user is not None and not user.strip():
        raise Invalid("The user's name is empty. Name the user, or pass None.")
    return {"Authorization": f"Bearer {key}", **({user_header: quote(user)} if user else {})}


def request(route: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of httpx's `request`. A field that is None is left to the gateway's default."""
    method, _, path = route.strip().partition(" ")
    if not path.startswith("/"):
        raise Invalid(f'"{route}" is not a route. Give its method too, as in "GET /v1/status".')
    given = {name: value for name, value in fields.items() if value is not None}
    if route == FILES:
        file = given.pop("name"), given.pop("content")
        return {"method": method, "url": path, "files": {"file": file}, "data": {"fields": to_json(given).decode()}}
    return {
        "method": method,
        "url": path,
        "params" if method in ("GET", "DELETE") else "json": to_jsonable_python(given),
    }


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except httpx.TimeoutException as error:
        raise Unavailable("The gateway didn't answer in time, and may yet act. Raise `timeout`.") from error
    except httpx.HTTPError as error:
        raise Unavailable(f"The gateway can't be reached ({error}). {_NOT_SOURCEGATE}") from error
    except ValidationError as error:
        raise SourcegateError("The reply lacks what this client expects. Use one of the gateway's release.") from error


def reply(response: httpx.Response) -> Any:
    try:
        body = response.json()
    except ValueError:
        body = None
    if response.status_code == 200 and isinstance(body, dict):
        return body
    problem = body if isinstance(body, dict) and "code" in body else {}
    kind = Unavailable if response.status_code in (502, 504) else error_of(response.status_code, problem.get("code"))
    unknown = f"The answer, with the status {response.status_code}, is not the gateway's. {_NOT_SOURCEGATE}"
    error = (kind or SourcegateError)(problem.get("detail", unknown))
    with suppress(ValueError):
        error.retry_after = float(response.headers.get("Retry-After", 0))
    if isinstance(error, Tampered):
        error.finding, error.entry = problem.get("finding", error.finding), problem.get("entry")
    raise error
