"""Fitting state, memory or turns into a number of tokens. None is ever shortened."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Generic

from sourcegate.api.assembly import Omission
from sourcegate.prompt.assembler.screen import One, Placed


class Pieces(Generic[One]):
    """A piece goes in or out whole. Those of equal priority are wanted in the order given."""

    def __init__(self, pieces: Sequence[list[Placed[One]]], cost: Callable[[One], int], gapless: bool = False) -> None:
        """With `gapless`, a piece that doesn't fit takes the rest of its priority with it."""
        self._pieces: list[list[Placed[One]]] = sorted(pieces, key=_priority, reverse=True)
        self._costs = [sum(cost(placed.item) for placed in piece) for piece in self._pieces]
        self._gapless = gapless
        self._chosen: set[int] = set()

    def fit(self, room: int) -> int:
        self._chosen, used = set(), 0
        for _, equals in groupby(range(len(self._pieces)), lambda at: _priority(self._pieces[at])):
            for at in equals:
                if used + self._costs[at] <= room:
                    self._chosen.add(at)
                    used += self._costs[at]
                elif self._gapless:
                    break
        return used

    def kept(self) -> list[One]:
        return [placed.item for placed in self._in_order(chosen=True)]

    def unfit(self) -> list[Placed[One]]:
        return self._in_order(chosen=False)

    def omitted(self) -> list[Omission]:
        return [placed.omission("budget") for placed in self.unfit()]

    def _in_order(self, chosen: bool) -> list[Placed[One]]:
        found = (placed for at, piece in enumerate(self._pieces) if (at in self._chosen) == chosen for placed in piece)
        return sorted(found, key=lambda placed: placed.at)


def _priority(piece: list[Placed[One]]) -> int:
    return max(placed.item.priority for placed in piece)
