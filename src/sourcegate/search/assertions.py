"""What an answer asserts under each citation, and whether the cited passages say so."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import regex

from sourcegate.api.citations import PATTERN
from sourcegate.api.reading import Evidence
from sourcegate.conflicts import quantities
from sourcegate.prompt.inert import inert
from sourcegate.prompt.render import as_read
from sourcegate.text.sentences import sentences

MOST_FAULTS = 100
"""Of each kind, for one assertion. They are repeated under each of its citations."""

# An answer is long and anyone's, so no pattern here may scan one stretch again from each of its characters.
_CODE = rf"{PATTERN}(?![0-9A-Za-z])"
_CITED = re.compile(rf"(?<![0-9A-Za-z])(?P<cited>{_CODE})|[\[【](?P<refs>\d{{1,3}}(?:\s*,\s*\d{{1,3}})*)[\]】]")
_QUOTED = re.compile(r'"([^"\n]+)"|“([^“”]+)”|「([^「」]+)」|『([^『』]+)』')
_MARKED = re.compile(r"(?:[\[(（【]|cite[=:] ?)$")
_STOP = re.compile(r"\W*[.!?。！？]")
_PILED_ACCENTS = regex.compile(r"([\p{M}ﾞﾟ]{30})[\p{M}ﾞﾟ]+")


class Assertion(NamedTuple):
    text: str
    citations: list[str]


class _Source(NamedTuple):
    """What a passage, or a part of its label, can vouch for."""

    wordings: set[str]
    quantities: set[tuple[float, str]]
    digits: set[str]


def assertions(answer: str, served: Sequence[str], numbered: bool) -> list[Assertion]:
    """Each cited stretch of the answer."""
    known = {citation.partition(".")[0] for citation in served}
    marks = []
    for found in _CITED.finditer(answer):
        if found["refs"]:
            refs = map(int, found["refs"].split(","))
            marks.append(
                (found.span(), [served[ref - 1] if numbered and 0 < ref <= len(served) else f"[{ref}]" for ref in refs])
            )
        # Twelve plain letters are a word, unless they were served or are set off as a citation.
        elif (
            not found["cited"].isalpha()
            or found["cited"] in known
            or _MARKED.search(answer, max(0, found.start() - 6), found.start())
        ):
            marks.append((found.span(), [found["cited"]]))
    made: list[Assertion] = []
    position = 0
    for (start, end), citations in marks:
        before = _MARKED.sub("", answer[position:start])
        if made and not any(map(str.isalnum, before)):
            made[-1].citations.extend(citations)
        else:
            made.append(Assertion(before.rsplit("\n\n", 1)[-1], citations))
        position = end
    # What follows the last citation in its sentence belongs to it: "According to [1], five books."
    for at, assertion in enumerate(made):
        following = made[at + 1].text if at + 1 < len(made) else answer[position:]
        ends = [end for _, end in sentences(following)]
        if ends and not _STOP.match(assertion.text[::-1]) and (len(ends) > 1 or at + 1 == len(made)):
            rest = "" if re.match(r"\W*[.!?。！？\n]", following) else following[: ends[0]]
            made[at] = assertion._replace(text=f"{assertion.text} {rest}")
            if at + 1 < len(made):
                made[at + 1] = made[at + 1]._replace(text=following[len(rest) :])
    return [assertion._replace(citations=list(dict.fromkeys(assertion.citations))) for assertion in made]


def unsupported(assertion: str, cited: Sequence[Evidence]) -> tuple[list[str], list[str]]:
    """The assertion's quotes and numbers that none of its passages hold."""
    return not_in(
        assertion, (text for evidence in {one.citation: one for one in cited}.values() for text in shown(evidence))
    )


def not_in(assertion: str, texts: Iterable[str]) -> tuple[list[str], list[str]]:
    sources = list(map(_source, set(texts)))
    wordings = {wording for source in sources for wording in source.wordings}
    quotes = dict.fromkeys(next(filter(None, found.groups())) for found in _QUOTED.finditer(assertion))
    missing = (quote for quote in quotes if not _is_held(quote, wordings))
    stated = {quantity for source in sources for quantity in source.quantities}
    written = {number for source in sources for number in source.digits}
    numbers, rest = [], list(assertion)
    for quantity in quantities(assertion):
        words = assertion[quantity.start : quantity.end]
        rest[quantity.start : quantity.end] = " " * len(words)
        # One side may leave the unit to its surroundings, as a table's cell does.
        bare = any((float(n), "") in stated or (not quantity.unit and n in written) for n in _digits(words))
        if (quantity.value, quantity.unit) not in stated and not bare:
            numbers.append(words)
    numbers += [number for number in _digits("".join(rest)) if number not in written]
    return list(islice(missing, MOST_FAULTS)), list(dict.fromkeys(numbers))[:MOST_FAULTS]


@lru_cache(maxsize=1024)  # An answer may cite the same passages under each of a thousand assertions.
def _source(text: str) -> _Source:
    stated = {(quantity.value, quantity.unit) for quantity in quantities(text)}
    return _Source({_wording(text), _wording(inert(text))}, stated, set(_digits(text)))


def shown(evidence: Evidence) -> Iterator[str]:
    """All that the model saw of it, label included."""
    header = evidence.header and evidence.header.text
    seen = as_read(evidence) if evidence.markup else None
    label = (
        evidence.title,
        *evidence.headings,
        evidence.version,
        evidence.valid_from,
        evidence.valid_to,
        evidence.pages,
        evidence.document,
    )
    return (str(part) for part in (evidence.text, header, seen, *label) if part)


def _normal(text: str) -> str:
    """NFKC sorts a letter's accents in quadratic time, so no more are kept than any language uses."""
    return unicodedata.normalize("NFKC", _PILED_ACCENTS.sub(r"\1", text))


def _wording(text: str) -> str:
    return re.sub(r"[\s*_`'‘’]", "", _normal(text).casefold())


def _is_held(quote: str, wordings: Iterable[str]) -> bool:
    """An ellipsis may stand for words left out."""
    parts = [words for part in _wording(quote).split("...") if (words := part.strip(".,;。"))]
    return any(_holds_in_order(wording, parts) for wording in wordings)


def _holds_in_order(wording: str, parts: Iterable[str]) -> bool:
    position = 0
    for part in parts:
        position = wording.find(part, position)
        if position < 0:
            return False
    return True


def _digits(text: str) -> list[str]:
    plain = re.sub(r"(?<=\d),(?=\d{3})|^[^\S\n]*\d+[.)] ", "", _normal(text), flags=re.MULTILINE)
    return [number.lstrip("0") or "0" for number in re.findall(r"[0-9]+(?:\.[0-9]+)?", plain)]
