"""Which questions ask the same thing.

A cosine alone can't tell: a typo moves a short question further than swapping "create" for "delete" moves a long one.
So how close two questions must lie depends on how their words differ.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import regex
from numpy.typing import NDArray
from rapidfuzz.distance import OSA

from sourcegate.retrieval.scales import Scale
from sourcegate.retrieval.spelling import FUNCTION_WORDS, LONG_WORD, sound
from sourcegate.retrieval.terms import ASKING, terms
from sourcegate.text.scripts import UNSPACED, UNSPACED_RUN, folded, is_unspaced
from sourcegate.text.stems import stem

SAME_WORDS, MORE_WORDS, OTHER_WORDS = 0.5, 0.77, 0.865
"""The least score if they differ by slips alone; if one only adds words, or is a translation; if each has its own."""
CANDIDATES = 8

_SPACING = regex.compile(rf"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")
_EDGES = " ?!.,;:。、…~\"'“”‘’"
_WORD = regex.compile(rf"[{UNSPACED}]|[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+[+#]*", regex.V1)
_ASKS_FOR = frozenset(("when", "where", "who", "why"))
"""A search passes over these, but they tell one question from another."""


def plain(question: str) -> str:
    """Without differences of case, width, Chinese script, spacing, or the marks around it."""
    spaced = _SPACING.sub("", " ".join(folded(question).split()))
    return spaced.strip(_EDGES) or spaced


def grouped(questions: Sequence[str], vectors: NDArray[np.float32], scale: Scale) -> list[int]:
    """For each `plain` question, the position of the first of its group. The most typical should come first.

    A question joins a group by being like its first, or by having a member's words, so that a group can't drift.
    """
    words, firsts = cache(lambda at: _words(questions[at])), list[int]()
    for at, nearest in enumerate(_nearest_earlier(vectors, scale)):
        for other, score in nearest:
            needed = _needed(words(at), words(other), is_unspaced(questions[at]) != is_unspaced(questions[other]))
            if score >= needed and (firsts[other] == other or needed == SAME_WORDS):
                firsts.append(firsts[other])
                break
        else:
            firsts.append(at)
    return firsts


def _nearest_earlier(vectors: NDArray[np.float32], scale: Scale) -> Iterator[list[tuple[int, float]]]:
    least = scale.unrelated + SAME_WORDS * (1 - scale.unrelated)
    for start in range(0, len(vectors), 256):
        for at, cosines in enumerate(vectors[start : start + 256] @ vectors[: start + 256].T, start):
            near = np.flatnonzero(cosines[:at] >= least)
            best = near[np.argsort(-cosines[near], kind="stable")[:CANDIDATES]]
            yield [(int(other), scale.score(float(cosines[other]))) for other in best]


def _words(question: str) -> dict[str, str]:
    """By their stems. Each Chinese character is one."""
    found = _WORD.findall(ASKING.sub(" ", question))
    return {stem(word): word for word in found if word in _ASKS_FOR or (word not in FUNCTION_WORDS and terms(word))}


def _needed(one: dict[str, str], other: dict[str, str], across_scripts: bool) -> float:
    own, others = ([these[key] for key in these.keys() - those.keys()] for these, those in ((one, other), (other, one)))
    if all(any(not word.isalpha() for word in side) for side in (own, others)):
        return float("inf")  # Another year, amount or error code is another question.
    if across_scripts or not (one and other):
        return MORE_WORDS if across_scripts else OTHER_WORDS
    unmatched = sum(
        any(not any(_is_slip(word, twin) for twin in those) for word in these)
        for these, those in ((own, others), (others, own))
    )
    return (SAME_WORDS, MORE_WORDS, OTHER_WORDS)[unmatched]


def _is_slip(word: str, other: str) -> bool:
    if UNSPACED_RUN.match(word):
        return bool(UNSPACED_RUN.match(other)) and sound(word) == sound(other)
    # The first letter is seldom the wrong one, and "maternity" is not "paternity".
    shortest = min(len(word), len(other))
    slips = (shortest >= 4) + (shortest >= LONG_WORD)
    return word[0] == other[0] and word.isalpha() and OSA.distance(word, other, score_cutoff=slips) <= slips
