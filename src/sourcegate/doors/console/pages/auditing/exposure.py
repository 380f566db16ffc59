"""Who was given a document, and finding the document."""

from contextlib import suppress

from sourcegate.api.errors import NotFound
from sourcegate.doors.console.pages.page import PAGE_SIZE, Facts
from sourcegate.doors.console.pages.paging import pages_for
from sourcegate.doors.console.visit import Visit


def exposure(visit: Visit) -> Facts:
    """What is not a document's id is looked for as a part of one."""
    asked, name = visit.asked, visit.asked.get("id", "").strip()
    paging = {"page": asked.get("page"), "limit": PAGE_SIZE}
    facts: Facts = {"exposure": None, "found": None}
    with visit.checking("part", document="part"):
        with suppress(NotFound):
            facts["exposure"] = name and visit.ask("exposure", document=name, user=asked.get("user"), **paging)
        if not facts["exposure"]:
            facts["found"] = visit.ask("find_ids", part=asked.get("part", name), **paging)
        total = facts["exposure"].total_people if facts["exposure"] else facts["found"].total
        facts["pages"] = pages_for(total)
        facts["page"] = min(int(float(asked.get("page") or 1)), facts["pages"] + 1)
    return facts
