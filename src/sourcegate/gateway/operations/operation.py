"""A row of the table of operations."""

from typing import Any, NamedTuple

from pydantic import BaseModel


class Operation(NamedTuple):
    name: str
    """That of its method on the Reader, the Admin, the Auditor or the Owner."""
    role: str
    route: str
    """Empty for one that runs only in the caller's own process."""
    request: type[BaseModel]
    reply: type[BaseModel]
    summary: str
    uses_index: bool = False


def table(role: str, *rows: tuple[Any, ...]) -> dict[str, Operation]:
    return {name: Operation(name, role, *rest) for name, *rest in rows}
