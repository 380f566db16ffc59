"""Conflicts, flagged passages and withheld ones. Administering shows no text: that comes from the reader's `fetch`."""

from contextlib import suppress
from typing import NamedTuple

from markupsafe import Markup

from sourcegate.api.errors import NotFound
from sourcegate.api.reading import Passage
from sourcegate.api.review import Quote
from sourcegate.doors.console.pages.content.marking import marked, revealed
from sourcegate.doors.console.pages.page import PAGE_SIZE, Facts, Notice, Shown
from sourcegate.doors.console.pages.paging import pages_for
from sourcegate.doors.console.visit import Visit

CONFLICTS, FLAGS = 5, 10
"""On a page. Each passage that is shown is a read, with its own entry in the log."""
ROOMY = 50_000


class Side(NamedTuple):
    quote: Quote
    passage: Passage | None
    """None unless the visitor may read it."""
    text: Markup | None


def review(visit: Visit) -> Facts:
    resolution = visit.asked.get("resolution") or "unresolved"
    kept = visit.ask("conflict_list", resolution=resolution, page=visit.asked.get("page"), limit=CONFLICTS)
    read = _read(visit, [side for one in kept.conflicts for side in one.sides])

    def side(quote: Quote) -> Side:
        passage = read.get(quote.citation)
        return Side(quote, passage, marked(passage, quote.span) if passage else None)

    return {
        "kept": kept,
        "resolution": resolution,
        "conflicts": [(one, list(map(side, one.sides))) for one in kept.conflicts],
        "pages": pages_for(kept.counts[resolution], CONFLICTS),
        "scanning": _is_scanning(visit, kept.running),
    }


def scan(visit: Visit) -> Facts:
    """A page of its own, since one that shows passages would log them each time that it was loaded again."""
    kept = visit.ask("conflict_list", limit=1)
    return {"kept": kept, "task": visit.task("conflict_scan"), "refresh": _is_scanning(visit, kept.running)}


def flags(visit: Visit) -> Facts:
    dismissed = bool(visit.asked.get("dismissed"))
    found = visit.ask("flagged", dismissed=dismissed, page=visit.asked.get("page"), limit=FLAGS)
    return {
        "found": found,
        "dismissed": dismissed,
        "revealed": revealed,
        "read": _read(visit, found.passages),
        "pages": pages_for(found.total, FLAGS),
    }


def withheld(visit: Visit) -> Facts:
    found = visit.ask("withheld", page=visit.asked.get("page"), limit=PAGE_SIZE)
    return {"found": found, "pages": pages_for(found.total)}


def start_scan(visit: Visit) -> Notice:
    task = visit.start("conflict_scan")
    return Notice(None, at="/console/scan") if task.running or task.error else Notice("scan_over", at="/console/review")


def settle(visit: Visit) -> Notice:
    visit.ask("conflict_settle", winner=visit.typed.get("winner"), loser=visit.typed.get("loser"))
    return Notice("review_settled")


def dismiss(visit: Visit) -> Notice:
    visit.ask("conflict_dismiss", citations=_pair(visit))
    return Notice("review_dismissed")


def reopen(visit: Visit) -> Notice:
    visit.ask("conflict_reopen", citations=_pair(visit))
    return Notice("review_reopened")


def withhold(visit: Visit) -> Notice:
    return Notice("review_withheld", notes=visit.ask("passage_withhold", citation=visit.typed.get("citation")).notes)


def release(visit: Visit) -> Notice | Shown:
    citation = visit.typed.get("citation", "")
    if visit.typed.get("sure"):
        visit.ask("passage_release", citation=citation)
        return Notice("review_released")
    for one in withheld(visit)["found"].passages:
        if one.citation == citation:
            facts = {"name": one.document, "notes": [], "values": {"citation": citation}, "readers": one.readers}
            return Shown("question", {"about": "withheld_release", **facts})
    raise NotFound("That passage is no longer on this page. Load it again.")


def clear(visit: Visit) -> Notice:
    visit.ask("flag_dismiss", citation=visit.typed.get("citation"))
    return Notice("flags_cleared")


def flag(visit: Visit) -> Notice:
    visit.ask("flag_reopen", citation=visit.typed.get("citation"))
    return Notice("flags_raised")


def _pair(visit: Visit) -> list[str]:
    return [visit.typed.get("first", ""), visit.typed.get("second", "")]


def _is_scanning(visit: Visit, elsewhere: object) -> bool:
    return bool(elsewhere or ((task := visit.task("conflict_scan")) and task.running))


def _read(visit: Visit, quotes: list[Quote]) -> dict[str, Passage]:
    """By citation, those that the visitor may read, or the user whom they view as."""
    user, found = visit.asked.get("as"), {}
    with visit.checking("as"):
        for citation in dict.fromkeys(quote.citation for quote in quotes) if user or visit.can("reader") else ():
            with suppress(NotFound):
                found[citation] = visit.ask("fetch", user, citation=citation, budget=ROOMY)
    return found
