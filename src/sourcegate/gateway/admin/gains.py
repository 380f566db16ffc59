"""Who reads what after a change that they could not read before it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, reduce
from heapq import nsmallest
from operator import or_
from typing import NamedTuple

from sourcegate.acl.crowd import Crowd
from sourcegate.acl.rules import Rules, level_of
from sourcegate.api.access import Gain, Gains, Labelled
from sourcegate.api.fields import LEVELS, Sensitivity
from sourcegate.catalog import tags
from sourcegate.catalog.encoding import load
from sourcegate.catalog.places import places_among
from sourcegate.identity.census import Census
from sourcegate.identity.people import People


class Opened(NamedTuple):
    """Some text of a document, and the set of callers who gain it."""

    document: str
    level: int
    callers: int


def opened(people: People, rules: Mapping[int, Rules], before: Crowd, after: Crowd) -> Iterator[Opened]:
    """Where the callers change, and the rules by tag stay."""
    passing = {tag: (before.passing(own), now) for tag, own in rules.items() if (now := after.passing(own))}
    if before.is_kept_as(after):
        passing = {tag: (then, now) for tag, (then, now) in passing.items() if now & ~then}
    levels = {tag: level_of(rules[tag], people.now) for tag in passing}
    bearing, tags_of = before.places | after.places, cache(load)
    for version in tags.versions_with(people.db, people.tenant, passing) if passing else ():
        places = places_among(version, bearing)
        reached, reaches = before.reaching(places), after.reaching(places)
        for tag in tags_of(version.tags):
            then, now = passing.get(tag, (0, 0))
            if callers := now & reaches & ~(then & reached):
                yield Opened(version.document, levels[tag], callers)


def summary(census: Census, found: Iterable[Opened], limit: int) -> Gains:
    by_callers: defaultdict[int, dict[str, int]] = defaultdict(dict)
    every: dict[str, int] = {}
    for document, level, callers in found:
        for levels in (by_callers[callers], every):
            levels[document] = max(level, levels.get(document, level))

    def weight(callers: int) -> tuple[int, int, int, str]:
        levels = by_callers[callers]
        return -max(levels.values()), -census.count(callers), -len(levels), min(levels)

    def gain(callers: int) -> Gain:
        levels = by_callers[callers]
        first = nsmallest(limit, levels, key=lambda document: (-levels[document], document))
        return Gain(
            **vars(census.reach(callers, limit)),
            users=census.users(callers, limit),
            documents=len(levels),
            sensitivities=_counted(levels),
            listed=[Labelled(document=document, sensitivity=LEVELS[levels[document]]) for document in first],
        )

    return Gains(
        widens=bool(every),
        people=census.count(reduce(or_, by_callers, 0)),
        documents=len(every),
        sensitivities=_counted(every),
        gains=list(map(gain, nsmallest(limit, by_callers, key=weight))),
        more=max(len(by_callers) - limit, 0),
        roles=[],
        keys=[],
        notes=[],
    )


def _counted(levels: Mapping[str, int]) -> dict[Sensitivity, int]:
    return {LEVELS[level]: count for level, count in sorted(Counter(levels.values()).items(), reverse=True)}
