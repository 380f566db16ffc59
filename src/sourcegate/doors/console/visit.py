"""One request to the console: who makes it, what they typed, and their way to the operations."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from starlette.datastructures import UploadFile

from sourcegate.api.principals import bare
from sourcegate.doors.console.forms import NO_FIELD, BadFields, Form, blame, request_of
from sourcegate.doors.console.tasks import Task, Tasks
from sourcegate.gateway.credentials import doubts_about, viewing_as
from sourcegate.gateway.operations import OPERATIONS, perform
from sourcegate.gateway.sessions import Session
from sourcegate.identity.identity import Identity


@dataclass
class Visit:
    session: Session
    tasks: Tasks
    query: Form
    posted: Form = field(default_factory=lambda: Form(""))
    files: Mapping[str, UploadFile] = field(default_factory=dict)

    @property
    def asked(self) -> Mapping[str, str]:
        """The parameters of the page's address."""
        return self.query.values

    @property
    def typed(self) -> Mapping[str, str]:
        """The fields of the form that was posted."""
        return self.posted.values

    def form(self, name: str, **initial: str) -> Form:
        """As it was posted, if it was refused."""
        return self.posted if self.posted.name == name else Form(name, initial)

    @property
    def viewer(self) -> Identity | None:
        """The identity that may view as other users."""
        return next((identity for identity in self.session.roles.values() if identity.view_as), None)

    @property
    def name(self) -> str:
        """Who reads, unless a page names someone else."""
        return (self.session.roles.get("reader") or self.viewer or self._any).user or ""

    def can(self, role: str) -> bool:
        return role in self.session.roles or (role == "reader" and self.viewer is not None)

    def ask(self, operation: str, reading_as: str | None = None, /, **fields: object) -> Any:
        """Runs an operation in its role. A field that a form left empty takes its default."""
        return self._prepared(operation, reading_as, fields)()

    def start(self, operation: str, about: str = "", /, **fields: object) -> Task:
        """Runs a long operation beside the requests. `task` finds it again, by its name and what it is `about`."""
        return self.tasks.start(self._task_key(operation, about), self._prepared(operation, None, fields))

    def task(self, operation: str, about: str = "") -> Task | None:
        """The latest that this credential started."""
        return self.tasks.latest(self._task_key(operation, about))

    @contextmanager
    def checking(self, otherwise: str = NO_FIELD, /, **renamed: str) -> Iterator[None]:
        """As `blame`, for the fields of the page's address. A refusal ends the block, and the page is still shown."""
        try:
            with blame(otherwise, **renamed):
                yield
        except BadFields as bad:
            self.query.errors |= bad.errors

    def doubts(self, user: str | None) -> list[str]:
        """What to say of a name that was typed to view as."""
        if not user or self.viewer is None or (user := bare("user", user)) == self.name:
            return []
        return doubts_about(self.session.store, self.viewer, user)

    def _prepared(self, operation: str, reading_as: str | None, fields: Mapping[str, object]) -> "partial[Any]":
        request, role = request_of(OPERATIONS[operation].request, fields), OPERATIONS[operation].role
        # Without the role another identity is sent, so that `perform` refuses and logs as it does at every door.
        identity = self.session.roles.get(role, self._any)
        if role == "reader" and (reading_as or self.can(role)):
            identity = self._reading_as(reading_as, getattr(request, "query", None))
        return partial(perform, self.session.store, identity, operation, request)

    def _task_key(self, operation: str, about: str) -> object:
        return self.session.roles.get(OPERATIONS[operation].role, self._any), operation, about

    @property
    def _any(self) -> Identity:
        return next(iter(self.session.roles.values()))

    def _reading_as(self, typed: str | None, query: str | None) -> Identity:
        own = self.session.roles.get("reader")
        if own and typed in (None, "", own.user):
            return own
        with blame("as"):
            user = bare("user", typed or self.name)
        if own and own.user == user:
            return own
        return viewing_as(self.session.store, self.viewer or own or self._any, user, query)
