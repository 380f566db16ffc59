"""The two sides of a change, with the words that differ marked."""

import re
from html import unescape

from markupsafe import Markup, escape
from rapidfuzz.distance import Indel

from sourcegate.doors.console import prose

# Chinese has no spaces, so each of its characters counts as a word.
_WORD = re.compile(r"[^\W\u3400-\u9fff]+|\s+|.", re.DOTALL)
_TARGET = re.compile(r"\]\([^)\s]*")


def compared(old: str, new: str, path: str = "") -> list[tuple[Markup, Markup]]:
    """As a person sees them; and as written, where that would hide a change of emphasis or of a link's target."""
    seen = _Side(prose.rendered(old, path)), _Side(prose.rendered(new, path))
    written = (_Side(Markup('<p class="text">{}</p>').format(side)) for side in (old, new))
    if seen[0].words == seen[1].words:
        return [_marked(*written)]
    is_retargeted = len(targets := _TARGET.findall(old)) == new.count("](") and targets != _TARGET.findall(new)
    return [_marked(*seen), *([_marked(*written)] if is_retargeted else [])]


def _marked(old: "_Side", new: "_Side") -> tuple[Markup, Markup]:
    steps = [step for step in Indel.opcodes(old.words, new.words) if step.tag != "equal"]
    return (
        old.marked({at for step in steps for at in range(step.src_start, step.src_end)}, "del"),
        new.marked({at for step in steps for at in range(step.dest_start, step.dest_end)}, "ins"),
    )


class _Side:
    def __init__(self, html: str) -> None:
        parts = prose.TAG.split(html)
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
