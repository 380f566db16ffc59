"""What is open to too many. Every person is judged against every rule, so it is worked out as a task, and kept."""

from sourcegate.api.access import MOST_ROWS
from sourcegate.doors.console.pages.page import Facts, Notice
from sourcegate.doors.console.pages.paging import page_of
from sourcegate.doors.console.pages.people.waiting import about, fresh
from sourcegate.doors.console.visit import Visit

LISTS = ("sensitive", "folders", "widest", "served")
ROWS = 25


def oversharing(visit: Visit) -> Facts:
    today = visit.ask("access_revision").revision
    fields, found, running = _fields(visit), None, False
    with visit.checking("path"):
        task = visit.task("oversharing", about(fields))
        # Turning a page shows more of the same result. Otherwise one that access has changed under is worked out anew.
        if not (task and task.reply and (task.reply.revision == today or "page" in visit.asked)):
            task = fresh(visit, "oversharing", **fields)
        running = task.running
        found = None if running else task.reply
    shown = visit.asked.get("list", "")
    if shown not in LISTS:
        shown = LISTS[0 if found and found.sensitive else 1]
    rows = page_of(visit, getattr(found, shown) if found else (), ROWS)
    return {"found": found, "shown": shown, "refresh": running, "today": today, "most": MOST_ROWS, **rows}


def look_again(visit: Visit) -> Notice:
    fields = _fields(visit)
    visit.start("oversharing", about(fields), **fields)
    return Notice(None)


def _fields(visit: Visit) -> dict[str, object]:
    return {"limit": MOST_ROWS} | {name: visit.asked.get(name, "").strip() for name in ("path", "nearly", "days")}
