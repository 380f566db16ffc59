"""The two sides of a change, with the words that differ marked."""

import re
from html import unescape

from markupsafe import Markup, escape
from rapidfuzz.distance import Indel

from sourcegate.doors.console import prose

# Chinese has no spaces, so each of its characters counts as a word.
_WORD = re.compile(r"[^\W\u3400-\u9fff]+|\s+|.", re.DOTALL)
_TAG = re.compile(r'(<(?:[^>"]|"[^"]*")*>)')
_TARGET = re.compile(r"\]\([^)\s]*")


def compared(old: str, new: str) -> tuple[Markup, Markup]:
    """As a person sees them, unless that would hide the change: one of emphasis, or of a link's target."""
    sides = _Side(prose.rendered(old)), _Side(prose.rendered(new))
    retargeted = _TARGET.findall(old) != _TARGET.findall(new) and old.count("](") == new.count("](")
    if old != new and (sides[0].words == sides[1].words or retargeted):
        sides = _Side(Markup('<p class="text">{}</p>').format(old)), _Side(Markup('<p class="text">{}</p>').format(new))
    steps = [step for step in Indel.opcodes(sides[0].words, sides[1].words) if step.tag != "equal"]
    return (
        sides[0].marked({at for step in steps for at in range(step.src_start, step.src_end)}, "del"),
        sides[1].marked({at for step in steps for at in range(step.dest_start, step.dest_end)}, "ins"),
    )


class _Side:
    def __init__(self, html: str) -> None:
        parts = _TAG.split(html)
        self._tags, self._texts = [*parts[1::2], ""], [_WORD.findall(unescape(text)) for text in parts[::2]]
        self.words = [word for text in self._texts for word in text if not word.isspace()]

    def marked(self, differing: set[int], element: str) -> Markup:
        html, at = [], 0
        for text, tag in zip(self._texts, self._tags, strict=True):
            for word in text:
                differs = not word.isspace() and at in differing
                html.append(f"<{element}>{escape(word)}</{element}>" if differs else str(escape(word)))
                at += not word.isspace()
            html.append(tag)
        return Markup(re.sub(rf"</{element}>(\s*)<{element}>", r"\1", "".join(html)))
