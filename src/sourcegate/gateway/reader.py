"""The Reader: everything that hands text to a caller. Each reply is in the log before it is returned."""

from collections.abc import Iterable
from typing import TypeVar

from sourcegate.catalog import dates
from sourcegate.catalog.database import Record
from sourcegate.catalog.documents import place_name, places_of
from sourcegate.catalog.encoding import sha256
from sourcegate.catalog.tables import chunks, versions
from sourcegate.catalog.timeline import current, in_force
from sourcegate.errors import Invalid, NotFound
from sourcegate.gateway.context import render
from sourcegate.gateway.context.tokens import count
from sourcegate.gateway.identity import Identity
from sourcegate.gateway.models.reading import (
    Contextual,
    Evidence,
    Fetch,
    ListDocuments,
    Listed,
    Listing,
    Packet,
    Passage,
    Read,
    Search,
)
from sourcegate.gateway.scope import Scope
from sourcegate.gateway.search import passages
from sourcegate.gateway.search.pack import pack
from sourcegate.gateway.search.shortlist import Question, shortlist
from sourcegate.gateway.store import Store
from sourcegate.retrieval.fusion import SCALES, Scale
from sourcegate.retrieval.terms import Keywords, query_weights

Reply = TypeVar("Reply", bound=Contextual)


class Reader:
    def __init__(self, store: Store, identity: Identity) -> None:
        self._store, self._identity = store, identity
        self._zone = store.catalog.zone

    def search(self, request: Search) -> Packet:
        query = request.query
        asked = self._store.encoder.query(query).tolist(), query_weights(query), Keywords(query)
        with self._store.searching() as (db, index):
            now = dates.now()
            moment = dates.moment_of(request.as_of, self._zone, now)
            scope = self._store.scopes.of(db, self._identity, now)
            scale = SCALES.get(self._store.catalog.model, Scale())
            question = Question(*asked, scale, moment, request.version, request.as_of is not None)
            best = shortlist(db, index, scope, question, request.limit)
        rows = [chunk for chunk, _ in best]
        found = [passages.evidence(chunk, score, self._zone, moment, now) for chunk, score in best]
        packed = pack(found, request.budget)
        packet = Packet(
            status="found" if packed.evidence else "over_budget" if found else "not_found",
            as_of=dates.show(moment, self._zone),
            **packed._asdict(),
        )
        return self._recorded("search", request, scope, packet, packet.status, _served(rows, packed.evidence))

    def fetch(self, request: Fetch) -> Passage:
        now = dates.now()
        with self._store.catalog.read() as db:
            scope = self._store.scopes.of(db, self._identity, now)
            holders = passages.find(db, scope, chunks.c.citation == request.citation.strip("[]").lower())
            if holders:
                cited = current(holders, now)
                beside = passages.find(db, scope, chunks.c.version == cited.version) if request.around else [cited]
                at = [chunk.id for chunk in beside].index(cited.id)
                near = sorted(range(len(beside)), key=lambda position: abs(position - at))
                rows = passages.read(db, scope, [beside[n].id for n in near if abs(n - at) <= request.around])
        if not holders:
            raise self._missing("fetch", request, "No passage that this user may read has that citation. Search again.")
        found = [passages.evidence(row, 1.0, self._zone, now, now) for row in rows]
        kept = pack(found, request.budget).evidence
        if not kept or kept[0].start != found[0].start:
            raise Invalid(
                f"That passage takes {count(render.passages(found[:1], len(found)))} tokens. Raise the budget."
            )
        context = render.passages(sorted(kept, key=lambda evidence: evidence.start), len(found) - len(kept))
        passage = Passage(
            **vars(kept[0]),
            before=[evidence for evidence in reversed(kept) if evidence.start < kept[0].start],
            after=[evidence for evidence in kept if evidence.start > kept[0].start],
            context=context,
            tokens=count(context),
        )
        return self._recorded("fetch", request, scope, passage, "found", _served(rows, kept))

    def list_documents(self, request: ListDocuments) -> Listing:
        now = dates.now()
        listed: list[Listed] = []
        following = None
        with self._store.catalog.read() as db:
            scope = self._store.scopes.of(db, self._identity, now)
            for document, editions in passages.readable_versions(
                db, scope, versions.c.document > (request.after or "")
            ):
                shown = current(editions, now)
                if request.path and place_name(request.path) not in places_of(shown):
                    continue
                if len(listed) == request.limit:
                    following = listed[-1].document
                    break
                listed.append(
                    Listed(
                        document=document,
                        title=shown.caption,
                        source=shown.source,
                        version=shown.label,
                        valid_from=shown.valid_from,
                        in_force=in_force(shown.starts, shown.ends, now),
                        versions=len(editions),
                    )
                )
        context = render.listing(listed, following)
        listing = Listing(documents=listed, next=following, context=context, tokens=count(context))
        return self._recorded("list", request, scope, listing, "done", [])

    def _recorded(
        self, action: str, request: Read, scope: Scope, reply: Reply, outcome: str, served: list[dict[str, object]]
    ) -> Reply:
        detail = {
            "request": request.model_dump(exclude={"query"}, exclude_none=True),
            "access_revision": scope.revision,
            "served": served,
            "context_sha256": sha256(reply.context),
        }
        reply.receipt = self._store.record(self._identity, action, detail, outcome, getattr(request, "query", None))
        return reply

    def _missing(self, action: str, request: Read, message: str) -> NotFound:
        """The same for what is hidden as for what never was."""
        self._store.record(self._identity, action, {"request": request.model_dump(exclude_none=True)}, "not_found")
        return NotFound(message)


def _served(rows: Iterable[Record], evidence: Iterable[Evidence]) -> list[dict[str, object]]:
    by_citation = {row.citation: row for row in rows}
    return [
        {
            "version_id": by_citation[one.citation].version,
            **one.model_dump(include={"citation", "document", "version", "start", "end", "sha256"}),
        }
        for one in evidence
    ]
