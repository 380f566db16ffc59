"""What Sourcegate needs of an index, as checks that the tests and `sourcegate doctor` run on an empty one."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from sourcegate.api.doctor import Unmet
from sourcegate.retrieval import sampling
from sourcegate.retrieval.hybrid import Hit, matches, retrieve
from sourcegate.retrieval.index import Audience, Index, Point, Where, Writable
from sourcegate.retrieval.terms import Sparse

EAST = [1.0, 0.0]
IDS = range(1100)
"""The checks use no others, so deleting these empties the index."""


class Subject(Index, Writable, Protocol):
    def clear(self) -> None: ...


def point(
    id_: int, dense: list[float] = EAST, sparse: Sparse | None = None, shared: Iterable[int] = (), **payload: Any
) -> Point:
    usual = {"tenant": "t", "tag": 1, "starts": 0, "ends": 100, "facets": []}
    keys = [payload.get("tag", 1), *shared]
    counted = sampling.marks(keys, range(sampling.depth_of(str(id_))))
    return Point(id_, dense, sparse or {7: 1.0}, {**usual, "keys": keys, "counted": counted, **payload})


def scattered(ids: Iterable[int], tag: int = 1) -> list[Point]:
    """Each with 12 of 30 terms."""
    draws = ((id_, np.random.default_rng(id_)) for id_ in ids)
    return [
        point(id_, draw.random(2).tolist(), {int(term): draw.random() for term in draw.permutation(30)[:12]}, tag=tag)
        for id_, draw in draws
    ]


def where(
    tags: Collection[int] = (1,), within: frozenset[int] | None = None, without: Collection[int] = (), **more: Any
) -> Where:
    return Where(Audience("t", frozenset(tags), within, frozenset(without)), 50, **more)


def both_legs(index: Index, within: Where, weights: Sparse, depth: int) -> list[Hit]:
    return sorted(retrieve(index, within, EAST.copy, matches(index, within, weights, depth), depth))


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Unmet(f"{otherwise}. Don't serve from this Qdrant: use 1.19, or report this with its version.")


def _finds(index: Index, condition: Where, expected: Collection[int], behind: str) -> None:
    legs = {
        "An exact search": index.nearest(condition, EAST, 100),
        "A search of the graph": index.nearest(condition, EAST, 100, breadth=100),
        "A search by words": index.matching(condition, {7: 1.0}, 100),
    }
    for leg, found in legs.items():
        _expect(set(found) == set(expected), f"{leg} behind {behind} found {sorted(found)}, not {sorted(expected)}")


def emptiness(index: Subject) -> None:
    index.delete([1])
    _finds(index, where(), (), "nothing")


def filters(index: Subject) -> None:
    big = 2**62 + 1
    index.upsert(
        [
            point(1),
            point(2, tenant="other"),
            point(3, tag=2),
            point(4, starts=51, facets=[9]),
            point(5, ends=50),
            point(6, starts=50, facets=[big, 8]),
        ]
    )
    _finds(index, where(), {1, 6}, "a tenant, a tag and a date")
    _finds(index, where(tags=()), (), "no tags")
    _finds(index, where(tags=(1, 2)), {1, 3, 6}, "two tags")
    _finds(index, where(within=frozenset([big])), {6}, "a folder")
    _finds(index, where(within=frozenset([big - 1])), (), "a number that differs in its last bit")
    _finds(index, where(within=frozenset()), (), "no folders")
    _finds(index, where(without=[8]), {1}, "a block")
    _finds(index, where(timeless=9), {1, 4, 6}, "a date or a label")
    _finds(index, where(facets=((8, 9), (big,))), {6}, "two facets")
    _finds(index, where(ids=[1, 2, 3]), {1}, "some ids")
    _finds(index, where(lapsed=True), {4, 5}, "a date, turned round")


def shared_keys(index: Subject) -> None:
    shared, query = 2**60 - 1, {1: 1.0, 7: 1.0}
    index.upsert([point(tag, sparse={tag: 1.0, 7: 1.0}, tag=tag, shared=[shared] * (tag < 6)) for tag in range(1, 7)])
    short = Where(Audience("t", frozenset([shared, 1]), refused=frozenset([2]), newest=4), 50)
    _finds(index, short, {1, 3, 4}, "a shortened list of tags")
    _expect(
        index.matching(short, query, 9) == index.matching(where(tags=(1, 3, 4)), query, 9),
        "A shortened list of tags gave other scores than the whole list",
    )


def changes(index: Subject) -> None:
    index.upsert([point(1), point(2), point(3)])
    index.set_payload([2], {"keys": [5]})
    index.delete([3, 99])
    for _ in range(3):  # Each may reach another replica.
        _finds(index, where(), {1}, "a tag that was just taken away")
        _finds(index, where(tags=[5]), {2}, "a tag that was just given")


def hidden_points(index: Subject) -> None:
    query = dict.fromkeys(range(0, 30, 2), 1.0)
    visible = scattered(range(1, 80))
    index.upsert(visible)
    alone = both_legs(index, where(), query, 10)
    index.clear()
    # Hidden passages take ids too, which moves the visible ones to other shards.
    index.upsert(scattered(range(100, 300), 2) + [one._replace(id=one.id + 1000) for one in reversed(visible)])
    among_hidden = [hit._replace(id=hit.id - 1000) for hit in both_legs(index, where(), query, 10)]
    _expect(among_hidden == alone, "Hidden passages changed the scores of visible ones")


def bm25(index: Subject) -> None:
    index.upsert(points := scattered(range(1, 201)))
    for query in (range(5), range(100)):
        holders = {term: sum(term in one.sparse for one in points) for term in query}
        idf = {term: math.log(1 + (len(points) - held + 0.5) / (held + 0.5)) for term, held in holders.items()}
        expected = {one.id: sum(idf.get(term, 0) * weight for term, weight in one.sparse.items()) for one in points}
        for condition in (where(), replace(where(), ids=list(expected))):
            found = index.matching(condition, dict.fromkeys(query, 1.0), len(points))
            _expect(
                all(math.isclose(found.get(id_, 0), score, rel_tol=1e-5) for id_, score in expected.items()),
                "Scores by words are not those of BM25",
            )


def ties(index: Subject) -> None:
    index.upsert([*map(point, range(1, 61)), point(99, [0.0, 1.0], {8: 1.0})])
    found = {hit.id for hit in both_legs(index, where(), {7: 1.0}, 5)}
    _expect(found >= set(range(1, 61)), "Passages with equal scores were not all found")


CHECKS: dict[str, Callable[[Subject], None]] = {
    "An empty index finds nothing": emptiness,
    "Every search obeys every part of the filter": filters,
    "A shortened filter names the same passages": shared_keys,
    "A change is seen at once": changes,
    "Hidden passages move no score": hidden_points,
    "Scores are those of BM25": bm25,
    "No tie is split": ties,
}
