"""`effort: thorough`: the best candidates are read again, by a cross-encoder."""

from typing import TYPE_CHECKING

from sqlalchemy import Connection

from sourcegate.catalog.database import Record
from sourcegate.catalog.encoding import load
from sourcegate.catalog.tables import chunks
from sourcegate.gateway.scope import Scope
from sourcegate.gateway.search import passages
from sourcegate.gateway.search.shortlist import Candidate
from sourcegate.gateway.search.trace import Trace
from sourcegate.indexing.chunking import LARGEST, SHORT
from sourcegate.indexing.edition import with_context

if TYPE_CHECKING:
    from sourcegate.retrieval.reranker import Reranker

RERANKED = 20
"""How many of the best fused candidates to rescore."""


def readings(db: Connection, scope: Scope, best: list[Candidate]) -> list[str]:
    """What the model reads for each of the first few."""
    return [_reading(db, scope, chunk) for chunk, _ in best[:RERANKED]]


def _reading(db: Connection, scope: Scope, chunk: Record) -> str:
    """A short section is read whole: one paragraph of an article often says too little to judge it by."""
    section = passages.find(db, scope, chunks.c.version == chunk.version, chunks.c.headings == chunk.headings)
    header, text = chunk.header, chunk.text
    if 1 < len(section) <= LARGEST // SHORT:
        whole = "\n".join(one.text for one in passages.read(db, scope, [one.id for one in section]))
        if len(whole.encode()) <= LARGEST:
            header, text = None, whole
    return with_context(chunk.caption, load(chunk.headings), header, text)


def reranked(
    query: str, best: list[Candidate], texts: list[str], reranker: "Reranker", trace: Trace
) -> list[Candidate]:
    """Those that have a text, in their new order. The others follow, with no higher a score."""
    head, tail = best[: len(texts)], best[len(texts) :]
    scores = reranker.rescore(query, texts, [score for _, score in head])
    head = sorted(
        (Candidate(chunk, round(score, 4)) for (chunk, _), score in zip(head, scores, strict=True)),
        key=lambda one: -one.score,
    )
    found = head + [Candidate(chunk, min(score, head[-1].score)) for chunk, score in tail]
    trace.fates |= {chunk.id: (score, "over_limit") for chunk, score in found}
    trace.done("rerank", len(head))
    return found
