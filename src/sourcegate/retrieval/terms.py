"""BM25 terms: Han unigrams and bigrams, stemmed English words, and numbers and codes kept whole.

Qdrant multiplies in the IDF at query time, over the points that the caller can read.
"""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from operator import add
from zlib import crc32

import regex

from sourcegate.text.scripts import UNSPACED, UNSPACED_RUN, folded, is_unspaced, simplified
from sourcegate.text.stems import beginning, stem, stems

Sparse = dict[int, float]

K1 = 1.2
B = 0.9
USUAL_BYTES = 600
"""Stands in for the average length. The real average would let hidden text move visible scores.

Length is in UTF-8 bytes, of which a Chinese and an English text that say the same have about as many.
"""

LOOSE_COMPOUND = 0.3

_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+"
_TOKEN = regex.compile(rf"([{UNSPACED}]+)|({_WORD}(?:[-_./]{_WORD})*)", regex.V1)
_NOISE = regex.compile(r"\p{Cf}|(?<=\d),(?=\d{3}\b)|['’]s\b|(?<=\])\([^()\s]*\)")
_PADDING = regex.compile(r"\]\([^()]*\)|  +|--+")
"""A link's address and a table's padding make a passage no wordier."""
_JOINER = regex.compile(r"[-_./]")
_STOP_WORDS = (
    "a about am an and any are as at be been being but by can could did do does for from had has have he her his how "
    "i if in into is it its many me much my of on or our she should so such than that the their them then there these "
    "they this those to was we were what when where which who whom why will with would you your"
)
_STOP = frozenset(_STOP_WORDS.split())
ASKING = regex.compile(
    r"请问|什么是|[是有]?什么|为什么|怎[么样]+办?|如何|哪[些个里儿]?|有?多[少久]|是否|能否|[吗呢啊呀]"
)
"""What the stop words are to English. A passage that answers has no call to repeat them."""
_PARTICLES = frozenset(("in", "out", "on", "off", "up", "down", "over", "back"))


def terms(text: str, compounds: bool = True) -> list[str]:
    """With `compounds`, "log in", "log-in" and "login" have a term in common, which "log out" lacks. So do "e-mail"
    and "email".
    """
    found: list[str] = []
    before = ""
    for run, word in _TOKEN.findall(_NOISE.sub("", folded(text))):
        if run:
            found += run
            found += map(add, run, run[1:])
        else:
            found += _word_terms(word, compounds)
            if compounds and word in _PARTICLES and before.isalpha() and before not in _STOP:
                found += _word_terms(before + word, False)
        before = word
    return found


@lru_cache(maxsize=100_000)
def _word_terms(word: str, compounds: bool) -> tuple[str, ...]:
    parts = _JOINER.split(word)
    own = tuple(stems(part for part in parts if part not in _STOP))
    if len(parts) > 1 and not word.replace("-", "").replace("/", "").isalpha():
        return word, *own
    is_compound = compounds and len(parts) == 2 and (parts[1] in _PARTICLES or len(parts[0]) == 1)
    return (*own, stem("".join(parts))) if is_compound else own


class Keywords:
    """A question's words, for a quick look at how many of them a text holds."""

    def __init__(self, question: str, paraphrases: Iterable[str] = ()) -> None:
        self.paraphrases = list(map(Keywords, paraphrases))
        found = set(terms(ASKING.sub(" ", simplified(question)), compounds=False) or terms(question, compounds=False))
        words = {term for term in found if len(term) > 1 or not UNSPACED_RUN.match(term)} or found
        self.words = sorted(set(map(beginning, words)))
        self.unspaced = is_unspaced(question)
        self.size = len(question.encode(errors="replace"))

    def found_in(self, text: str, is_folded: bool = False) -> list[str]:
        plain = text if is_folded else folded(text)
        return [word for word in self.words if word in plain and (not word.isascii() or has_word(plain, word))]

    def coverage(self, text: str, is_folded: bool = False) -> float:
        """Of the question's words, or of a paraphrase's if that is more."""
        plain = text if is_folded else folded(text)
        return max(len(one.found_in(plain, True)) / (len(one.words) or 1) for one in (self, *self.paraphrases))


def has_word(text: str, word: str) -> bool:
    """Whether some word of the text begins so."""
    at = text.find(word)
    while at > 0 and text[at - 1].isascii() and text[at - 1].isalnum():
        at = text.find(word, at + 1)
    return at >= 0


def passage_weights(text: str, usual: int = USUAL_BYTES) -> Sparse:
    size = len(_PADDING.sub("", text).encode())
    damping = K1 * (1 - B + B * size / usual)
    return {term: count * (K1 + 1) / (count + damping) for term, count in _counted(text).items()}


def query_weights(text: str) -> Sparse:
    """Two words in a row may be no compound at all, as in "effect on", so they count for less than with a hyphen."""
    sure = {hashed(term) for word in text.split() for term in terms(word)}
    return {term: 1.0 if term in sure else LOOSE_COMPOUND for term in _counted(text)}


def _counted(text: str) -> Counter[int]:
    return Counter(map(crc32, map(str.encode, terms(text))))


def hashed(term: str) -> int:
    return crc32(term.encode())
