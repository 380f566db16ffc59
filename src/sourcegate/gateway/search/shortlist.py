"""Retrieve and recheck: the chunks that may answer, best first."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import Connection

from sourcegate.catalog.database import Record
from sourcegate.catalog.encoding import load
from sourcegate.catalog.timeline import in_force, order, plain_label
from sourcegate.gateway.models.filters import Filter
from sourcegate.gateway.models.reading import Stage
from sourcegate.gateway.scope import Scope
from sourcegate.gateway.search.passages import read, recheck
from sourcegate.gateway.search.trace import Trace
from sourcegate.indexing import facets
from sourcegate.indexing.edition import with_context
from sourcegate.retrieval.floor import is_relevant
from sourcegate.retrieval.fusion import NEAR_BEST, fuse
from sourcegate.retrieval.hybrid import Hit, retrieve
from sourcegate.retrieval.index import Index, Where
from sourcegate.retrieval.scales import Scale
from sourcegate.retrieval.terms import Keywords, Sparse

if TYPE_CHECKING:
    from sourcegate.retrieval.reranker import Reranker

DEPTH = 40
JUDGED = 8
SPARE = 12
CONVINCING = 0.6


class Words(NamedTuple):
    """A question, ready for both legs."""

    model: str
    vector: Callable[[], list[float]]
    """Waits for the encoder."""
    weights: Sparse
    keywords: Keywords
    scale: Scale


class Question(NamedTuple):
    words: Words
    moment: int | None
    """None asks about all time."""
    label: str | None = None
    dated: bool = False
    """A date was asked for. Without one, a version asked for by label need not be in force."""

    wanted: tuple[tuple[int, ...], ...] = ()
    """The caller's filter: a chunk must have one facet of each group."""

    def where(self, scope: Scope) -> Where:
        if self.label is None:
            return Where(scope.audience, self.moment, None, self.wanted)
        named = facets.label(self.label)
        return Where(
            scope.audience, self.moment, None if self.dated else named, (*self.wanted, (named, facets.UNLABELLED))
        )

    def is_about(self, chunk: Record) -> bool:
        if any(facets.facets_of(chunk).isdisjoint(group) for group in self.wanted):
            return False
        timely = self.moment is None or in_force(chunk.starts, chunk.ends, self.moment)
        if self.label is None or chunk.label is None:
            return timely
        return facets.label(self.label) in facets.facets_of(chunk) and (timely or not self.dated)


def ablate(question: Question, stage: Stage) -> Question:
    words = question.words
    if stage == "validity":
        return question._replace(moment=None)
    changes: dict[Stage, dict[str, Any]] = {
        "bm25": {"weights": {}},
        "floor": {"scale": words.scale._replace(floor=-1)},
        "dense": {"vector": list},
    }
    return question._replace(words=words._replace(**changes[stage]))


def wanted(given: Filter | None) -> tuple[tuple[int, ...], ...]:
    if given is None:
        return ()
    groups = [[facets.attribute(key, value) for value in values] for key, values in given.metadata.items()]
    groups += [
        list(map(facet, names)) for facet, names in ((facets.source, given.source), (facets.place, given.path)) if names
    ]
    return tuple(map(tuple, groups))


def without_label(query: str, label: str | None) -> str:
    """Once the filter has picked the version, its name in the question would only favour passages that repeat it."""
    if label is None:
        return query
    introduced = r"(?:\b(?:version|release) |\bv|版本 ?)" + "?" * ("." in label)  # A bare 2 could be a quantity.
    named = rf"\s*{introduced}(?<![0-9.]){re.escape(plain_label(label))}(?![0-9]|\.[0-9])"
    rest = re.sub(named, "", query, flags=re.IGNORECASE)
    return rest if any(map(str.isalnum, rest)) else query


class Candidate(NamedTuple):
    chunk: Record
    """With its text."""
    score: float


