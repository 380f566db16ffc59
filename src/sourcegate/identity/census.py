"""The people within some principals, in cohorts that no rule tells apart, so that they can be counted."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from heapq import nsmallest
from itertools import chain
from typing import NamedTuple

from sourcegate.acl.accounts import anyone_in
from sourcegate.acl.crowd import Crowd, bits, positions
from sourcegate.acl.rules import Caller, Rules
from sourcegate.api.access import Reach
from sourcegate.api.principals import EVERYONE
from sourcegate.catalog import roster
from sourcegate.catalog.database import Connection
from sourcegate.identity.caller import Obstacles, why_disabled
from sourcegate.identity.graph import AS_IT_IS, Supposed
from sourcegate.identity.people import People

_DIRECTORY = anyone_in("")


class View(NamedTuple):
    """Who is who, and what blocks them: as it is, or as it would be."""

    people: People
    obstacles: Obstacles
    stale: list[str]
    """The directories and places that it takes for fresh."""

    @classmethod
    def when_synced(cls, db: Connection, tenant: str, now: int, supposed: Supposed = AS_IT_IS) -> "View":
        """What is stale is closed only until the next sync, so a count that left it out would mislead."""
        obstacles = Obstacles(people := People(db, tenant, now, supposed))
        stale = sorted((*people.stale, *obstacles.stale))
        people.stale.clear()
        obstacles.stale.clear()
        return cls(people, obstacles, stale)

    def caller(self, principal: str) -> Caller | None:
        """A group stands for a member who is in no other, and likewise a directory. None if they are disabled."""
        people, seeds = self.people, (EVERYONE, principal)
        if principal.startswith("user:") and why_disabled(people, [principal]):
            return None
        own = frozenset(people.as_member(principal) if principal.startswith("group:") else ())
        held = own.union(people.reach(seeds))
        return self.obstacles.before(Caller(held, held.union(people.reach(seeds, granting=False))))


def bearing(rules: Iterable[Rules], obstacles: Obstacles) -> set[str]:
    """Each principal that can decide anything."""
    every = chain(rules, (hold.rules for hold in obstacles.holds))
    return {named for own in every for rule in own for named in rule.named} | {who for who, _ in obstacles.blocks}


def everybody(people: People, named: Iterable[str]) -> set[str]:
    """Principals within which each known user is."""
    own = {f"user:{name}" for name in roster.local_users(people.db, people.tenant)}
    return {EVERYONE, *own, *(one for one in named if one.startswith("user:")), *map(anyone_in, people.directories)}


class Census:
    """Each of `crowds` has a bit for each cohort, and then for each stand-in for people who aren't known."""

    def __init__(
        self,
        views: Sequence[View],
        among: Collection[str],
        named: set[str],
        stand_ins: Iterable[str] = (),
        without: Collection[str] = (),
    ) -> None:
        """The first view says who is `among` those principals. Callers keep only the principals that are `named`."""
        people = views[0].people
        lists = list(people.alike(among, named))
        self._stand_ins = sorted({*stand_ins, *(one for one in among if one.startswith((EVERYONE, _DIRECTORY)))})
        for view in views:
            view.people.prefetch([*(users[0] for users in lists), *self._stand_ins])

        def callers(principal: str) -> tuple[Caller | None, ...]:
            found = (view.caller(principal) for view in views)
            return tuple(
                one and replace(one, principals=one.principals & named, answers_to=one.answers_to & named)
                for one in found
            )

        cohorts: defaultdict[tuple[Caller | None, ...], list[str]] = defaultdict(list)
        counted = set(without)  # Someone who has accounts in two directories is listed by each.
        for users in lists:
            if new := set(users) - counted:
                counted |= new
                cohorts[callers(users[0])] += new
        self._users, self._now = [sorted(users) for users in cohorts.values()], people.now
        self._callers = [*cohorts, *map(callers, self._stand_ins)]
        sizes = [len(users) for users in self._users]
        self._sizes = [
            bits((at for at, size in enumerate(sizes) if size >> digit & 1), len(sizes))
            for digit in range(max(sizes, default=0).bit_length())
        ]
        """For each binary digit, the cohorts whose size has it."""
        self.enabled = sum(size for size, own in zip(sizes, cohorts, strict=True) if own[0])

    def crowd(
        self, view: int = 0, ceiling: int | None = None, paths: Collection[str] = (), acted_for: Collection[str] = ()
    ) -> Crowd:
        """Under a key's limits."""
        callers = [own[view] for own in self._callers]
        if acted_for:
            callers = [one if one and not one.principals.isdisjoint(acted_for) else None for one in callers]
        if ceiling is not None:
            callers = [one and replace(one, ceiling=ceiling) for one in callers]
        if paths:
            callers = [one and replace(one, paths=frozenset(paths)) for one in callers]
        return Crowd(callers, self._now)

    def count(self, chosen: int) -> int:
        return sum((chosen & having).bit_count() << digit for digit, having in enumerate(self._sizes))

    def users(self, chosen: int, limit: int) -> list[str]:
        own = (self._users[at][:limit] for at in positions(chosen) if at < len(self._users))
        return [user.removeprefix("user:") for user in nsmallest(limit, chain.from_iterable(own))]

    def reach(self, chosen: int, limit: int) -> Reach:
        others = [self._stand_ins[at] for at in positions(chosen >> len(self._users))]
        everyone = EVERYONE in others

        def bare(prefix: str) -> list[str]:
            return [] if everyone else [one.removeprefix(prefix) for one in others if one.startswith(prefix)][:limit]

        return Reach(people=self.count(chosen), everyone=everyone, directories=bare(_DIRECTORY), groups=bare("group:"))
