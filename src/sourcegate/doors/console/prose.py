"""A document's Markdown as a person would see it, and inert: nothing in it runs, loads or takes a style."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from sourcegate.api.reading import Evidence
from sourcegate.doors.console import converted
from sourcegate.prompt.render import as_read
from sourcegate.text.formats.kinds import CONVERTERS, IMAGES

# fmt: off
_KEPT = {
    "a", "b", "blockquote", "br", "caption", "code", "dd", "del", "dl", "dt", "em", "h1", "h2", "h3", "h4", "h5", "h6",
    "hr", "i", "ins", "kbd", "li", "ol", "p", "pre", "s", "strike", "strong", "sub", "sup", "table", "tbody", "td",
    "tfoot", "th", "thead", "tr", "u", "ul",
}
_LAYOUT = {
    "abbr", "article", "aside", "center", "cite", "col", "colgroup", "details", "div", "figcaption", "figure", "font",
    "img", "mark", "section", "small", "span", "summary",
}
"""Their text stays. Any other tag is shown as it was written, since it may be a placeholder, such as <name>."""
# fmt: on
_CLEANER = nh3.Cleaner(
    tags=_KEPT,
    attributes={"a": {"href"}, "li": {"value"}, "td": {"colspan", "rowspan"}, "th": {"colspan", "rowspan"}},
    url_schemes={"http", "https", "mailto"},
    # A relative link was written for another site, and here it would lead into the console.
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
)
TAG = re.compile(r'(<(?:[^>"]|"[^"]*")*>)')
"""In what is rendered here."""
_OPENER = re.compile(r"<(?:/?([A-Za-z][A-Za-z0-9]*)(?=[\s/>]))?")
# Text is escaped once it is clean, so each of these is a tag.
_HEADING = re.compile(r"<(/?)h[1-6]>")
_WITHOUT_TARGET = re.compile(r'<a rel="[^"]*">(.*?)</a>', re.DOTALL)
_REFERENCE = re.compile(r"(?<![\w\]])\[([^\[\]]{2,300})\]\[[^\[\]]{0,100}\]")
"""A link whose target is defined elsewhere in its document."""
_TIMES = re.compile(r"(?<=\d)\*(?=\d)")
_STAND_IN = "\ufdd0"
"""A noncharacter, which hides the stars of 2*3*4 from a parser that would make that 234."""
_STRONG = re.compile(r"\*\*(?=\S)([^*\n]{1,300}?)\*\*")


def _html(_: object, tokens: Sequence[Token], at: int, *__: object) -> str:
    return _OPENER.sub(
        lambda tag: tag[0] if (tag[1] or "").lower() in _KEPT | _LAYOUT else f"&lt;{tag[0][1:]}", tokens[at].content
    )


def _image(_: object, tokens: Sequence[Token], at: int, *__: object) -> str:
    return f"<i>[{escape(tokens[at].content)}]</i>" if tokens[at].content else ""


def _text(_: object, tokens: Sequence[Token], at: int, *__: object) -> str:
    """CommonMark takes no `**` for emphasis between a punctuation mark and a letter, where Chinese puts it."""
    text = _REFERENCE.sub(r"\1", str(escape(tokens[at].content)))
    return text if text.isascii() else _STRONG.sub(r"<strong>\1</strong>", text)


def _item(_: object, tokens: Sequence[Token], at: int, __: object, seen: dict[object, str]) -> str:
    """It keeps its own number, where a browser would count on. Markdown's "1. 1. 1." is left to be counted."""
    number, repeats = tokens[at].info, seen.get(level := ("item", tokens[at].level)) == tokens[at].info
    seen[level] = number
    is_first = tokens[at - 1].type == "ordered_list_open"
    return f'<li value="{int(number)}">' if number and (is_first or not repeats) else "<li>"


_RULES = {"html_block": _html, "html_inline": _html, "image": _image, "text": _text, "list_item_open": _item}
_MARKDOWN: Any = MarkdownIt("commonmark").enable(["table", "strikethrough"])
for _kind, _rule in _RULES.items():
    _MARKDOWN.add_render_rule(_kind, _rule)


def of(passage: Evidence) -> Markup:
    """Without its own headings, which stand above it on every page."""
    return rendered(as_read(passage), passage.path, (passage.title, *passage.headings))


def rendered(text: str, path: str = "", above: Collection[str] = ()) -> Markup:
    """`path` is its file's. Only a Markdown file, or a record, was written with markup in mind."""
    suffix = "." + path.rpartition(".")[2].lower()
    if suffix in (".txt", ".text"):
        return Markup('<p class="text">{}</p>').format(text)
    if suffix in (*CONVERTERS, *IMAGES):
        return converted.rendered(text, above)
    html = _MARKDOWN.render(_TIMES.sub(_STAND_IN, text)).replace(_STAND_IN, "*")
    html = _WITHOUT_TARGET.sub(r"\1", _CLEANER.clean(html))
    html = _HEADING.sub(lambda tag: "</p>" if tag[1] else '<p class="heading">', html)
    # What may scroll sideways must be within reach of the keyboard.
    return Markup(html.replace("<table>", '<table tabindex="0">'))
