"""Comparing all of a tenant's passages in force, without holding their text in memory."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import overload

import numpy as np

from sourcegate.catalog import chunks, vectors
from sourcegate.catalog.database import Connection, batches
from sourcegate.catalog.rows import Chunk
from sourcegate.conflicts import Side, Surroundings, in_store
from sourcegate.conflicts.neighbours import nearest
from sourcegate.conflicts.pairing import CLOSE, NEIGHBOURS
from sourcegate.conflicts.passage import Vectors
from sourcegate.retrieval.scales import Scale
from sourcegate.search import disputes
from sourcegate.search.disputes import Dispute

BATCH = 2000


class _Stored(Sequence[Side]):
    """Read from the catalog whenever one is asked for."""

    def __init__(self, db: Connection, ids: list[int]) -> None:
        self._db, self._ids = db, ids

    def __len__(self) -> int:
        return len(self._ids)

    @overload
    def __getitem__(self, at: int) -> Side: ...
    @overload
    def __getitem__(self, at: slice) -> list[Side]: ...
    def __getitem__(self, at: int | slice) -> Side | list[Side]:
        if isinstance(at, slice):
            found = chunks.sides(self._db, self._ids[at])
            return [Side._make(found[chunk]) for chunk in self._ids[at]]
        return Side._make(chunks.side(self._db, self._ids[at]))

    def __iter__(self) -> Iterator[Side]:
        return (side for at in range(0, len(self), BATCH) for side in self[at : at + BATCH])


def survey(
    db: Connection,
    tenant: str,
    served: Sequence[chunks.Keyed],
    settled: Sequence[Chunk],
    model: str,
    scale: Scale,
    embed: Callable[[Sequence[str]], object],
    progress: Callable[[int, int], None] = lambda done, total: None,
    also: Sequence[tuple[int, int]] = (),
) -> list[Dispute]:
    """`settled` are those of the `served` that verdicts may be about. `also` are places in `served` to compare."""
    sides, place = _Stored(db, [one.id for one in served]), {one.id: at for at, one in enumerate(served)}
    firsts = {one.version: at for at, one in reversed(list(enumerate(served)))}

    @lru_cache(maxsize=BATCH)
    def opening(at: int) -> str:
        """Only if it is for the same readers, since no other text may supply a subject."""
        first = firsts[served[at].version]
        return sides[first].text if served[first].tag == served[at].tag else ""

    def vectors_of(places: Sequence[int]) -> Vectors:
        return _vectors(db, model, [served[at] for at in places])

    ordered = sorted(settled, key=lambda chunk: place[chunk.id])
    said = {
        (place[ordered[at].id], place[ordered[to].id]): verdict
        for (at, to), verdict in disputes.verdicts(db, tenant, [[chunk] for chunk in ordered]).items()
    }
    around = Surroundings(vectors_of, lambda texts: np.asarray(embed(texts), np.float32), scale.score, opening)
    found = in_store(sides, around, [*said, *also], progress)
    named = {served[at].id for pair in (*said, *(one[:2] for one in found)) for at in pair}
    return list(disputes.judged({place[one.id]: one for one in chunks.read(db, tenant, named)}, found, said))


def likely_pairs(
    db: Connection, served: Sequence[chunks.Keyed], model: str, scale: Scale
) -> list[tuple[chunks.Keyed, chunks.Keyed]]:
    """Passages of two documents that are on one matter, the closest first. Of copies, one stands for all."""
    distinct = list({one.vector: one for one in reversed(served)}.values())
    found, owners = _vectors(db, model, distinct), np.array([one.version for one in distinct])
    pairs = {(min(at, to), max(at, to)) for at, to, _ in nearest(found, owners, NEIGHBOURS)} if distinct else ()
    closeness = sorted(((scale.score(float(found[at] @ found[to])), at, to) for at, to in pairs), reverse=True)
    return [(distinct[at], distinct[to]) for own, at, to in closeness if own >= CLOSE]


def _vectors(db: Connection, model: str, of: Sequence[chunks.Keyed]) -> Vectors:
    packed = bytearray()
    for keys in batches((one.vector for one in of), BATCH):
        stored = vectors.read(db, model, keys)
        packed += b"".join(map(stored.__getitem__, keys))
    return np.frombuffer(packed, "<f4").reshape(len(of), -1 if of else 0)
