"""Conflicts between chunks of the catalog: what the detector finds, and what administrators have said of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo
from typing import Literal, NamedTuple

import numpy as np

from sourcegate.api.reading import Conflict
from sourcegate.catalog import dates, findings, settlements
from sourcegate.catalog.database import Connection
from sourcegate.catalog.findings import Verdict
from sourcegate.catalog.rows import Chunk
from sourcegate.conflicts import Disagreement, Side, Surroundings, among_results
from sourcegate.identity.scope import Scope
from sourcegate.prompt.render import WINS
from sourcegate.retrieval.scales import Scale
from sourcegate.search import passages
from sourcegate.search.question import Words

Verdicts = dict[tuple[int, int], Verdict]


class Dispute(NamedTuple):
    sides: tuple[Chunk, Chunk]
    found: Disagreement
    verdict: Verdict | None

    @property
    def resolution(self) -> Literal["authority", "unresolved", "settled"]:
        return findings.resolution(self.sides, self.verdict)

    @property
    def winner(self) -> int | None:
        """Its place in `sides`."""
        return findings.winner(self.sides, self.verdict)


def in_results(
    db: Connection, scope: Scope, words: Words, copies: Sequence[Sequence[Chunk]], scores: Sequence[float], leading: int
) -> list[Dispute]:
    """`copies` has, for each result, the chunk that is served and then those that the caller could have had instead."""
    chunks = [same[0] for same in copies]
    if len({chunk.document for chunk in chunks}) < 2:
        return []

    def opening(at: int) -> str:
        return passages.opening(db, scope, chunks[at].version, 1).chunks[0].text

    def embed(texts: Sequence[str]) -> list[list[float]]:
        return [vector() for vector in list(map(words.encode, texts))]

    around = surroundings(db, chunks, words.model, words.scale, embed, opening)._replace(question=words.text)
    found = among_results(sides_of(chunks), scores, leading, around)
    said = {pair: verdict for pair, verdict in verdicts(db, scope.audience.tenant, copies).items() if pair[0] < leading}
    return [one for one in judged(chunks, found, said) if one.verdict != "dismissed"]


def sides_of(chunks: Iterable[Chunk]) -> list[Side]:
    return [Side(one.document, one.caption, one.headings, one.header, one.text, one.statements) for one in chunks]


def surroundings(
    db: Connection,
    chunks: Sequence[Chunk],
    model: str,
    scale: Scale,
    embed: Callable[[Sequence[str]], object],
    opening: Callable[[int], str],
) -> Surroundings:
    def vectors(places: Sequence[int]) -> np.ndarray:
        stored = passages.vectors_of(db, model, (chunks[at] for at in places))
        return np.array([stored[chunks[at].vector] for at in places], np.float32)

    return Surroundings(vectors, lambda texts: np.asarray(embed(texts), np.float32), scale.score, opening)


def verdicts(db: Connection, tenant: str, copies: Sequence[Sequence[Chunk]]) -> Verdicts:
    """By the places of the two sides, the lower first. What was said of one copy of a passage holds for all."""
    chunks = {chunk.id: (at, chunk) for at, same in enumerate(copies) for chunk in same}
    found: Verdicts = {}
    for first, second, one in settlements.between(db, tenant, [chunk for _, chunk in chunks.values()]):
        at, to = chunks[first.id][0], chunks[second.id][0]
        if at != to:
            found[min(at, to), max(at, to)] = "dismissed" if not one.first_wins else "first" if at < to else "second"
    return found


def judged(
    chunks: Sequence[Chunk] | Mapping[int, Chunk], found: Sequence[Disagreement], said: Verdicts
) -> Iterator[Dispute]:
    """A verdict makes a conflict of two whole passages, if the detector finds none between them."""
    declared = [
        Disagreement(at, to, (0, len(chunks[at].text)), (0, len(chunks[to].text)), "declared", "the passages differ")
        for at, to in said.keys() - {one[:2] for one in found}
    ]
    for one in sorted([*found, *declared]):
        yield Dispute((chunks[one.first], chunks[one.second]), one, said.get(one[:2]))


def conflict(dispute: Dispute, refs: Sequence[int], zone: tzinfo) -> Conflict:
    """Only declared dates say which is newer: arrival order settles nothing."""
    (first, second), found, _ = dispute
    starts = [dates.start_of(side.valid_from, zone) for side in (first, second) if side.valid_from]
    newer = refs[starts[1] > starts[0]] if len(set(starts)) == 2 else None
    winner = None if dispute.winner is None else refs[dispute.winner]
    dated = f"[{newer}] is newer" if newer else "neither is known to be newer"
    outcome = f"[{winner}] {WINS[dispute.resolution]}" if winner else dated
    return Conflict(
        refs=list(refs),
        resolution=dispute.resolution,
        winner=winner,
        newer=newer,
        kind=found.kind,
        reason=f"{found.reason}; {outcome}",
        sentences=[
            passages.span(side.start + start, side.text[start:end])
            for side, (start, end) in ((first, found.first_span), (second, found.second_span))
        ],
    )
