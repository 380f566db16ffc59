"""Who may read a document and why, and blocks."""

from sourcegate.api.errors import NotFound
from sourcegate.doors.console.forms import BadFields, blame
from sourcegate.doors.console.pages.page import Facts, Notice
from sourcegate.doors.console.pages.paging import page_of
from sourcegate.doors.console.pages.people.changes import attempt
from sourcegate.doors.console.pages.people.fields import listed, principals
from sourcegate.doors.console.pages.people.waiting import fresh
from sourcegate.doors.console.render import with_query
from sourcegate.doors.console.visit import Visit

NAMES = 200


def access(visit: Visit) -> Facts:
    name, explained = visit.asked.get("id", "").strip(), None
    if not name:
        visit.ask("access_revision")
        raise NotFound("This address names no document. Choose one from the list.")
    task = fresh(visit, "who", document=name)
    if typed := visit.asked.get("user", "").strip():
        with visit.checking("user"):
            explained = visit.ask("explain", user=typed, document=name)
    found = None if task.running else task.reply
    shown = page_of(visit, found.users if found else (), NAMES)
    return {"found": found, "explained": explained, "refresh": not found, **shown}


def blocks(visit: Visit) -> Facts:
    return {"found": listed(visit, "blocks")}


def block(visit: Visit) -> Notice:
    principal, *others = principals(visit.typed)
    if others:
        raise BadFields({"who": "A block names one user or group. Give each on its own."})
    try:
        with blame(principal="who"):
            done = visit.ask("block", principal=principal, document=visit.typed.get("document"))
    except BadFields as bad:
        # Either may be unknown, and the refusal quotes the one that is.
        blamed = "who" if principal.startswith("group:") and "group:" in bad.errors.get("", "") else "document"
        raise BadFields({field or blamed: said for field, said in bad.errors.items()}) from None
    return Notice("people_done_block" if done.changed else "people_no_change", notes=done.notes)


def unblock(visit: Visit) -> Notice:
    typed = visit.typed
    return attempt(visit, "unblock", typed.get("back", ""), principal=typed.get("who"), document=typed.get("place"))


def reopen(visit: Visit) -> Notice:
    name = visit.typed.get("document")
    return attempt(visit, "reopen", with_query("/console/access", id=name), document=name)
