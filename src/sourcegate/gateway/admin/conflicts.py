"""Conflicts across a tenant, and an administrator's word on them."""

from collections.abc import Sequence
from itertools import islice, product
from typing import TYPE_CHECKING

from pydantic import BaseModel

from sourcegate.api import citations
from sourcegate.api import review as models
from sourcegate.api.admin import Done
from sourcegate.api.errors import Invalid, NotFound
from sourcegate.catalog import chunks, dates, settlements
from sourcegate.catalog.database import Connection
from sourcegate.catalog.lifecycle.timeline import in_force
from sourcegate.catalog.rows import Chunk
from sourcegate.gateway.admin.part import Part

# The other commands must not pay for importing the detector.
if TYPE_CHECKING:
    from sourcegate.search.disputes import Dispute

MOST_PAIRS = 2500
_ORDER = ("unresolved", "authority", "settled", "dismissed")


class Conflicts(Part):
    def conflicts(self, _: BaseModel) -> models.Contradictions:
        with self._catalog.read() as db:
            found = self._disputes(db, list(chunks.in_force(db, self._tenant, dates.now())))
        shown = sorted(map(self._shown, found), key=lambda one: (_ORDER.index(one.resolution), one.kind == "edition"))
        receipt = self._journal.record(self._identity, "conflicts", {"found": len(shown)})
        return models.Contradictions(conflicts=shown, receipt=receipt)

    def conflict_settle(self, request: models.Settle) -> Done:
        return self._decide("conflict_settle", [request.winner, request.loser], True)

    def conflict_dismiss(self, request: models.Sides) -> Done:
        return self._decide("conflict_dismiss", request.citations, False)

    def conflict_reopen(self, request: models.Sides) -> Done:
        return self._decide("conflict_reopen", request.citations, None)

    def _decide(self, action: str, cited: Sequence[str], first_wins: bool | None) -> Done:
        """With None, whatever was said is taken back."""
        with self._catalog.read() as db:
            pairs = self._pairs(db, *(self._cited(db, citation) for citation in cited))
        with self._catalog.write() as db:
            changed = False
            for first, second in pairs:
                # Each verdict is told by its winner: a chunk, or None for a dismissal.
                removed = settlements.remove(db, self._tenant, first, second)
                before = [winner.id if row.first_wins else None for winner, _, row in removed]
                if first_wins is not None:
                    settlements.add(db, self._tenant, first, second, first_wins)
                changed |= before != {True: [first.id], False: [None], None: []}[first_wins]
            detail = {
                "documents": [side.document for side in pairs[0]],
                "passages": [[side.citation for side in pair] for pair in pairs],
            }
            return Done(changed=changed, receipt=self._journal.record_change(db, self._identity, action, detail))

    def _cited(self, db: Connection, typed: str) -> list[Chunk]:
        cited, now = citations.parse(typed.strip()), dates.now()
        holders = (
            *chunks.cited(db, self._tenant, cited.code),
            *chunks.cited_before_a_move(db, self._tenant, cited.code),
        )
        for first in chunks.read(db, self._tenant, [one.id for one in holders if in_force(one.starts, one.ends, now)]):
            return sorted(chunks.beside(db, [(first, first.position, first.position + cited.chunks - 1)]))
        raise NotFound(f'"{typed}" cites no passage in force. `sourcegate conflicts` and searches show the citations.')

    def _pairs(self, db: Connection, ours: list[Chunk], theirs: list[Chunk]) -> list[tuple[Chunk, Chunk]]:
        """A citation may span several chunks. Those are meant that disagree, or of which something was said."""
        if ours[0].document == theirs[0].document:
            raise Invalid("Both passages are in one document. Cite two documents, or correct that one.")
        if len(ours) == len(theirs) == 1:
            return [(ours[0], theirs[0])]
        both = [*ours, *theirs]
        every = list(islice(product(range(len(ours)), range(len(ours), len(both))), MOST_PAIRS))
        if found := list(dict.fromkeys(one.sides for one in self._disputes(db, both, every))):
            return found
        raise Invalid(
            "These citations span several paragraphs, and no conflict is found between them. Cite one of each: "
            + " and ".join(", ".join(chunk.citation for chunk in side[:20]) for side in (ours, theirs))
            + "."
        )

    def _disputes(self, db: Connection, rows: list[Chunk], also: Sequence[tuple[int, int]] = ()) -> list["Dispute"]:
        from sourcegate.conflicts import in_store
        from sourcegate.search import disputes

        model, loaded = self._catalog.current_model(db), self._upkeep.models
        firsts = {chunk.version: chunk for chunk in reversed(rows)}

        def opening(at: int) -> str:
            """Only if it is for the same readers, since no other text may supply a subject."""
            first = firsts[rows[at].version]
            return first.text if first.tag == rows[at].tag else ""

        def embed(texts: Sequence[str]) -> object:
            return loaded.encoder(model).passages_on_cpu(texts)

        said = disputes.verdicts(db, self._tenant, [[chunk] for chunk in rows])
        around = disputes.surroundings(db, rows, model, loaded.scale(model), embed, opening)
        return list(disputes.judged(rows, in_store(disputes.sides_of(rows), around, [*said, *also]), said))

    def _shown(self, dispute: "Dispute") -> models.Contradiction:
        sides, found, verdict = dispute
        sees_text = self._identity.role == "owner"
        return models.Contradiction(
            kind=found.kind,
            reason=found.reason if sees_text else None,
            resolution="dismissed" if verdict == "dismissed" else dispute.resolution,
            winner=None if dispute.winner is None else sides[dispute.winner].citation,
            sides=[
                models.Quote.model_validate({**side._asdict(), "text": side.text[start:end] if sees_text else None})
                for side, (start, end) in zip(sides, (found.first_span, found.second_span), strict=True)
            ],
        )
