"""Conflicts across a tenant, and an administrator's word on them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice, product
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel

from sourcegate.api import review as models
from sourcegate.api.admin import Done
from sourcegate.api.errors import Invalid, NotFound
from sourcegate.catalog import activities, chunks, dates, findings, opinions, settlements, store
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import dump, load
from sourcegate.catalog.findings import JUDGED, Finding, Scan, Verdict
from sourcegate.catalog.lifecycle.timeline import in_force
from sourcegate.catalog.rows import Chunk
from sourcegate.gateway.admin.passages import Passages
from sourcegate.gateway.schedules import running

# The other commands must not pay for importing the detector.
if TYPE_CHECKING:
    from sourcegate.search.disputes import Dispute

MOST_PAIRS = 2500
Span = tuple[int, int]


class Found(NamedTuple):
    sides: Sequence[Chunk]
    spans: Sequence[Span]
    kind: str
    verdict: Verdict | None
    reason: str | None = None


class Conflicts(Passages):
    def conflicts(self, _: BaseModel) -> models.Contradictions:
        return self._listed_after("conflicts")

    def _listed_after(self, action: str, **detail: object) -> models.Contradictions:
        found, receipt = self._scan(action, **detail)
        shown = [self._shown(*one) for one in found]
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

    def _scan(self, action: str, **detail: object) -> tuple[list[Found], str]:
        """What it finds is kept, for `conflict_list`."""
        catalog, tenant = self._catalog, self._tenant
        with catalog.lock(f"conflicts/{tenant}"), activities.reporting(catalog, tenant, "conflicts") as meter:
            with catalog.read() as db:
                started, revision = dates.now(), store.state(db).revision
                served = chunks.in_force(db, tenant, started)
                disputes = self._disputes(db, served, settlements.sides_in_force(db, tenant, started), meter.progress)
                found = [
                    Found(one.sides, one.found[2:4], one.found.kind, one.verdict, one.found.reason) for one in disputes
                ]
                found = self._with_opinions(db, found, started)
            with catalog.write(tenant) as db:
                kept = {_finding(one.sides, one.spans, one.kind) for one in found}
                findings.keep(db, tenant, Scan(started, dates.now(), revision, len(served)), kept)
                self._judge_findings(db)  # Some may have been settled meanwhile.
                return found, self._journal.record_change(db, self._identity, action, {"found": len(found), **detail})

    def _with_opinions(self, db: Connection, found: list[Found], now: int) -> list[Found]:
        """And the pairs that only a language model says disagree, for as long as neither side changes."""
        said = opinions.disagreeing(db, self._tenant)
        holders = defaultdict(list)
        for chunk in chunks.in_force_with_keys(db, self._tenant, now, {key for pair in said for key in pair}):
            holders[chunk.vector].append(chunk)
        known = {keys_of(one.sides) for one in found}
        for keys in (keys for keys in said if keys not in known):
            apart = (pair for pair in product(*map(holders.__getitem__, keys)) if pair[0].document != pair[1].document)
            found += [Found(pair, [(0, len(one.text)) for one in pair], "declared", None) for pair in islice(apart, 1)]
        # A verdict alone makes a conflict `declared`. If that is taken back, such a pair is in the queue again.
        judged, reason = set(said), "a language model says that the passages disagree"
        return [
            one._replace(kind=JUDGED, reason=reason) if one.kind == "declared" and keys_of(one.sides) in judged else one
            for one in found
        ]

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
        is_queued = kind == JUDGED and verdict is None
        winner = None if is_queued else findings.winner(sides, verdict)
        resolution = "unresolved" if is_queued else findings.resolution(sides, verdict)
        return models.Contradiction(
            kind=kind,
            reason=reason if self._identity.role == "owner" else None,
            resolution="dismissed" if verdict == "dismissed" else resolution,
            winner=None if winner is None else sides[winner].citation,
            sides=[self._quote(side, span) for side, span in zip(sides, spans, strict=True)],
        )


def keys_of(sides: Sequence[Chunk | chunks.Keyed]) -> opinions.Keys:
    return min(one.vector for one in sides), max(one.vector for one in sides)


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