def shortlist(
    db: Connection, index: Index, scope: Scope, question: Question, limit: int, trace: Trace
) -> list[Candidate]:
    """The relevant chunks, and more than `limit` of them: the rest stand in for duplicates, and may disagree."""
    hits, checked = _retrieve(db, index, scope, question, max(DEPTH, 2 * limit), trace)
    if not hits:
        return []
    keywords, scale = question.words.keywords, question.words.scale
    lexical = max(hits.values(), key=lambda hit: (hit.bm25, checked[hit.id].citation))
    coverage = keywords.coverage(_whole(read(db, scope, [lexical.id])[0])) if lexical.bm25 else 0.0
    scores = fuse(list(hits.values()), coverage, scale)
    ranked = sorted(scores, key=lambda chunk: (-scores[chunk], checked[chunk].citation))
    trace.fates |= {chunk: (round(min(1.0, max(0.0, scores[chunk])), 4), "outranked") for chunk in ranked}
    best = read(db, scope, ranked[: max(limit, JUDGED) + SPARE])
    relevant = [is_relevant(hits[chunk.id].cosine, _whole(chunk), keywords, scale) for chunk in best]
    # The floor is judged on the same few whatever the limit, so that a limit never turns `found` into `not_found`.
    answerable = any(relevant[:JUDGED])
    found = []
    for chunk, cleared in zip(best, relevant, strict=True):
        kept = answerable and (cleared or scores[chunk.id] >= scores[ranked[0]] - NEAR_BEST)
        trace.decide(chunk.id, "over_limit" if kept else "below_floor")
        found += [Candidate(chunk, trace.fates[chunk.id][0] or 0.0)] * kept
    trace.done("rank", len(found))
    return found


def lapsed(db: Connection, index: Index, scope: Scope, question: Question, best: list[Candidate]) -> list[Record]:
    """Where nothing in force matches well: of each other document, a passage out of force that matches better."""
    if question.moment is None or question.label is not None or (best and best[0].score >= CONVINCING):
        return []
    answered = {candidate.chunk.document for candidate in best}
    found: dict[str, Record] = {}
    ranked = [chunk for chunk, _ in shortlist(db, index, scope, question._replace(moment=None), 1, Trace())]
    current = {chunk.citation for chunk in ranked if in_force(chunk.starts, chunk.ends, question.moment)}
    for chunk in ranked[:JUDGED]:
        if chunk.citation in current:
            break
        if chunk.document not in answered:
            found.setdefault(chunk.document, chunk)
    return list(found.values())


def reranked(query: str, best: list[Candidate], reranker: "Reranker", trace: Trace) -> list[Candidate]:
    """The first few by the cross-encoder. The others follow, with no higher a score."""
    from sourcegate.retrieval.reranker import RERANKED

    head, tail = best[:RERANKED], best[RERANKED:]
    texts = [with_context(chunk.caption, load(chunk.headings), chunk.header, chunk.text) for chunk, _ in head]
    scores = reranker.rescore(query, texts, [score for _, score in head])
    head = sorted(
        (Candidate(chunk, round(score, 4)) for (chunk, _), score in zip(head, scores, strict=True)),
        key=lambda one: -one.score,
    )
    found = head + [Candidate(chunk, min(score, head[-1].score)) for chunk, score in tail]
    trace.fates |= {chunk.id: (score, "over_limit") for chunk, score in found}
    trace.done("rerank", len(head))
    return found


def _whole(chunk: Record) -> str:
    return f"{chunk.text}\n{chunk.header or ''}\n{chunk.caption}\n{chunk.headings}"


def _retrieve(
    db: Connection, index: Index, scope: Scope, question: Question, enough: int, trace: Trace
) -> tuple[dict[int, Hit], dict[int, Record]]:
    """Asks for more until what the catalog drops has been made up for."""
    depth = enough
    while True:
        hits = retrieve(index, question.where(scope), question.words.vector, question.words.weights, depth)
        trace.done("retrieve", len(hits))
        checked = {
            id_: chunk
            for id_, chunk in recheck(db, scope, [hit.id for hit in hits]).items()
            if question.is_about(chunk)
        }
        if question.label is not None:
            checked = _latest(checked)
        dropped = len(hits) - len(checked)
        if depth >= enough + dropped or len(checked) >= 2 * enough:
            trace.fates |= {hit.id: (None, "failed_recheck") for hit in hits if hit.id not in checked}
            trace.done("recheck", len(checked))
            return {hit.id: hit for hit in hits if hit.id in checked}, checked
        depth = enough + 2 * dropped


def _latest(chunks: dict[int, Record]) -> dict[int, Record]:
    """Where a prefix finds several versions of a document, the last of them is meant."""
    ordered = sorted(chunks.values(), key=order)
    last = {chunk.document: chunk.version for chunk in ordered}
    return {id_: chunk for id_, chunk in chunks.items() if chunk.coexist or chunk.version == last[chunk.document]}
