"""A model's answer with its citations as links, piece by piece as it arrives."""

import re
from collections.abc import Sequence
from itertools import chain, islice
from urllib.parse import quote

from rapidfuzz.distance import OSA

from sourcegate.api import citations
from sourcegate.api.reading import Evidence
from sourcegate.generation.attribution import UNCITED, holder
from sourcegate.prompt import render
from sourcegate.retrieval.terms import Keywords
from sourcegate.text.scripts import folded
from sourcegate.text.sentences import sentences

INVENTED = "[?]"
MOST_ATTRIBUTED = 200
LINK = re.compile(r" ?\[\[\d+\]\]\([^()\s]*\)")

_SUFFIX = r"(?:\.\d{1,4}[a-z]{4})?(?:\.\d{1,7}-\d{1,7})?"
_CODE = rf"(?<![0-9A-Za-z/])(?:cite[=:] ?)?([0-9A-Za-z]{{10,14}}{_SUFFIX})(?![0-9A-Za-z])"
"""Looser than a citation, since a model may copy one badly."""
_LABEL = r'\w+="[^"\n]*"|page=[\d-]+|more_before|more_after|excerpt|ocr|and|[ ,;，、；]'
_NUMBERED = r"(?:(?<=[\w.] )|(?<=[^\x00-\x7f])|(?<=\.))(?P<number>[\[【]\d{1,2}[\]】])"
"""The model is given no numbers, so it has made that up. An index in code is written otherwise."""
_CITED = re.compile(rf"[\[【][ ^]?{_CODE}(?:{_CODE}|{_LABEL}){{0,80}}+[\]】]|{_CODE}|{_NUMBERED}")
_NO_CLAIM = re.compile(r"[\[【]\d{1,3}(?:\s*,\s*\d{1,3})*[\]】]|\bhttps?://[!-(*-Z^-~]+")
_NOTHING = "2" * 12
"""For `verify`, so that an invented citation's claim isn't laid to the next."""
MOST_SLIPS = 2
# A chat client fetches these by itself, so a passage that sways the model could have it send text away in an address.
_LOADING = "img|image|picture|source|video|audio|track|iframe|frame|embed|object|svg|link|style|script|meta|input"
_LOADS = re.compile(rf"<(?=(?:{_LOADING})\b)", re.IGNORECASE)
_UNFINISHED = re.compile(r"!?[\[【][^\[\]【】\n]{0,300}\Z|!\Z|<[A-Za-z]{0,8}\Z")
_LAST_WORD = re.compile(r"!?(?<![0-9A-Za-z])(?:cite[=:] ?)?(?P<word>[0-9A-Za-z][0-9A-Za-z.-]{0,40})?\Z")


def address(evidence: Evidence) -> str:
    return quote(evidence.url or "", safe=":/?#@!$&*+,;=%~")


class Linker:
    def __init__(self, given: Sequence[Evidence]) -> None:
        self._given, self._said, self._sent, self._plain = given, "", 0, ""
        self._starts = ["cite", *(one.citation for one in given)]
        self.numbers: dict[str, int] = {}
        """By citation, in the order in which they were first used."""
        self.listed: dict[str, Evidence] = {}
        self.invented, self.attributed = False, ""

    def feed(self, text: str, last: bool = False) -> str:
        """What can go out. An end that may yet turn out to be a citation is held back."""
        text, position, linked = self._said + text, self._sent, ""
        cut = len(text) if last else self._decided(text, position)
        for found in _CITED.finditer(text, position, cut):
            if meant := self._meant(found):
                before, position = text[position : found.start()], found.end()
                linked += before + "".join(self.link(one) if one else INVENTED for one in meant)
                self._plain += before + "".join(f"[{one.citation if one else _NOTHING}]" for one in meant)
                self.invented |= not all(meant)
        self._said, self._sent, self._plain = text, cut, self._plain + text[position:cut]
        return _LOADS.sub("&lt;", (linked + text[position:cut]).replace("![", "! ["))

    @property
    def answer(self) -> str:
        """As `verify` takes it."""
        return _NO_CLAIM.sub("", self._plain)

    @property
    def words(self) -> str:
        return re.sub(rf"\[{citations.PATTERN}\]", " ", self.answer)

    def attribute(self) -> None:
        """For an answer that cited nothing, as a small model's seldom does: each sentence's passage, by its words."""
        answer, texts = self.answer, [folded(f"{render.as_read(one)} {render.place(one)}") for one in self._given]
        cited = []
        for start, end in islice(sentences(answer), MOST_ATTRIBUTED):
            at, share = holder(Keywords(answer[start:end]), texts)
            if share >= UNCITED:
                self.link(self._given[at])
                cited.append(f"{answer[start:end]} [{self._given[at].citation}]")
        self.attributed = "\n\n".join(cited)

    def link(self, evidence: Evidence) -> str:
        self.listed[evidence.citation] = evidence
        return f"[[{self.numbers.setdefault(evidence.citation, len(self.numbers) + 1)}]]({address(evidence)})"

    def _decided(self, text: str, start: int) -> int:
        cut = found.start() if (found := _UNFINISHED.search(text, start)) else len(text)
        if last := _LAST_WORD.search(text, start, cut):
            parts = re.split("[.-]", (last["word"] or "").lower())
            if any(one.startswith(part[:12]) for one in self._starts for part in parts):
                return last.start()
        return cut

    def _meant(self, found: re.Match[str]) -> list[Evidence | None]:
        """None for each that is invented. A long word, or a bare code that was not given, is no citation."""
        if found["number"]:
            return [None]
        codes, is_set_off = re.findall(_CODE, re.sub(r'"[^"]*"', "", found[0].lower())), not found[0][-1].isalnum()
        meant = [self._named(code, MOST_SLIPS * is_set_off) for code in codes]
        are_codes = is_set_off and not any(code.isalpha() or code.isdigit() for code in codes)
        return meant if any(meant) or are_codes else []

    def _named(self, code: str, slips: int) -> Evidence | None:
        exact = (one for one in self._given if citations.stands_for(code, one.citation))
        near = (one for one in self._given if OSA.distance(code.partition(".")[0], one.citation[:12]) <= slips)
        return next(chain(exact, near), None)
