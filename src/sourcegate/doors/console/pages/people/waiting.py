"""Answers that are quick in most stores and slow in some, and that must be today's when they are shown."""

import time
from collections.abc import Hashable, Mapping

from sourcegate.doors.console.tasks import Task
from sourcegate.doors.console.visit import Visit

AWAITED_SECONDS = 15
_awaited: dict[Hashable, float] = {}
"""When a session was last told to come back for a task."""


def about(fields: Mapping[str, object]) -> str:
    return repr(sorted(fields.items()))


def fresh(visit: Visit, operation: str, /, **fields: object) -> Task:
    """The one that this session is waiting for, or else a new one. Its refusal is raised here."""
    subject = about(fields)
    since = _awaited.pop((visit.session.token, operation, subject), None)
    is_awaited = since is not None and time.monotonic() - since < AWAITED_SECONDS
    task = (is_awaited and visit.task(operation, subject)) or visit.start(operation, subject, **fields)
    if task.running:
        come_back_for(visit, operation, **fields)
    elif task.error:
        raise task.error
    return task


def come_back_for(visit: Visit, operation: str, /, **fields: object) -> None:
    now = time.monotonic()
    for key, since in list(_awaited.items()):
        if now - since >= AWAITED_SECONDS:
            _awaited.pop(key, None)
    _awaited[visit.session.token, operation, about(fields)] = now
