"""Conflicts across a tenant, and an administrator's word on them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice, product
from typing import TYPE_CHECKING

from pydantic import BaseModel

from sourcegate.api import review as models
from sourcegate.api.admin import Done
from sourcegate.api.errors import Invalid, NotFound
from sourcegate.catalog import activities, chunks, dates, findings, settlements, store
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import dump, load
from sourcegate.catalog.findings import Finding, Scan, Verdict
from sourcegate.catalog.lifecycle.timeline import in_force
from sourcegate.catalog.rows import Chunk
from sourcegate.gateway.admin.passages import Passages
from sourcegate.gateway.schedules import running

# The other commands must not pay for importing the detector.
if TYPE_CHECKING:
    from sourcegate.search.disputes import Dispute

MOST_PAIRS = 2500
Span = tuple[int, int]


class Conflicts(Passages):
    def conflicts(self, _: BaseModel) -> models.Contradictions:
        found, receipt = self._scan("conflicts")
        shown = [self._shown(one.sides, one.found[2:4], one.found.kind, one.verdict, one.found.reason) for one in found]
        shown.sort(key=lambda one: (models.RESOLUTIONS.index(one.resolution), one.kind == "edition"))
        return models.Contradictions(conflicts=shown, receipt=receipt)

    def conflict_scan(self, _: BaseModel) -> Done:
        found, receipt = self._scan("conflict_scan")
        return Done(changed=True, notes=[f"The scan found {len(found)} conflicts."], receipt=receipt)

    def conflict_list(self, request: models.ListConflicts) -> models.KeptConflicts:
        tenant, now = self._tenant, dates.now()
        with self._catalog.read() as db:
            scan, counts = findings.last_scan(db, tenant), findings.counts(db, tenant, now)
            page, offset = request.within(counts.get(request.resolution, 0))
            found = findings.page(db, tenant, now, request.resolution, offset, request.limit)
            sides = {one.id: one for one in chunks.read(db, tenant, {side for one in found for side in one[:2]})}
            return models.KeptConflicts(
                conflicts=[
                    self._shown((sides[one.first], sides[one.second]), load(one.spans), one.kind, one.verdict)
                    for one in found
                ],
                counts={resolution: counts.get(resolution, 0) for resolution in models.RESOLUTIONS},
                page=page,
                scanned=self._time(scan.started if scan else None),
                passages=scan.passages if scan else 0,
                behind=scan is not None and findings.is_behind(db, tenant, scan),
                running=running(db, tenant, "conflicts", "", self._catalog.zone),
            )

    def conflict_settle(self, request: models.Settle) -> Done:
        return self._decide("conflict_settle", [request.winner, request.loser], True)

    def conflict_dismiss(self, request: models.Sides) -> Done:
        return self._decide("conflict_dismiss", request.citations, False)

    def conflict_reopen(self, request: models.Sides) -> Done:
        return self._decide("conflict_reopen", request.citations, None)

    def _scan(self, action: str) -> tuple[list["Dispute"], str]:
        """What it finds is kept, for `conflict_list`."""
        catalog, tenant = self._catalog, self._tenant
        with catalog.lock(f"conflicts/{tenant}"), activities.reporting(catalog, tenant, "conflicts") as meter:
            with catalog.read() as db:
                started, revision = dates.now(), store.state(db).revision
                served = chunks.in_force(db, tenant, started)
                found = self._disputes(db, served, settlements.sides_in_force(db, tenant, started), meter.progress)
            with catalog.write(tenant) as db:
                kept = {_finding(one.sides, one.found[2:4], one.found.kind) for one in found}
                findings.keep(db, tenant, Scan(started, dates.now(), revision, len(served)), kept)
                self._judge_findings(db)  # Some may have been settled meanwhile.
                return found, self._journal.record_change(db, self._identity, action, {"found": len(found)})

    def _decide(self, action: str, cited: Sequence[str], first_wins: bool | None) -> Done:
        """With None, whatever was said is taken back."""
        with self._catalog.read() as db:
            pairs = self._pairs(db, *(self._in_force(db, citation) for citation in cited))
        with self._catalog.write(self._tenant) as db:
            changed = False
            for first, second in pairs:
                # Each verdict is told by its winner: a chunk, or None for a dismissal.
                removed = settlements.remove(db, self._tenant, first, second)
                before = [winner.id if row.first_wins else None for winner, _, row in removed]
                if first_wins is not None:
                    settlements.add(db, self._tenant, first, second, first_wins)
                changed |= before != {True: [first.id], False: [None], None: []}[first_wins]
            wins = self._judge_findings(db)
            for winner, loser in pairs if first_wins else ():
                _check_no_circle(wins, winner, loser)
            detail = {
                "documents": [side.document for side in pairs[0]],
                "passages": [[side.citation for side in pair] for pair in pairs],
            }
            return Done(changed=changed, receipt=self._journal.record_change(db, self._identity, action, detail))

    def _judge_findings(self, db: Connection) -> list[tuple[Chunk, Chunk]]:
        """Gives the kept findings today's verdicts. Returns each winner with its loser."""
        sides = settlements.sides_in_force(db, self._tenant, dates.now())
        said = [one for one in settlements.between(db, self._tenant, sides) if one[0].id != one[1].id]
        declared = []
        for first, second, row in said:
            whole = [(0, len(side.text)) for side in (first, second)]
            verdict: Verdict = "dismissed" if not row.first_wins else "first" if first.id < second.id else "second"
            declared.append(_finding((first, second), whole, "declared")._replace(verdict=verdict))
        findings.judge(db, self._tenant, declared)
        return [(first, second) for first, second, row in said if row.first_wins]

    def _in_force(self, db: Connection, typed: str) -> list[Chunk]:
        cited = self._cited(db, typed)
        if (
            cited
            and in_force(cited[0].starts, cited[0].ends, dates.now())
            and chunks.briefs(db, self._tenant, [cited[0].id])
        ):
            return cited
        raise NotFound(f'"{typed}" cites no passage in force. `sourcegate conflicts` and searches show the citations.')

    def _pairs(self, db: Connection, ours: list[Chunk], theirs: list[Chunk]) -> list[tuple[Chunk, Chunk]]:
        """A citation may span several chunks. Those are meant that disagree, or of which something was said."""
        if ours[0].document == theirs[0].document:
            raise Invalid("Both passages are in one document. Cite two documents, or correct that one.")
        if len(ours) == len(theirs) == 1:
            return [(ours[0], theirs[0])]
        both = [*ours, *theirs]
        every = list(islice(product(range(len(ours)), range(len(ours), len(both))), MOST_PAIRS))
        keyed = [chunks.Keyed(one.id, one.tag, one.version, one.vector) for one in both]
        if found := list(dict.fromkeys(one.sides for one in self._disputes(db, keyed, both, also=every))):
            return found
        raise Invalid(
            "These citations span several paragraphs, and no conflict is found between them. Cite one of each: "
            + " and ".join(", ".join(chunk.citation for chunk in side[:20]) for side in (ours, theirs))
            + "."
        )

    def _disputes(
        self,
        db: Connection,
        served: Sequence[chunks.Keyed],
        settled: Sequence[Chunk],
        progress: Callable[[int, int], None] = lambda done, total: None,
        also: Sequence[tuple[int, int]] = (),
    ) -> list["Dispute"]:
        from sourcegate.search.survey import survey

        model, loaded = self._catalog.current_model(db), self._upkeep.models

        def embed(texts: Sequence[str]) -> object:
            return loaded.encoder(model).passages_on_cpu(texts)

        return survey(db, self._tenant, served, settled, model, loaded.scale(model), embed, progress, also)

    def _shown(
        self,
        sides: Sequence[Chunk],
        spans: Sequence[Span],
        kind: str,
        verdict: Verdict | None,
        reason: str | None = None,
    ) -> models.Contradiction:
        winner = findings.winner(sides, verdict)
        return models.Contradiction(
            kind=kind,
            reason=reason if self._identity.role == "owner" else None,
            resolution="dismissed" if verdict == "dismissed" else findings.resolution(sides, verdict),
            winner=None if winner is None else sides[winner].citation,
            sides=[self._quote(side, span) for side, span in zip(sides, spans, strict=True)],
        )


def _finding(sides: Sequence[Chunk], spans: Sequence[Span], kind: str) -> Finding:
    (first, first_span), (second, second_span) = sorted(zip(sides, spans, strict=True))
    return Finding(first.id, second.id, first.version, second.version, dump([first_span, second_span]), kind)


def _check_no_circle(wins: Sequence[tuple[Chunk, Chunk]], winner: Chunk, loser: Chunk) -> None:
    """A packet that held them all would name each as the one that holds. Copies of a passage count as one."""
    beaten = defaultdict(list)
    for first, second in wins:
        beaten[first.vector].append(second)
    paths, waiting = {loser.vector: [loser]}, [loser.vector]
    for key in waiting:
        for chunk in (chunk for chunk in beaten[key] if chunk.vector not in paths):
            paths[chunk.vector] = [*paths[key], chunk]
            waiting.append(chunk.vector)
    if len(path := paths.get(winner.vector, [])) > 1:
        order = " > ".join(chunk.citation for chunk in path)
        raise Invalid(f"That would go in a circle, as it was decided before that {order}. Reopen one of those first.")
