"""What changed between two versions, section by section."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from sourcegate.api.reading import Change, Evidence
from sourcegate.doors.console import prose
from sourcegate.doors.console.pages.page import Facts
from sourcegate.doors.console.pages.reading import words
from sourcegate.doors.console.pages.reading.documents import history_of
from sourcegate.doors.console.visit import Visit
from sourcegate.prompt.render import both_sides

PAGE_TOKENS = 25_000
FEW = 8
"""With more changes than this, each section starts folded, so that the page reads as their contents."""


class Compared(NamedTuple):
    change: Change
    quoted: Evidence
    views: Sequence[tuple[Markup | None, Markup | None]]
    """The old side and the new. A second view shows them as they are written."""


class Section(NamedTuple):
    name: str
    counts: Counter[str]
    changes: list[Compared]


def changes(visit: Visit) -> Facts:
    asked, diff = visit.asked, None
    history = history_of(visit, asked.get("id"))
    names = [one.name for one in history.versions]
    if len(names) > 1:
        with visit.checking("old"):
            between = {"old": asked.get("old") or names[-2], "new": asked.get("new") or names[-1]}
            page = {"after": asked.get("after"), "budget": PAGE_TOKENS}
            diff = visit.ask("diff", asked.get("as"), document=history.document, **between, **page)
    compared = list(map(_compared, diff.changes if diff else ()))
    sections = [(name, list(own)) for name, own in groupby(compared, _section_of)]
    return {
        "history": history,
        "diff": diff,
        "sections": [Section(name, Counter(one.change.kind for one in own), own) for name, own in sections],
        "unfolded": bool(asked.get("unfold")) or len(compared) <= FEW,
    }


def _compared(change: Change) -> Compared:
    old, new = both_sides(change)
    quoted = change.new or change.old
    assert quoted is not None
    if old and new and old != new:
        return Compared(change, quoted, words.compared(old, new, quoted.path))
    text = prose.rendered(new or old or "", quoted.path)
    return Compared(change, quoted, [(None, text) if new else (text, None)])


def _section_of(one: Compared) -> str:
    """The outermost heading under the title."""
    return next((heading for heading in one.quoted.headings if heading != one.quoted.title), one.quoted.title)
