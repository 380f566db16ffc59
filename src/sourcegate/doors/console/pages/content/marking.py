"""A passage as a person sees it, with what a reviewer must notice marked."""

import re
from html import unescape

from markupsafe import Markup, escape
from rapidfuzz.fuzz import partial_ratio_alignment

from sourcegate.api.reading import Evidence
from sourcegate.doors.console import prose

_UNSEEN_LETTERS = re.compile("[\U000e0020-\U000e007e]+")


def marked(passage: Evidence, span: tuple[int, int]) -> Markup:
    """The sentence is found again by its letters after rendering, since a mark in the Markdown could break a table."""
    parts = prose.TAG.split(prose.of(passage))
    texts = [unescape(text) for text in parts[::2]]
    seen = "".join(texts)
    places = [at for at, char in enumerate(seen) if char.isalnum()]
    sentence = unescape(prose.TAG.sub("", prose.rendered(passage.text[slice(*span)], passage.path)))
    found = partial_ratio_alignment("".join(filter(str.isalnum, sentence)), "".join(seen[at] for at in places))
    if found and found.dest_start < found.dest_end:
        start, end = places[found.dest_start], places[found.dest_end - 1] + 1
        for at, text in enumerate(texts):
            if (inside := text[max(0, start) : max(0, end)]).strip():
                before, after = text[: max(0, start)], text[max(0, end) :]
                parts[2 * at] = f"{escape(before)}<mark>{escape(inside)}</mark>{escape(after)}"
            start, end = start - len(text), end - len(text)
    return Markup("".join(parts))


def revealed(text: str) -> str:
    """With the letters spelt out that a model reads and no screen shows."""
    return _UNSEEN_LETTERS.sub(lambda run: f"⟦{''.join(chr(ord(char) - 0xE0000) for char in run[0])}⟧", text)
