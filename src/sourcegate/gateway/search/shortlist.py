"""Retrieve and recheck: the chunks that may answer, best first."""

from typing import NamedTuple

from sqlalchemy import Connection

from sourcegate.catalog.database import Record
from sourcegate.catalog.timeline import in_force, label_prefixes, order, plain_label
from sourcegate.gateway.scope import Scope
from sourcegate.gateway.search.passages import recheck
from sourcegate.indexing.reconcile import UNLABELLED
from sourcegate.retrieval.fusion import fuse
from sourcegate.retrieval.hybrid import retrieve
from sourcegate.retrieval.index import Index, Where, facet
from sourcegate.retrieval.terms import Sparse

DEPTH = 40


class Question(NamedTuple):
    vector: list[float]
    weights: Sparse
    moment: int
    label: str | None = None
    dated: bool = False
    """A date was asked for. Without one, a version asked for by label need not be in force."""

    def where(self, scope: Scope) -> Where:
        if self.label is None:
            return Where(scope.audience, self.moment)
        named = facet("label", plain_label(self.label))
        return Where(scope.audience, self.moment, None if self.dated else named, ((named, UNLABELLED),))

    def is_about(self, chunk: Record) -> bool:
        timely = in_force(chunk.starts, chunk.ends, self.moment)
        if self.label is None or chunk.label is None:
            return timely
        return plain_label(self.label) in label_prefixes(chunk.label) and (timely or not self.dated)


class Candidate(NamedTuple):
    chunk: Record
    score: float


def shortlist(db: Connection, index: Index, scope: Scope, question: Question, limit: int) -> list[Candidate]:
    wanted = depth = max(DEPTH, 2 * limit)
    while True:
        hits = retrieve(index, question.where(scope), question.vector, question.weights, depth)
        passed = {
            id_: chunk
            for id_, chunk in recheck(db, scope, [hit.id for hit in hits]).items()
            if question.is_about(chunk)
        }
        if question.label is not None:
            passed = _latest(passed)
        if depth >= wanted + len(hits) - len(passed) or len(passed) >= 2 * wanted:
            break
        depth = wanted + 2 * (len(hits) - len(passed))
    scores = fuse([hit for hit in hits if hit.id in passed])
    found = [Candidate(passed[id_], score) for id_, score in scores.items()]
    return sorted(found, key=lambda candidate: (-candidate.score, candidate.chunk.citation))


def _latest(chunks: dict[int, Record]) -> dict[int, Record]:
    """Where a prefix finds several versions of a document, the last of them is meant."""
    ordered = sorted(chunks.values(), key=order)
    last = {chunk.document: chunk.version for chunk in ordered}
    return {id_: chunk for id_, chunk in chunks.items() if chunk.coexist or chunk.version == last[chunk.document]}
