"""The one decision, for many callers at once: it is made once for all whom some rules can't tell apart.

A set of callers is an integer, with a bit for each.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, reduce
from operator import or_

from sourcegate.acl.rules import Caller, Places, Rules, place_refusal, refusal

_CLOSED = ("blocked", "held_back")
_TRAITS = ("principals", "answers_to", *_CLOSED)


def bits(positions: Iterable[int], size: int) -> int:
    packed = bytearray(size // 8 + 1)
    for position in positions:
        packed[position >> 3] |= 1 << (position & 7)
    return int.from_bytes(packed, "little")


def positions(chosen: int) -> Iterator[int]:
    digits, at = f"{chosen:b}"[::-1], -1
    while (at := digits.find("1", at + 1)) >= 0:
        yield at


class Crowd:
    def __init__(self, callers: Sequence[Caller | None], now: int) -> None:
        """None is refused everything. The callers must share one ceiling and the same paths."""
        self._callers, self._now = callers, now
        present = {at: caller for at, caller in enumerate(callers) if caller}
        self._all = bits(present, len(callers))
        self._having: dict[str, defaultdict[str, list[int]]] = {trait: defaultdict(list) for trait in _TRAITS}
        for at, caller in present.items():
            for trait, having in self._having.items():
                for name in getattr(caller, trait):
                    having[name].append(at)
        paths = next((caller.paths for caller in present.values()), None)
        self.places = frozenset((*self._having["blocked"], *self._having["held_back"], *(paths or ())))
        """The only ones that bear on anyone."""
        self._with, self.reaching = lru_cache(8192)(self._find_with), cache(self._reaching)

    def holding(self, principals: Iterable[str]) -> int:
        return self._with_any("principals", principals)

    def is_kept_as(self, other: "Crowd") -> bool:
        """Whether the same places are closed to the same callers in both."""
        return all(self._having[trait] == other._having[trait] for trait in _CLOSED)

    def passing(self, rules: Rules) -> int:
        possible, dividing = self._all, []
        for rule in (rule for rule in rules if rule.applies(self._now)):
            if rule.allow is not None:
                possible &= self.holding(rule.allow)
            if rule.deny:
                dividing += [self._with_any("answers_to", rule.deny), self.holding(rule.unless)]
        return self._decide(possible, dividing, lambda caller: refusal(rules, caller, self._now))

    def _reaching(self, places: Places) -> int:
        dividing = [self._with_any(trait, places.names) for trait in _CLOSED]
        return self._decide(self._all, dividing, lambda caller: place_refusal(places, caller))

    def _decide(self, among: int, dividing: Iterable[int], refused: Callable[[Caller], object]) -> int:
        parts = [among] if among else []
        for line in filter(None, dividing):
            parts = [side for part in parts for side in (part & line, part & ~line) if side]
        judged = ((part, self._callers[part.bit_length() - 1]) for part in parts)
        return sum(part for part, caller in judged if caller and refused(caller) is None)

    def _with_any(self, trait: str, names: Iterable[str]) -> int:
        having = self._having[trait]
        return reduce(or_, (self._with(trait, name) for name in names if name in having), 0)

    def _find_with(self, trait: str, name: str) -> int:
        return bits(self._having[trait].get(name, ()), len(self._callers))
