"""Failures that a user can act on. Each message names the thing, the cause and the next step."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Literal

Code = Literal[
    "invalid",
    "unauthenticated",
    "forbidden",
    "not_found",
    "wrong_method",
    "tampered",
    "too_slow",
    "too_large",
    "too_many",
    "unavailable",
    "internal",
]
"""What a program may rely on. A message's wording can change."""
Finding = Literal["altered", "rollback", "fork"]


class SourcegateError(Exception):
    """Shown as one line by the CLI and MCP, and as a response with `status` over HTTP."""

    status = 500
    code: ClassVar[Code] = "internal"
    retry_after = 0.0
    """How many seconds the service that refused asked us to wait."""

    def body(self) -> dict[str, Any]:
        """Of its HTTP response. A message may quote input that is not valid Unicode."""
        return {"detail": str(self).encode(errors="replace").decode(), "code": self.code}


class Invalid(SourcegateError, ValueError):
    """The input is wrong. It is a ValueError so that Pydantic validators can raise it too."""

    status = 422
    code = "invalid"


class Unauthenticated(SourcegateError):
    status = 401
    code = "unauthenticated"


class Forbidden(SourcegateError):
    status = 403
    code = "forbidden"


class NotFound(SourcegateError):
    """Missing or hidden: a caller can't tell which."""

    status = 404
    code = "not_found"


class WrongMethod(SourcegateError):
    status = 405
    code = "wrong_method"


class Tampered(SourcegateError):
    """Verification failed. The message says where."""

    status = 409
    code = "tampered"
    finding: Finding = "altered"
    entry: int | None = None
    """The first that is at fault, if it is still there to be looked at."""

    def body(self) -> dict[str, Any]:
        return {**super().body(), "finding": self.finding, "entry": self.entry}


class TooSlow(SourcegateError):
    status = 408
    code = "too_slow"


class TooLarge(SourcegateError):
    status = 413
    code = "too_large"


class TooMany(SourcegateError):
    status = 429
    code = "too_many"


class Unavailable(SourcegateError):
    status = 503
    code = "unavailable"


def error_of(status: int, code: str | None = None) -> type[SourcegateError] | None:
    """The class that an HTTP response stands for. None for an internal failure, or one that has no class."""
    kinds = (kind for kind in SourcegateError.__subclasses__() if kind.code != SourcegateError.code)
    return next((kind for kind in kinds if (kind.code == code if code else kind.status == status)), None)


def tampered(what: str, entry: int | None = None, finding: Finding = "altered") -> Tampered:
    error = Tampered(f"Verification failed: {what}. Keep everything as it is, and compare it with a trusted copy.")
    error.entry, error.finding = entry, finding
    return error


def describe(problems: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's list of problems as one line."""
    lines = []
    for problem in list(problems)[:3]:
        where = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        if problem["type"] == "missing":
            lines.append(f"{where} is missing. Add it")
        elif problem["type"] == "extra_forbidden":
            lines.append(f"{where} is not a known key. Correct or remove it")
        else:
            lines.append(f"{where}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": "))
    return " ".join(map(sentence, lines))


def sentence(message: object) -> str:
    text = str(message)
    return text if text.endswith((".", "?")) else f"{text}."
