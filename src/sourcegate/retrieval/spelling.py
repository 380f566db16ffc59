"""What a mistyped word may have been meant as, judged by some texts that are known to be on the subject."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from string import ascii_lowercase

from rapidfuzz import process
from rapidfuzz.distance import OSA

WORD = re.compile(r"(?<![a-z0-9_./-])[a-z]{4,24}(?![a-z0-9_/-]|\.[a-z0-9])")
"""In lower case. Codes and file names are taken as they are typed."""
LONG_WORD = 8
"""From this length on, two slips are allowed for."""
SYLLABLES = 3
"""So many Chinese characters in a row must sound alike. Any two sound like some other word."""

USES = 3
"""And the text must use them this often, as it does a term of its subject."""

FUNCTION_WORDS = frozenset("的地得是时了着过在再有于与和或及以已为未不否么吗呢个位这那哪些也都就还要能可何如什怎")
_HAN_RUN = re.compile(rf"[\u4e00-\u9fff]{{{SYLLABLES},}}")


def one_slip_from(word: str) -> set[str]:
    """With a letter dropped, added or changed, or two swapped. The first letter is seldom the wrong one."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    found = {
        left + letter + right[skip:] for left, right in cuts for letter in ("", *ascii_lowercase) for skip in (0, 1)
    }
    return (found | {left + right[1::-1] + right[2:] for left, right in [("", word), *cuts]}) - {word}


def closest(typed: str, text: str) -> tuple[int, str] | None:
    """The text's word that is fewest slips away, and of those the commonest, with the number of slips."""
    words = Counter(word for word in re.findall("[a-z]{3,}", text) if word[0] in typed[:2])
    slips = 1 + (len(typed) >= LONG_WORD)
    near = process.extract(typed, list(words), scorer=OSA.distance, score_cutoff=slips, limit=None)
    best = min(((int(distance), -words[word], word) for word, distance, _ in near), default=None)
    return best and (best[0], best[2])


def by_sound(typed: str, text: str) -> str:
    """With each character that a pinyin keyboard offered in place of the one that the text has there."""
    for run in _HAN_RUN.findall(typed):
        for start in range(len(run) - SYLLABLES + 1):
            written = run[start : start + SYLLABLES]
            if written not in text and FUNCTION_WORDS.isdisjoint(written):
                typed = typed.replace(written, next(_sounding_like(written, text), written))
    return typed


def _sounding_like(written: str, text: str) -> Iterator[str]:
    for at, character in enumerate(written):
        before, after = written[:at], written[at + 1 :]
        # A pair that the text has too is a word, and no slip.
        pairs = (pair for pair in (before[-1:] + character, character + after[:1]) if len(pair) == 2)
        if not any(pair in text for pair in pairs):
            for other, uses in Counter(_between(before, after, text)).most_common():
                if uses >= USES and sound(other) == sound(character):
                    yield before + other + after


def _between(before: str, after: str, text: str) -> Iterator[str]:
    anchor, offset = (before, len(before)) if before else (after, -1)
    found = text.find(anchor, 1)
    while found >= 0:
        if text.startswith(after, found + offset + 1):
            yield text[found + offset : found + offset + 1]
        found = text.find(anchor, found + 1)


@cache
def sound(character: str) -> str:
    os.environ["PYPINYIN_NO_PHRASES"] = "true"  # Its table of phrases is slow to load, and one character needs none.
    from pypinyin import lazy_pinyin

    return "".join(lazy_pinyin(character))
