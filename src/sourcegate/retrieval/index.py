"""The Qdrant seam: one description of points and queries, for both adapters."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from sourcegate.retrieval import sampling
from sourcegate.retrieval.terms import Sparse
from sourcegate.retrieval.walk import OVERSAMPLING, Walk

FORMAT = 3
"""Raise it whenever the same chunk would become another point. An index of another format is built again."""
DENSE = "dense"
SPARSE = "bm25"
KEYWORD_FIELDS = ("tenant",)
MATCHED_FIELDS = ("keys", "counted", "facets")
RANGE_FIELDS = ("starts", "ends", "tag")
DAY = 24 * 3600 * 1000

Scores = dict[int, float]
"""By point id, best first."""
Stale = Mapping[int, Mapping[str, Any] | None]
"""The points that an index holds wrongly, if at all: the payload that each should have, or None for no point."""


def made_for(catalog_id: str, model: str) -> str:
    return f"{catalog_id}/{model}/{FORMAT}"


class Point(NamedTuple):
    id: int
    dense: list[float]
    sparse: Sparse
    payload: dict[str, Any]


@dataclass(frozen=True)
class Audience:
    """The points that a caller may read."""

    tenant: str
    keys: frozenset[int]
    """A point must have one of these. Its keys are its access tag and, for a shorter list, some that it shares."""
    within: frozenset[int] | None = None
    """If given, a point must have one of these facets."""
    without: frozenset[int] = frozenset()
    refused: frozenset[int] = frozenset()
    """Keys that a point must not have."""
    newest: int | None = None
    """With shared keys: the last tag that was decided. Another worker may have written later ones since."""

    def admits(self, payload: Mapping[str, Any]) -> bool:
        """As the filter does, for a point of its tenant."""
        keys, facets = set(payload["keys"]), set(payload["facets"])
        return (
            bool(keys & self.keys)
            and (self.within is None or bool(facets & self.within))
            and not (facets & self.without or keys & self.refused)
            and (self.newest is None or payload["tag"] <= self.newest)
        )


@dataclass(frozen=True)
class Where:
    audience: Audience
    at: int | None
    """A point must be in force at this time, if one is given..."""
    timeless: int | None = None
    """...or have this facet."""
    facets: tuple[tuple[int, ...], ...] = ()
    """A point must have one facet of each group."""
    ids: Collection[int] | None = None
    lapsed: bool = False
    """Turns `at` round: a point must be out of force."""


class Writable(Protocol):
    def upsert(self, points: Sequence[Point]) -> None: ...
    def set_payload(self, ids: list[int], payload: dict[str, Any]) -> None: ...
    def delete(self, ids: list[int]) -> None: ...


class Index(Protocol):
    model: str

    def walk(self, where: Where) -> Walk: ...

    def nearest(self, where: Where, vector: list[float], limit: int, breadth: int | None = None) -> Scores:
        """Exact, unless it is given a breadth to walk the graph with."""
        ...

    def matching(self, where: Where, weights: Sparse, limit: int) -> Scores:
        """BM25, with the IDF taken over `where.audience`, as `sampling` says.

        Scores vary in their last bits with what else the index holds, except when `where.ids` is given.
        """
        ...


class Filters:
    """Builds Qdrant filters, and sizes searches by them. Edge and the client name all but two models alike."""

    def __init__(
        self,
        models: Any,
        range_: Callable[..., Any],
        has_id: Callable[[Collection[int]], Any],
        count: Callable[[Any, bool], int],
        stale: Stale | None = None,
    ) -> None:
        """`count` gives the number of points that pass a filter: exactly, or else by Qdrant's quick estimate."""
        self._models, self._range, self._has_id, self._count = models, range_, has_id, count
        self._stale = stale or {}
        self._readable = lru_cache(maxsize=128)(self._conditions)
        self.corpus = lru_cache(maxsize=128)(self._corpus)
        self._walk = lru_cache(maxsize=128)(self._estimate)

    def walk(self, where: Where, revision: int) -> Walk:
        """The share that passes changes little within a day."""
        return self._walk(replace(where, at=where.at and where.at // DAY * DAY), revision)

    def _estimate(self, where: Where, revision: int) -> Walk:
        # Qdrant multiplies the shares of conditions, and the keys already imply the tenant.
        return Walk(self._count(None, False), self._count(self._filter(where), False))

    def dense_params(self, breadth: int | None) -> Any:
        models = self._models
        if breadth is None:
            return models.SearchParams(exact=True)
        return models.SearchParams(
            hnsw_ef=breadth,
            acorn=models.AcornSearchParams(enable=True, max_selectivity=1.0),
            quantization=models.QuantizationSearchParams(rescore=True, oversampling=OVERSAMPLING),
        )

    def _corpus(self, audience: Audience, revision: int) -> Any:
        """What IDF is counted over. A key belongs to one tenant, and each further condition would cost a pass.

        A file's earlier states are not `counted`: otherwise an edit to a hidden section, which repeats the
        visible ones in a new version, would move their scores. `revision` is there for the cache.
        """

        def sample(level: int) -> Any:
            must, must_not = self._conditions(audience, level)
            return self._models.Filter(must=must, must_not=must_not or None)

        return sample(sampling.level_for(lambda level: self._count(sample(level), True)))

    def _conditions(self, audience: Audience, level: int | None = None) -> tuple[list[Any], list[Any]]:
        """What a readable point must and must not meet; with `level`, one that is in that sample."""
        # Never `should`: an empty one matches everything, while an empty MatchAny matches nothing.
        keys = audience.keys
        must = [self._any("keys", keys) if level is None else self._any("counted", sampling.marks(keys, [level]))]
        if audience.within is not None:
            must.append(self._any("facets", audience.within))
        must_not = [
            self._any(field, values)
            for field, values in (("facets", audience.without), ("keys", audience.refused))
            if values
        ]
        if audience.newest is not None:
            must_not.append(self._beyond("tag", gt=audience.newest))
        if closed := [
            point
            for point, payload in self._stale.items()
            if payload is None or (payload["tenant"] == audience.tenant and not audience.admits(payload))
        ]:
            must_not.append(self._has_id(closed))
        return must, must_not

    def where(self, where: Where) -> Any:
        models = self._models
        return self._filter(
            where, models.FieldCondition(key="tenant", match=models.MatchValue(value=where.audience.tenant))
        )

    def _filter(self, where: Where, *more: Any) -> Any:
        models = self._models
        readable = self._readable if where.ids is None else self._conditions  # One for a few ids is used once.
        must, must_not = map(list, readable(where.audience))
        must += (*more, *(self._any("facets", group) for group in where.facets))
        if where.ids is not None:
            must.insert(0, self._has_id(where.ids))
        if where.at is not None:
            # Said in the negative: Qdrant sizes a range by walking it, and nearly every point is outside these two.
            untimely = [self._beyond("starts", gt=where.at), self._beyond("ends", lte=where.at)]
            if where.lapsed:
                must.append(models.Filter(should=untimely))
            elif where.timeless is not None:
                timeless = self._any("facets", [where.timeless])
                must.append(models.Filter(should=[timeless, models.Filter(must_not=untimely)]))
            else:
                must_not += untimely
        return models.Filter(must=must, must_not=must_not or None)

    def _beyond(self, key: str, **bound: int) -> Any:
        return self._models.FieldCondition(key=key, range=self._range(**bound))

    def _any(self, key: str, values: Collection[int]) -> Any:
        return self._models.FieldCondition(key=key, match=self._models.MatchAny(any=list(values)))
