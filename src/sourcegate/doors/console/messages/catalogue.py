"""The English that the source says, and its Chinese, from the files in `zh/`.

A key is one sentence without its full stop, with `{}` for each value. It is in one of three tables:

- `sentences`.
- `phrases`, which stand within sentences. One is tried only where no sentence fits.
- `words`, which are translated only where a translation asks for it, since they could be names elsewhere.

A translation takes the values in order, or by number from `{0}`. Spaces between Chinese and a value are added for it.
A value is kept as it is, unless it has a kind, as in `{:s}` or `{1:s}`:

    s  a message or a phrase          n  a number, or several
    o  a rule's origin                p  principals, as `in_words` joins them
    w  one of `words`, or a list      l  names, perhaps ending "and 3 more"
    q  an amount, or one of `words`   c  choices in quotes, as Pydantic lists them
"""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

PLACEHOLDER = re.compile(r"\{(\d?)(?::([sowqnplc]))?\}")
_WORD = re.compile(r"[a-z]+")
_SHAPES = {
    "n": re.compile(r"\d[\d,. ]*\Z"),
    "o": re.compile(r"the |its |--|front "),
    "q": re.compile(r".{1,60}\Z"),
    "c": re.compile(r"['\d]"),
}
"""How a value of each kind begins. Without these, a short entry would fit text that is none of ours."""


class Slot(NamedTuple):
    value: int
    kind: str


class Entry:
    def __init__(self, english: str, chinese: str, is_phrase: bool) -> None:
        self.english, self.is_phrase = english, is_phrase
        self.literals = uncapitalised(english).split("{}")
        self.chinese = PLACEHOLDER.split(chinese)[::3]
        self.slots = [Slot(int(n or at), kind) for at, (n, kind) in enumerate(PLACEHOLDER.findall(chinese))]
        self.has_colon = ": " in english and not is_phrase
        # Of two that fit, the outer must win: what stands before a colon, or a phrase that follows another, as in
        # "ORIGIN, in VERSION". Otherwise it is the one that leaves less to its values.
        is_outer = any(slot.kind == "o" for slot in self.slots) if is_phrase else self.has_colon
        self.rank = (not is_phrase, is_outer, sum(map(len, self.literals)))

    def values(self, text: str) -> list[str] | None:
        """None unless the text fits. It is read once, from the left, with no going back."""
        first, *others = self.literals
        if uncapitalised(text[: len(first)]) != first:
            return None
        if not others:
            return [] if len(text) == len(first) else None
        at, end, values = len(first), len(text) - len(others[-1]), []
        if end <= at or not text.endswith(others[-1]):
            return None
        for literal in others[:-1]:
            if (found := _find(text, literal, at, end)) < 0:
                return None
            values.append(text[at:found])
            at = found + len(literal)
        values.append(text[at:end])
        fits = all(_SHAPES[kind].match(values[value]) for value, kind in self.slots if kind in _SHAPES)
        return values if fits else None


def _find(text: str, literal: str, start: int, end: int) -> int:
    """Its first place outside the quotes that the value opens, or failing that its first."""
    first = found = text.find(literal, start, end)
    quotes = 0
    while found >= 0:
        if (quotes := quotes + text.count('"', start, found)) % 2 == 0:
            return found
        start, found = found, text.find(literal, found + 1, end)
    return first


def uncapitalised(text: str) -> str:
    return text[:1].lower() + text[1:]


class Fit(NamedTuple):
    entry: Entry
    values: list[str]


class Catalogue:
    def __init__(self, entries: list[Entry], words: dict[str, str]) -> None:
        self.entries, self.words = {entry.english: entry for entry in entries}, words
        # Each entry is filed under its rarest word, so that a text is held against only a few.
        whole = {entry: _WORD.findall(re.sub(r"\w*\{\}\w*", " ", entry.english.lower())) for entry in entries}
        counts = Counter(word for words in whole.values() for word in words)
        self._by_word = defaultdict(list)
        for entry, own in whole.items():
            self._by_word[min(own, key=counts.__getitem__)].append(entry)

    def fit(self, text: str) -> Fit | None:
        near = (entry for word in dict.fromkeys(_WORD.findall(text.lower())) for entry in self._by_word.get(word, ()))
        fits = (Fit(entry, values) for entry in near if (values := entry.values(text)) is not None)
        return max(fits, key=lambda fit: fit.entry.rank, default=None)


def tables() -> Iterator[tuple[str, str, dict[str, str]]]:
    """Each with its file's name and its own."""
    for file in sorted((files(__package__) / "zh").iterdir(), key=str):
        for name, table in tomllib.loads(file.read_text("utf-8")).items():
            yield file.name, name, table


@cache
def catalogue() -> Catalogue:
    entries: list[Entry] = []
    words: dict[str, str] = {}
    for _, name, table in tables():
        if name == "words":
            words |= table
        else:
            entries += (Entry(english, chinese, name == "phrases") for english, chinese in table.items())
    return Catalogue(entries, words)
