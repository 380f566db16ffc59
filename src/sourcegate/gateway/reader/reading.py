"""Searching, and reading what is found."""

from functools import partial

from sourcegate.api import reading as models
from sourcegate.api.audit import Bundle
from sourcegate.catalog import dates
from sourcegate.catalog.database import Connection
from sourcegate.gateway.reader.part import Part
from sourcegate.identity.scope import Scope
from sourcegate.prompt import render
from sourcegate.prompt.tokens import count
from sourcegate.provenance.questions import bundle, served_to
from sourcegate.search import find, passages, thorough
from sourcegate.search.fetch import fetch
from sourcegate.search.findings import Findings
from sourcegate.search.listing import listing
from sourcegate.search.question import Wording, Words, without_label
from sourcegate.search.read import read
from sourcegate.search.trace import Trace


class Reading(Part):
    def search(self, request: models.Search) -> models.Packet:
        scope, findings = self.find(request, request.budget)
        packet = findings.packet(request.budget, request.format)
        trace = findings.decided(packet)
        trace.done("pack", len(packet.evidence))
        if request.explain:
            with self._reading("search", request) as (db, scope, _):
                named = passages.recheck(
                    db, scope, [chunk for chunk, (_, fate) in trace.fates.items() if fate != "failed_recheck"]
                )
            packet.candidates = [
                models.Considered(
                    citation=named[chunk].citation, document=named[chunk].document, score=score, fate=fate
                )
                for chunk, (score, fate) in trace.fates.items()
                if chunk in named
            ]
        settings = {
            "model": self._catalog.model,
            "withhold_instructions": self._identity.withhold,
        }
        detail = {"as_of": packet.as_of, "settings": settings, **trace.logged()}
        return self._recorded("search", request, scope, packet, _outcome(packet), packet.evidence, **detail)

    ablated_search = search

    def find(self, request: models.Asking, budget: int) -> tuple[Scope, Findings]:
        """Scope, retrieve, recheck, resolve and grow. Whoever hands any of it on must record that."""
        trace, query = Trace(), without_label(request.query, request.version)
        without = request.without if isinstance(request, models.Ablated) else None
        typed = (wording := self._wording(without))(query)
        with self._index.searching(self._identity.tenant) as (db, index):
            if index.model != wording.model:
                typed = (wording := self._wording(without))(query)
            now = dates.now()
            when = find.When(self._zone, dates.moment_of(request.as_of, self._zone, now), now)
            scope = self._scopes.of(db, self._identity, now)
            trace.done("scope", len(scope.readable.tags))
            moment = None if without == "validity" else when.moment
            ranked = find.rank(db, index, scope, request, typed, wording, budget, moment, trace)
            if request.effort == "normal" or ranked.named or not ranked.candidates:
                return scope, find.findings(db, scope, request, ranked, when, trace)
            readings = thorough.readings(db, scope, ranked.words, ranked.candidates)
        # The cross-encoder is slow, so it runs with the index free for other searches.
        best = thorough.reranked(ranked.words.text, ranked.candidates, readings, self._models.reranker, trace)
        with self._reading("search", request) as (db, scope, _):
            standing = passages.recheck(db, scope, [one.chunk.id for one in (*best, *ranked.reserve)])
            best, reserve = ([one for one in own if one.chunk.id in standing] for own in (best, ranked.reserve))
            ranked = ranked._replace(candidates=best, reserve=reserve)
            return scope, find.findings(db, scope, request, ranked, when, trace)

    def proof(self, request: models.Receipt) -> Bundle:
        identity = self._identity
        with self._catalog.read() as db:
            self._scopes.of(db, identity, dates.now())
            return bundle(db, self._journal.log, identity.tenant, identity.user, identity.agent, request.receipt)

    def fetch(self, request: models.Fetch) -> models.Passage:
        with self._reading("fetch", request) as (db, scope, now):
            passage = fetch(db, scope, request, self._zone, now)
        return self._recorded("fetch", request, scope, passage, "found", [*passage.before, passage, *passage.after])

    def read(self, request: models.ReadDocument) -> models.Reading:
        with self._reading("read", request) as (db, scope, now):
            reading = read(db, scope, request, self._zone, now)
        return self._recorded("read", request, scope, reading, "found", reading.evidence)

    def list_documents(self, request: models.ListDocuments) -> models.Listing:
        with self._reading("list", request) as (db, scope, now):
            listed = listing(db, scope, request, now)
        return self._recorded("list", request, scope, listed, "done", [])

    def browse(self, request: models.Browse) -> models.Folders:
        from sourcegate.search.browse import browse

        with self._reading("list", request) as (db, scope, now):
            shown = browse(db, scope, request, now)
        return self._recorded("list", request, scope, shown, "done", [])

    def history(self, request: models.HistoryOf) -> models.History:
        from sourcegate.search.changes.history import history

        with self._reading("history", request) as (db, scope, now):
            reply = history(db, scope, request, self._focus(db, request.query), self._zone, now)
        return self._recorded("history", request, scope, reply, "done", reply.quotes())

    def diff(self, request: models.DiffOf) -> models.Diff:
        from sourcegate.search.changes.diff import diff

        with self._reading("diff", request) as (db, scope, now):
            page = diff(db, scope, request, self._focus(db, request.query), self._zone, now)
        return self._recorded("diff", request, scope, page, "done", page.quotes())

    def verify(self, request: models.Verify) -> models.Verification:
        from sourcegate.search.check import check

        identity = self._identity
        with self._reading("verify", request) as (db, scope, now):
            served = served_to(db, identity.tenant, identity.user, identity.agent, request.receipt)
            checked = check(db, scope, request.answer, served, request.receipt is not None, self._zone, now)
        context, ok = render.verdicts(checked), bool(checked) and all(one.ok for one in checked)
        verification = models.Verification(ok=ok, citations=checked, context=context, tokens=count(context))
        return self._recorded("verify", request, scope, verification, "ok" if ok else "unsupported", [])

    def _wording(self, without: models.Stage | None = None) -> Wording:
        model = self._catalog.model
        encode = partial(self._models.encoder(model).start_query, pool=self._models.encoding)
        return Wording(model, encode, self._models.scale(model), without)

    def _focus(self, db: Connection, query: str | None) -> Words | None:
        self._catalog.current_model(db)
        return self._wording()(query) if query else None


def _outcome(packet: models.Packet) -> str:
    return "weak" if packet.match == "weak" else packet.status
