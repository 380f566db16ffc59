"""One side of a comparison. Each part of it is worked out only if it is asked for."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from sourcegate.conflicts import stored
from sourcegate.conflicts.amounts.folding import folded
from sourcegate.conflicts.statement import Statement
from sourcegate.conflicts.subject import Subject, family, subject_of
from sourcegate.conflicts.wording import Text, words

Vectors = NDArray[np.float32]


class Side(NamedTuple):
    document: str
    title: str
    headings: str
    """A JSON list."""
    header: str | None
    text: str
    statements: bytes


class Surroundings(NamedTuple):
    """What a comparison may need beyond the chunks. Sides are named by their places in the list."""

    vectors: Callable[[Sequence[int]], Vectors]
    """Those that are stored for them."""
    embed: Callable[[Sequence[str]], Vectors]
    score: Callable[[float], float]
    """From a cosine to 0 for unrelated texts, and 1 for equal ones."""
    opening: Callable[[int], str]
    """How the side's document begins, for whoever asks."""
    question: str = ""


class Passage:
    def __init__(self, side: Side) -> None:
        self.side = side
        # A backup may bring back what an earlier release stored.
        self._stored = side.statements if stored.is_current(side.statements) else stored.analyse(side.text, side.header)
        self.summary = stored.summary(self._stored)
        self.family = family(side.title)

    @cached_property
    def statements(self) -> list[Statement]:
        """Those with an amount or an obligation."""
        return stored.restored(self._stored)

    @cached_property
    def subject(self) -> Subject:
        return subject_of(self.side.document, self.side.title, tuple(orjson.loads(self.side.headings)))

    @cached_property
    def body(self) -> set[str]:
        return set(words(folded(self.side.text)))

    @cached_property
    def whole(self) -> Text:
        """With all that it stands under."""
        return Text(folded(f"{self.side.title} {self.side.headings} {self.side.header or ''} {self.side.text}"))


class Glance(NamedTuple):
    """As much of a passage as it takes to know which others to compare it with."""

    document: str
    family: str
    summary: stored.Summary

    @classmethod
    def at(cls, side: Side) -> "Glance":
        passage = Passage(side)
        return cls(side.document, passage.family, passage.summary)


passage_of = lru_cache(maxsize=2048)(Passage)
