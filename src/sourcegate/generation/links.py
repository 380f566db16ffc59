"""A model's answer with its citations as links, piece by piece as it arrives."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from sourcegate.api import citations
from sourcegate.api.reading import Evidence

INVENTED = "[?]"
LINK = re.compile(r" ?\[\[\d+\]\]\([^()\s]*\)")

_CODE = rf"(?<![0-9A-Za-z])(?:cite[=:] ?)?({re.sub(r'[?]P<[a-z]+>', '?:', citations.PATTERN)})(?![0-9A-Za-z])"
_LABEL = r'\w+="[^"\n]*"|page=[\d-]+|more_before|more_after|excerpt|ocr|and|[ ,;，、；]'
_CITED = re.compile(rf"[\[【] ?{_CODE}(?:{_CODE}|{_LABEL}){{0,80}}+[\]】]|{_CODE}")
_BARE_NUMBER = re.compile(r"[\[【]\d{1,3}(?:\s*,\s*\d{1,3})*[\]】]")
# A chat client fetches these by itself, so a passage that sways the model could have it send text away in an address.
_LOADING = "img|image|picture|source|video|audio|track|iframe|frame|embed|object|svg|link|style|script|meta|input"
_LOADS = re.compile(rf"<(?=(?:{_LOADING})\b)", re.IGNORECASE)
_UNFINISHED = re.compile(r"!?[\[【][^\[\]【】\n]{0,300}\Z|!\Z|<[A-Za-z]{0,8}\Z")
_LAST_WORD = re.compile(r"!?(?<![0-9A-Za-z])(?:cite[=:] ?)?(?P<word>[a-z0-9][a-z0-9.-]{0,40})?\Z")


def address(evidence: Evidence) -> str:
    return quote(evidence.url or "", safe=":/?#@!$&*+,;=%~")


class Linker:
    def __init__(self, given: Sequence[Evidence]) -> None:
        self._given, self._held = given, ""
        self._starts = ["cite", *(one.citation for one in given)]
        self.numbers: dict[str, int] = {}
        """By citation, in the order in which they were first used."""
        self.invented = False
        self._plain: list[str] = []

    def feed(self, text: str, last: bool = False) -> str:
        """What can go out. An end that may yet turn out to be a citation is held back."""
        text = self._held + text
        cut = len(text) if last else self._decided(text)
        ready, self._held = text[:cut], text[cut:]
        self._plain.append(_CITED.sub(lambda found: self._replaced(found, linked=False), _BARE_NUMBER.sub("", ready)))
        linked = _CITED.sub(lambda found: self._replaced(found, linked=True), ready)
        return _LOADS.sub("&lt;", linked.replace("![", "! ["))

    @property
    def answer(self) -> str:
        """So far, as `verify` takes it."""
        return "".join(self._plain)

    @property
    def words(self) -> str:
        return _CITED.sub(" ", self.answer)

    def link(self, evidence: Evidence) -> str:
        return f"[[{self.numbers.setdefault(evidence.citation, len(self.numbers) + 1)}]]({address(evidence)})"

    def _decided(self, text: str) -> int:
        cut = found.start() if (found := _UNFINISHED.search(text)) else len(text)
        if last := _LAST_WORD.search(text, 0, cut):
            word = last["word"] or ""
            if not word or any(one.startswith(word[:12]) for one in self._starts):
                return last.start()
        return cut

    def _replaced(self, found: re.Match[str], linked: bool) -> str:
        codes, is_set_off = re.findall(_CODE, re.sub(r'"[^"]*"', "", found[0])), not found[0][-1].isalnum()
        meant = [self._meant(code) for code in codes]
        if not any(meant) and (not is_set_off or all(map(str.isalpha, codes))):  # A word of twelve letters.
            return found[0]
        self.invented |= not all(meant)
        if linked:
            return "".join(self.link(one) if one else INVENTED for one in meant)
        return "".join(f"[{one.citation if one else code}]" for one, code in zip(meant, codes, strict=True))

    def _meant(self, code: str) -> Evidence | None:
        return next((one for one in self._given if citations.stands_for(code, one.citation)), None)
