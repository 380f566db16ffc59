"""What the parts of the Reader share: a caller's scope, and recording each reply."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import TYPE_CHECKING, Self, TypeVar

from sourcegate.api import reading as models
from sourcegate.api.assembly import Assemble
from sourcegate.api.base import Request
from sourcegate.api.errors import NotFound
from sourcegate.api.fields import LEVELS, Sensitivity
from sourcegate.api.reading import Evidence
from sourcegate.catalog import dates
from sourcegate.catalog.database import Catalog, Connection
from sourcegate.catalog.encoding import sha256
from sourcegate.gateway.running.journal import Journal
from sourcegate.gateway.running.models import Models
from sourcegate.gateway.running.searchindex import SearchIndex
from sourcegate.identity.identity import Identity
from sourcegate.identity.scope import Scope, Scopes
from sourcegate.prompt import render
from sourcegate.prompt.frames import frame

if TYPE_CHECKING:
    from sourcegate.generation.llm import Llm

SERVED = ("citation", "version_id", "document", "version", "valid_from", "start", "end", "sha256")
FRAMED = ("search", "fetch", "read", "history", "diff")
Reply = TypeVar("Reply", bound=models.Contextual)


@dataclass(frozen=True)
class Part:
    _identity: Identity
    _catalog: Catalog
    _journal: Journal
    _scopes: Scopes
    _models: Models
    _index: SearchIndex
    _public_url: str
    _llm: Callable[[], "Llm | None"]

    @property
    def _zone(self) -> tzinfo:
        return self._catalog.zone

    def _under(self, ceiling: Sensitivity | None) -> tuple[Self, Sensitivity]:
        """With that ceiling, unless its own is lower."""
        lower = min(self._identity.ceiling or LEVELS[-1], ceiling or LEVELS[-1], key=LEVELS.index)
        return replace(self, _identity=self._identity._replace(ceiling=lower)), lower

    @contextmanager
    def _reading(self, action: str, request: Request) -> Iterator[tuple[Connection, Scope, int]]:
        """A snapshot, with the caller's scope in it. What isn't found, whether hidden or absent, is logged alike."""
        try:
            with self._catalog.read() as db:
                now = dates.now()
                yield db, self._scopes.of(db, self._identity, now), now
        except NotFound:
            self._log(action, request, "not_found", {})
            raise

    def _recorded(
        self,
        action: str,
        request: models.Read,
        scope: Scope,
        reply: Reply,
        outcome: str,
        evidence: Sequence[Evidence],
        **more: object,
    ) -> Reply:
        for one in (*evidence, reply):
            if isinstance(one, Evidence):
                one.url = one.url or f"{self._public_url}/cite/{one.citation}"
        served = [
            {name: getattr(one, name) for name in SERVED}
            | {"chunk": one.chunks[0], "header": one.header and (one.header.start, one.header.end)}
            | ({"further": one.chunks[1:]} if one.chunks[1:] else {})
            for one in evidence
        ]
        detail = {"access_revision": scope.revision, "credential": self._identity.limits(), **more}
        sections = reply.sections if isinstance(reply, models.Diff) else []
        # Other replies hold words that aren't evidence (titles, or the caller's own), and those can't be erased.
        if action in FRAMED and getattr(request, "format", None) != "manifest" and render.OUTLINE not in reply.context:
            detail["frame"] = frame(reply.context, evidence, [(one.title, one.headings) for one in sections])
        sent: dict[str, object] = {"served": served, "context_sha256": sha256(reply.context)}
        # A list or a manifest hands out titles, though no text.
        if titled := getattr(reply, "documents", None) or getattr(reply, "references", None):
            sent["listed"] = list(dict.fromkeys(one.document for one in titled))
        # So do a diff's counts, and headings too. A replay reads those from a chunk under each.
        if isinstance(reply, models.Diff) and sections:
            sent["listed"] = [reply.document]
            detail["sections"] = [(one.chunk, len(one.headings)) for one in sections]
        reply.receipt = self._log(action, request, outcome, detail, **sent)
        return reply

    def _log(self, action: str, request: Request, outcome: str, detail: dict[str, object], **sent: object) -> str:
        if isinstance(request, Assemble):
            asked = request.logged()
        else:
            erasable = {"query", "answer", *["section"] * isinstance(request, models.InDocument)}
            asked = request.model_dump(exclude=erasable, exclude_none=True)
        reply = {"request": asked, "served": [], **sent}
        # A heading that was asked for is a document's words, so it goes where it can be erased.
        query = request.section if isinstance(request, models.InDocument) else getattr(request, "query", None)
        return self._journal.record(self._identity, action, detail, outcome, query, reply=reply)
