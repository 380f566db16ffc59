"""Users."""

from sourcegate.api.errors import NotFound
from sourcegate.doors.console.pages.page import Facts, Notice, Shown
from sourcegate.doors.console.pages.paging import page_of
from sourcegate.doors.console.pages.people.changes import attempt
from sourcegate.doors.console.pages.people.fields import listed
from sourcegate.doors.console.render import with_query
from sourcegate.doors.console.visit import Visit


def users(visit: Visit) -> Facts:
    found, typed, unlisted = listed(visit, "user_list"), visit.asked.get("find", "").strip(), None
    if typed and not found.users and not visit.asked.get("after"):
        with visit.checking("find", user="find"):
            unlisted = visit.ask("user_show", user=typed)
    return {"found": found, "unlisted": unlisted}


def user(visit: Visit) -> Facts:
    if not visit.asked.get("name", "").strip():
        visit.ask("user_list", limit=1)
        raise NotFound("This address names no user. Choose one from the list.")
    found = visit.ask("user_show", user=visit.asked["name"])
    keys = [key for one in found.keys for key in visit.ask("key_list", find=one).keys]
    return {"found": found, "keys": keys, **page_of(visit, list(found.groups.items()))}


def disable(visit: Visit) -> Notice | Shown:
    name = visit.asked.get("name")
    if not visit.typed.get("sure"):
        found = visit.ask("user_show", user=name)
        if visit.session.roles["administrator"].user in (found.user, *found.aliases):
            return Shown("sure", {"question": "people_disable_self", "name": found.user})
    done = visit.ask("user_disable", user=name)
    return Notice("people_done_disable" if done.changed else "people_no_change", notes=done.notes)


def enable(visit: Visit) -> Notice | Shown:
    name = visit.asked.get("name")
    return attempt(visit, "user_enable", with_query("/console/user", name=name), user=name)
