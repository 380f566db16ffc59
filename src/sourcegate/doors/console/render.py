"""From facts to HTML. Every value is escaped, and no template marks one as safe."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import cycle
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from sourcegate.doors.console import messages, prose
from sourcegate.doors.console.language import term, translate
from sourcegate.gateway.sessions import ROLES


def with_query(path: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, errors="replace")
    return quote(path) + (f"?{given}" if given else "")


def minute(moment: str | None) -> str:
    """An ISO date or time, cut to what a person reads."""
    return moment[:16].replace("T", " ") if moment else "—"


def breakable(name: object) -> Markup:
    """An id or a path, which may then wrap after a slash before it must within a word."""
    return Markup("<wbr>").join(re.split(r"(?<=[/_\\])", str(name)))


def labelled(cells: Markup, labels: Sequence[str]) -> Markup:
    """Each cell with its column's name, which a phone shows beside it in place of the table's head."""
    names = cycle(labels)
    return Markup(re.sub(r"<td\b", lambda _: f'<td data-label="{escape(next(names))}"', cells))


@cache
def _environment(language: str, root: str) -> Environment:
    environment = Environment(
        loader=PackageLoader("sourcegate.doors.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        language=language,
        root=root,
        roles=ROLES,
        t=partial(translate, language),
        link=lambda path, /, **query: root + with_query(path, **query),
    )
    environment.filters.update(
        term=partial(term, language),
        said=partial(messages.said, language),
        minute=minute,
        number="{:,}".format,
        breakable=breakable,
        labelled=labelled,
        prose=prose.rendered,
        passage=prose.of,
        indented=partial(json.dumps, indent=2, ensure_ascii=False),
    )
    return environment


def render(language: str, root: str, template: str, facts: Mapping[str, object]) -> bytes:
    """`root` is the path that the public address ends with."""
    return _environment(language, root).get_template(f"{template}.html").render(facts).encode(errors="replace")
