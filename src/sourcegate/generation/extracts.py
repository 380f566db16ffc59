"""The exact sentences that say most about some passages. No model is used."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sourcegate.api.reading import Evidence
from sourcegate.prompt import render
from sourcegate.prompt.tokens import count
from sourcegate.retrieval.terms import terms
from sourcegate.search import assertions
from sourcegate.text import roles
from sourcegate.text.sentences import sentences

# What a sentence's worth is multiplied by: if it opens the text or its section, has a number, or is a fragment; and
# for each sentence of its section that has been taken.
FIRST, OPENING, NUMBER, FRAGMENT, CROWDED = 2.0, 1.4, 1.15, 0.5, 0.75
# Likewise for a term: in a heading, in the question, and for each sentence taken that has it.
HEADING, ASKED, COVERED = 1.5, 4.0, 0.3
CITING = 10
"""About how many tokens a sentence's citation takes."""

_FENCED = r"^ *(?P<fence>```|~~~).*?(?:^ *(?P=fence)|\Z)"
_BLOCK = re.compile(rf"{_FENCED}|(?P<row>^ *\|[^\n]*)|(?P<prose>(?:^(?! *(?:\||```|~~~))[^\n]*\n?)+)", re.M | re.S)
_RULE = re.compile(r"[ |:-]+")
_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s|\d{1,3}、|[（(]\w{1,3}[)）]")
_FRAGMENT = re.compile(
    r"^(?:\||\d+[.)] |(?:This|That|These|Those|It|They|Then|Also)\b|该|此|这|上述|以上|其中)|[:：]\W*$|</"
)
"""A row, a step, HTML, or a sentence that points back or on."""
_STRUCK = re.compile(r"~~.+?~~", re.DOTALL)


class Original(NamedTuple):
    """A passage, or a turn of a conversation."""

    citation: str
    text: str
    place: str
    """Its section, or its speaker."""
    may_leave: bool
    """It is within the language model's ceiling."""
    evidence: Evidence | None = None

    @classmethod
    def of(cls, evidence: Evidence, place: str, may_leave: bool) -> "Original":
        return cls(evidence.citation, render.as_read(evidence), place, may_leave, evidence)

    @property
    def shown(self) -> list[str]:
        """All that `verify` would look in."""
        return list(assertions.shown(self.evidence)) if self.evidence else [self.text]


class Point(NamedTuple):
    original: int
    """The place of the one that it cites."""
    start: int
    text: str
    under: str | None = None
    generated: bool = False

    @property
    def cost(self) -> int:
        return count(self.text) + count(self.under or "") + CITING


def points_of(at: int, original: Original) -> list[Point]:
    """Its sentences that can stand alone, each with what it needs. Code and struck-out text are left out."""
    text, header, found = original.text, None, list[Point]()
    if original.evidence and roles.is_signpost(original.evidence.text, original.evidence.headings):
        return []
    for block in _BLOCK.finditer(text):
        if block["prose"]:
            header = None
            found += (Point(at, start, text[start:end], under) for start, end, under in _prose(text, *block.span()))
        elif block["row"] and not _RULE.fullmatch(row := block["row"].strip()):
            found += [Point(at, block.start(), row, header)] if header else []
            header = header or row
    struck = [one.span() for one in _STRUCK.finditer(text)]
    return [one for one in found if not any(a < one.start + len(one.text) and one.start < b for a, b in struck)]


def _prose(text: str, start: int, end: int) -> Iterator[tuple[int, int, str | None]]:
    spans: list[tuple[int, int]] = []
    for first, last in sentences(text, start, end):
        # "But not on Sundays" must not be parted from what it takes back, nor a clause from the rest of its sentence.
        goes_on = spans and text[spans[-1][1] - 1] == "；" and "\n" not in text[spans[-1][1] : first]
        if spans and (goes_on or roles.qualifies(text[first:last])) and not _ITEM.match(text, first):
            first = spans.pop()[0]
        spans.append((first, last))
    leads: list[tuple[int, str]] = []
    depth, has_led = -1, True
    for first, last in spans:
        indent, sentence = text[text.rfind("\n", 0, first) + 1 : first], text[first:last]
        if not indent.strip():
            depth = len(indent) if _ITEM.match(sentence) else depth if indent else -1
            leads = [one for one in leads if one[0] < depth or not has_led]
        if has_led := not (roles.belong_together(sentence, "", False) and (first, last) != spans[-1]):
            if not sentence.startswith("#") and len(terms(sentence)) > (0 if leads else 1):
                yield last - len(sentence.lstrip("> ")), last, " ".join(lead for _, lead in leads) or None
        else:
            leads.append((depth, sentence))


def ranked(originals: Sequence[Original], points: Sequence[Point], question: str = "") -> Iterator[Point]:
    """Best first: each adds the most, for its length, of the words that run through the text without filling it."""
    held = [sorted({term for term in terms(one.text) if len(term) > 1}) for one in points]
    spread = Counter(term for own in held for term in own)
    weights = {term: math.log(1 + n) * math.log(1 + len(points) / n) for term, n in spread.items()}
    for words, factor in ((" ".join({one.place for one in originals}), HEADING), (question, ASKED)):
        weights |= {term: weights[term] * factor for term in weights.keys() & terms(words)}
    places = [originals[one.original].place for one in points]
    shares = [
        (FIRST if at == 0 else OPENING if places[at - 1] != places[at] else 1)
        * (NUMBER if any(map(str.isdigit, _ITEM.sub("", one.text, 1))) else 1)
        * (FRAGMENT if _FRAGMENT.search(one.text) else 1)
        / (one.cost + 2 * CITING)
        for at, one in enumerate(points)
    ]
    taken, said = Counter[str](), set[str]()

    def worth(at: int) -> float:
        return sum(weights[term] for term in held[at]) * shares[at] * CROWDED ** taken[places[at]]

    # A worth only ever falls, so one that is still the greatest when it is worked out again is the best.
    heapq.heapify(waiting := [(-worth(at), at) for at in range(len(points))])
    while waiting:
        at = heapq.heappop(waiting)[1]
        if waiting and (now := (-worth(at), at)) > waiting[0]:
            heapq.heappush(waiting, now)
        elif (wording := f"{places[at]}{points[at].under}{points[at].text}") not in said:
            said.add(wording)
            taken[places[at]] += 1
            weights |= {term: weights[term] * COVERED for term in held[at]}
            yield points[at]
