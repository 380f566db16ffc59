"""Finding a document, reading it, and opening a citation into it."""

from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from sourcegate.api.errors import NotFound
from sourcegate.api.reading import Evidence, History, Version
from sourcegate.doors.console.pages.page import PAGE_SIZE, Facts
from sourcegate.doors.console.pages.reading import timeline
from sourcegate.doors.console.visit import Visit

NEIGHBOURS = 3
PAGE_TOKENS = 8000
ROOMY = 50_000
"""A budget in tokens. A person scrolls where a model would run out of room."""


class Part(NamedTuple):
    """A passage, with those of its headings that the one before it didn't have."""

    passage: Evidence
    headings: list[tuple[int, str]]
    """Each with its depth, from 0."""
    turns_page: bool


def documents(visit: Visit) -> Facts:
    asked, shown, doubts = visit.asked, None, []
    with visit.checking("path", query="title"):
        wanted = {"path": asked.get("path"), "query": asked.get("title", "").strip(), "page": asked.get("page")}
        shown, doubts = visit.ask("browse", asked.get("as"), limit=PAGE_SIZE, **wanted), visit.doubts(asked.get("as"))
    return {"shown": shown, "doubts": doubts}


def history_of(visit: Visit, name: str | None) -> History:
    found: History = visit.ask("history", visit.asked.get("as"), document=name, budget=ROOMY)
    return found


def document(visit: Visit) -> Facts:
    """It serves no text. An administrator or an auditor may know of a document that they can't read."""
    try:
        history = history_of(visit, visit.asked.get("id")) if visit.can("reader") or visit.asked.get("as") else None
    except NotFound:
        if not (visit.can("administrator") or visit.can("auditor")):
            raise
        history = None
    now = datetime.now(visit.session.store.catalog.zone).isoformat()
    return {"history": history, "timeline": history and timeline.draw(history.versions, now)}


def read(visit: Visit) -> Facts:
    asked, user = visit.asked, visit.asked.get("as")
    history = history_of(visit, asked.get("id"))
    wanted = {"document": history.document, "version": asked.get("version"), "budget": PAGE_TOKENS}
    section, reading = asked.get("section"), None
    if section:
        with suppress(NotFound):  # A link from another version may name a section that this one lacks.
            reading = visit.ask("read", user, section=section, after=asked.get("after"), **wanted)
    lacks_section = bool(section) and reading is None
    reading = reading or visit.ask("read", user, after=None if section else asked.get("after"), **wanted)
    return {"history": history, "reading": reading, "text": _parts(reading.evidence), "lacks_section": lacks_section}


def cite(visit: Visit) -> Facts:
    user = visit.asked.get("as")
    passage = visit.ask("fetch", user, citation=visit.asked["citation"], around=NEIGHBOURS, budget=ROOMY)
    history = history_of(visit, passage.document)
    # What another sheet or slide holds would only pass for a part of this one.
    kin = passage.headings[: 1 + (passage.headings[:1] == [passage.title])]
    before, after = (
        list(takewhile(lambda one: one.headings[: len(kin)] == kin, side))
        for side in (passage.before[::-1], passage.after)
    )
    return {
        "passage": passage,
        "history": history,
        "edition": next((one.name for one in history.versions[::-1] if _holds(one, passage)), None),
        "before": _parts(before[::-1]),
        "after": _parts([passage, *after])[1:],
        "original": None if passage.url.endswith(f"/cite/{passage.citation}") else passage.url,
    }


def _holds(version: Version, passage: Evidence) -> bool:
    if passage.version or passage.valid_from:
        return version.version == passage.version and passage.valid_from in (None, version.valid_from)
    return version.valid_to == passage.valid_to and passage.in_force == (version.status == "in_force")


def _parts(passages: list[Evidence]) -> list[Part]:
    parts: list[Part] = []
    above: list[str] = []
    for one in passages:
        path = one.headings[1:] if one.headings[:1] == [one.title] else one.headings
        new = [(depth, name) for depth, name in enumerate(path) if path[: depth + 1] != above[: depth + 1]]
        parts.append(Part(one, new, one.page is not None and (not parts or one.page != parts[-1].passage.page)))
        above = path
    return parts
