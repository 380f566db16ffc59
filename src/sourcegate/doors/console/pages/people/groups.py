"""Groups and their members."""

from sourcegate.api.errors import NotFound
from sourcegate.doors.console.forms import blame
from sourcegate.doors.console.pages.page import Facts, Notice, Shown
from sourcegate.doors.console.pages.people.changes import attempt
from sourcegate.doors.console.pages.people.fields import listed, principals
from sourcegate.doors.console.render import with_query
from sourcegate.doors.console.visit import Visit


def people(visit: Visit) -> Facts:
    return {"found": listed(visit, "group_list")}


def group(visit: Visit) -> Facts:
    name = visit.asked.get("name", "").strip()
    if not name:
        visit.ask("group_list", limit=1)
        raise NotFound("This address names no group. Choose one from the list.")
    try:
        return {"found": listed(visit, "group_members", group=name), "name": name, "unknown": None}
    except NotFound as error:  # A rule may name a group that only tokens claim, and other pages link to it.
        visit.query.errors.clear()
        return {"found": None, "name": name, "unknown": str(error)}


def create(visit: Visit) -> Notice:
    with blame("group"):
        reply = visit.ask("group_add", group=visit.typed.get("group"))
    (made,) = reply.groups
    key = "people_done_create" if made.created else "people_group_exists"
    return Notice(key, notes=reply.notes, at=with_query("/console/group", name=made.group))


def add(visit: Visit) -> Notice | Shown:
    """From a group's page, or from a user's."""
    members = "\n".join(principals(visit.typed))
    with blame("group" if "from_user" in visit.typed else "who", members="who"):
        if "from_user" in visit.typed:  # Its name was typed, and a slip must not make a group.
            visit.ask("group_members", group=visit.typed.get("group"), limit=1)
        return attempt(visit, "group_add", _back(visit), group=visit.typed.get("group"), members=members)


def remove(visit: Visit) -> Notice | Shown:
    return attempt(visit, "group_remove", _back(visit), group=visit.typed.get("group"), members=visit.typed.get("who"))


def delete(visit: Visit) -> Notice | Shown:
    name = visit.asked.get("name")
    if not visit.typed.get("sure"):
        found = visit.ask("group_members", group=name, limit=1)
        return Shown("sure", {"question": "people_delete_group", "name": found.group})
    return Notice("people_done_delete", notes=visit.ask("group_delete", group=name).notes, at="/console/people")


def _back(visit: Visit) -> str:
    return with_query("/console/user" if "from_user" in visit.typed else "/console/group", name=visit.asked.get("name"))
