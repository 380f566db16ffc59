"""The Auditor: questions to the log. Only `replay` gives a document's text, and only to one who may read it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from sourcegate.api import audit as models
from sourcegate.api.base import place_name
from sourcegate.api.errors import Forbidden
from sourcegate.api.proofs.merkle import HASH_SIZE
from sourcegate.api.reading import Search
from sourcegate.catalog import dates, documents, finding, log
from sourcegate.catalog.database import Catalog, Connection
from sourcegate.catalog.encoding import load
from sourcegate.catalog.rows import LogEntry
from sourcegate.gateway.running.journal import Journal
from sourcegate.gateway.running.models import Models
from sourcegate.identity.identity import Identity
from sourcegate.identity.people import People
from sourcegate.provenance import questions
from sourcegate.provenance.derived import viewer_of
from sourcegate.provenance.pasted import read_pasted
from sourcegate.provenance.verify import verify

if TYPE_CHECKING:
    from sourcegate.gateway.reader import Reader
    from sourcegate.identity.scope import Scopes

MOST_COUNTED = 10_000
STAGES = ("scope", "retrieve", "recheck", "rank", "rerank", "resolve", "pack")
"""In the order in which a search runs them. The log keeps its keys sorted."""


class Auditor:
    def __init__(
        self,
        identity: Identity,
        catalog: Catalog,
        journal: Journal,
        loaded: Models,
        scopes: Callable[[], "Scopes"],
        reader: Callable[[Identity], "Reader"],
    ) -> None:
        self._identity, self._tenant = identity, identity.tenant
        self._models = loaded
        self._catalog, self._journal, self._scopes, self._reader = catalog, journal, scopes, reader

    def entries(self, request: models.ListEntries) -> models.Entries:
        paging = request.model_dump(include={"limit", "before", "after"})
        with self._catalog.read() as db:
            rows = log.selected(db, self._tenant, **paging, **self._selection(db, request)._asdict())
            return models.Entries(entries=self._entries(db, rows))

    def totals(self, request: models.Selection) -> models.Totals:
        with self._catalog.read() as db:
            found, complete = log.counted(db, self._tenant, self._selection(db, request), MOST_COUNTED)
        kinds = [models.Total(action=kind[0], outcome=kind[1], entries=times) for kind, times in found.most_common()]
        return models.Totals(entries=found.total(), complete=complete, kinds=kinds)

    def unanswered(self, request: models.ListUnanswered) -> models.Unanswered:
        from sourcegate.gateway.audit.unanswered import unanswered

        return unanswered(self._catalog, self._models, self._tenant, request, *self._period(request))

    def find_ids(self, request: models.FindIds) -> models.FoundIds:
        parts, offset = place_name(request.part).split(), (request.page - 1) * request.limit
        with self._catalog.read() as db:
            total, rows = finding.with_parts(db, self._tenant, parts, offset, request.limit)
            former = documents.former(db, self._tenant, [row.id for row in rows])
        found = [
            models.FoundId(
                id=row.id,
                source=row.source,
                state="withdrawn" if row.state == "vanished" or row.state == "deleted" else row.state,
                former_ids=former.get(row.id, []),
            )
            for row in rows
        ]
        return models.FoundIds(documents=found, total=total)

    def _selection(self, db: Connection, request: models.Selection) -> log.Selection:
        named = [request.document] if request.document else []
        for earlier in documents.former(db, self._tenant, named).values():
            named += earlier
        users = People(db, self._tenant, dates.now()).names_of(request.user) if request.user else []
        return log.Selection(named, users, request.agent, request.action, request.outcome, *self._period(request))

    def _period(self, request: models.Period) -> tuple[int | None, int | None]:
        zone = self._catalog.zone
        return (
            dates.start_of(request.since, zone) if request.since else None,
            dates.end_of(request.until, zone) if request.until else None,
        )

    def entry(self, request: models.OneEntry) -> models.Entry:
        with self._catalog.read() as db:
            (entry,) = self._entries(db, [questions.one_entry(db, self._tenant, request.receipt)])
            if "candidates" in entry.detail:
                entry.detail["candidates"] = questions.name_candidates(db, entry.detail["candidates"])
        return entry

    def _entries(self, db: Connection, rows: Sequence[LogEntry]) -> list[models.Entry]:
        details = [_opened(row) for row in rows]
        questions.add_lineage(db, [served for detail in details for served in detail.get("served", ())])
        return [
            models.Entry.model_validate(
                {
                    **row._asdict(),
                    "at": dates.show(row.at, self._catalog.zone),
                    "viewer": viewer_of(row.user, row.agent, row.door),
                    "detail": detail,
                    "leaf_hash": row.hashes[:HASH_SIZE].hex(),
                }
            )
            for row, detail in zip(rows, details, strict=True)
        ]

    def verify_log(self, request: models.VerifyLog) -> models.Verified:
        signer = self._journal.log
        with self._catalog.read() as db:
            since = None if request.since is None else read_pasted(db, signer, self._tenant, request.since)
            tree = verify(db, signer, self._tenant, since)
        at = dates.show(dates.now(), self._catalog.zone)
        return models.Verified(size=tree.size, root=tree.root().hex(), at=at, since=since.size if since else None)

    def read_checkpoint(self, request: models.ReadCheckpoint) -> models.Head:
        with self._catalog.read() as db:
            kept = read_pasted(db, self._journal.log, self._tenant, request.checkpoint)
        return models.Head(size=kept.size, root=kept.root.hex())

    def checkpoint(self, _: BaseModel) -> models.Signed:
        signer = self._journal.log
        with self._catalog.read() as db:
            signed = signer.open(db, note := signer.checkpoint(db, self._tenant))
            verifier = signer.verifier(db, signed.origin)
        return models.Signed(size=signed.size, root=signed.root.hex(), checkpoint=note, public_key=str(verifier))

    def exposure(self, request: models.ExposureOf) -> models.Exposure:
        from sourcegate.gateway.audit.exposure import exposure

        with self._catalog.read() as db:
            return exposure(db, self._tenant, request, self._catalog.zone)

    def replay(self, request: models.OneEntry) -> models.Replay:
        from sourcegate.gateway.audit.replay import rebuild

        entry, now = self.entry(request), dates.now()
        with self._catalog.read() as db:
            scope = self._scopes().of(db, self._identity, now) if self._identity.user else None
            passages, verified, context = rebuild(db, scope, entry.detail, self._catalog.zone, now)
        shown = [served for served, one in zip(entry.detail.get("served", ()), passages, strict=True) if one.text]
        receipt = self._journal.record(self._identity, "replay", {"replayed": entry.receipt}, reply={"served": shown})
        return models.Replay(
            entry=entry,
            passages=passages,
            context_verified=verified,
            context=context,
            today=self._today(entry) if entry.action == "search" and entry.query and "served" in entry.detail else None,
            receipt=receipt,
        )

    def _today(self, entry: models.Entry) -> models.Today:
        """Searches as the original caller. Only ids leave this function."""
        request = Search.model_validate({"query": entry.query, **entry.detail["request"]})
        limits: dict[str, Any] = entry.detail["credential"]
        caller = Identity.of(
            {"tenant": self._tenant, "door": entry.door, "role": "reader", "user": entry.user, **limits}
        )
        try:
            packet = self._reader(caller).find(request, request.budget)[1].packet(request.budget, request.format)
            status, now = str(packet.status), [(one.document, one.citation) for one in packet.evidence]
        except Forbidden:
            status, now = "refused", []
        then = [(one["document"], one["citation"]) for one in entry.detail["served"]]
        gained, lost = ([one for one in these if one not in those] for these, those in ((now, then), (then, now)))
        return models.Today(status=status, same=now == then, gained=gained, lost=lost)


def _opened(row: LogEntry) -> dict[str, Any]:
    """An entry that verification has failed on must still open, whatever it was changed to."""
    detail: dict[str, Any] = {}
    for part, text in (("detail", row.detail), ("reply", row.reply or "{}")):
        try:
            detail |= load(text)
        except (ValueError, TypeError):
            detail[f"damaged_{part}"] = text
    if stages := detail.get("stages"):
        detail["stages"] = {name: stages[name] for name in (*STAGES, *stages) if name in stages}
    return detail
