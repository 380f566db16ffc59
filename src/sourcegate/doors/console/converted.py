"""The text of a converted file, as HTML. In it only the start of a line is markup: see `text/formats/writer.py`."""

import re
from collections.abc import Collection, Iterator
from itertools import groupby

from markupsafe import Markup, escape

_HEADING = re.compile(r"#{1,6} (.+)")
_RULE = re.compile(r"\|(?:---\|)+")
_BAR = re.compile(r"(?<!\\)\|")
_STRUCK = re.compile(r"~~(?=\S)(.+?)~~")
_ITEM = re.compile(r"( *)(?:-|\d{1,9}[.)]) ")


def rendered(text: str, above: Collection[str]) -> Markup:
    """The headings that stand `above` it are not shown again."""
    return Markup("".join(part for block in re.split(r"\n{2,}", text) for part in _block(block, above)))


def _block(block: str, above: Collection[str]) -> Iterator[str]:
    for first, own in groupby(block.split("\n"), lambda line: line[:1] if line[:1] in "#|" else ""):
        lines = list(own)
        if first == "|" and all(line.endswith("|") for line in lines):
            yield _table(lines)
        elif first == "#" and all(headings := [_HEADING.fullmatch(line) for line in lines]):
            yield from (f'<p class="heading">{_line(one[1])}</p>' for one in headings if one and one[1] not in above)
        else:
            # An item keeps its own marker, which may as well be a minus sign.
            look = "text item" if len(lines) == 1 and _ITEM.match(lines[0]) else "text"
            yield f'<p class="{look}">{_line(chr(10).join(lines))}</p>'


def _table(lines: list[str]) -> str:
    rows = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if not _RULE.fullmatch(line):
            tag = "th" if _RULE.fullmatch(following) else "td"
            cells = (cell.strip().replace("\\|", "|") for cell in _BAR.split(line)[1:-1])
            rows.append("<tr>" + "".join(f"<{tag}>{_line(cell)}</{tag}>" for cell in cells) + "</tr>")
    return f'<table tabindex="0">{"".join(rows)}</table>'


def _line(text: str) -> str:
    return _STRUCK.sub(r"<s>\1</s>", str(escape(text)))
