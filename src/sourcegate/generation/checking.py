"""Holding each sentence of a model's summary to its passage."""

import re
from collections.abc import Iterable, Iterator, Sequence

from sourcegate.api import citations
from sourcegate.generation.attribution import CITED, UNCITED, holder
from sourcegate.generation.extracts import Original, Point
from sourcegate.retrieval.terms import Keywords
from sourcegate.search.assertions import not_in
from sourcegate.text.scripts import folded
from sourcegate.text.sentences import sentences

_MARK = re.compile(
    rf"[\[(（【]? ?(?:cite[=:] ?)?\b(?P<cited>turns\.\d+|{citations.PATTERN})\b[^\]\n)）】。]{{0,200}}?[\])）】]",
    re.ASCII,
)
_BULLET = re.compile(r"^\s*(?:[-*+•#]+\s+|>\s*|\d{1,2}[.)、]\s+)+|\*\*")
_EXACT = re.compile(r"//[^\s,)。]*[^\s.,)。]|(?<=[a-z,] )[A-Z][\w-]+")
"""An address, or a name."""
_NEGATION = re.compile(
    r"\b(?:not?|never|cannot|nobody|none|neither|without|unless|except|prohibit\w*|forbid\w*|ban(?:s|ned)?)\b|n['’]t\b"
    r"|[不禁无未勿非没]"
)


def checked(
    originals: Sequence[Original], exact: Sequence[list[Point]], batch: list[int], lines: Iterable[str]
) -> Iterator[Point]:
    """A sentence that no passage bears out gives way to the nearest exact one. If it has no passage, it is lost."""
    texts = {at: folded(" ".join(originals[at].shown) + originals[at].place) for at in batch}
    for number, (sentence, marks) in enumerate(one for line in lines for one in _sentences(line)):
        words = Keywords(sentence)
        named = [at for at in batch if any(citations.stands_for(mark, originals[at].citation) for mark in marks)]
        instead = []
        for among, least in ((named, CITED), (batch, UNCITED)) if not sentence.endswith((":", "：")) else ():
            place, share = holder(words, [texts[at] for at in among]) if among else (0, 0)
            if share < least and not (among and among is named):
                continue
            nearest = max(exact[at := among[place]], key=lambda one: words.coverage(one.text))
            if share >= least and _bears_out(originals[at], texts[at], nearest, sentence):
                yield Point(at, number, sentence, generated=True)
                break
            instead.append(nearest)
        else:
            yield from instead[:1]


def _bears_out(original: Original, text: str, nearest: Point, sentence: str) -> bool:
    """Beside what `verify` looks for, it must have the names, and say no where the sentence does and only there."""
    says_no = {bool(_NEGATION.search(folded(one))) for one in (sentence, f"{nearest.under or ''} {nearest.text}")}
    has_names = all(folded(one) in text for one in _EXACT.findall(sentence))
    return len(says_no) == 1 and has_names and not any(not_in(sentence, original.shown))


def _sentences(line: str) -> Iterator[tuple[str, list[str]]]:
    """Each with the citations that come next after its start, or else the last before it."""
    text, marks, position = "", list[tuple[int, list[str]]](), 0
    for found in _MARK.finditer(line := _BULLET.sub("", line)):
        text, position = text + line[position : found.start()].rstrip(), found.end()
        marks.append((len(text), re.findall(r"turns\.\d+|[a-z2-7]{12}", found[0])))
    text += line[position:]
    for start, end in sentences(text):
        after = [(at, own) for at, own in marks if at > start] or marks[-1:]
        yield text[start:end], [mark for at, own in after if at <= max(end, after[0][0]) for mark in own]
