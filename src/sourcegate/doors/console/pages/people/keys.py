"""API keys."""

from sourcegate.api.principals import split_typed
from sourcegate.doors.console.forms import BadFields, blame
from sourcegate.doors.console.pages.page import Facts, Notice, Shown
from sourcegate.doors.console.pages.people.changes import attempt
from sourcegate.doors.console.pages.people.fields import listed
from sourcegate.doors.console.visit import Visit

_LIMITS = ("ceiling", "paths", "expires")


def keys(visit: Visit) -> Facts:
    return {"found": listed(visit, "key_list")}


def new_key(visit: Visit) -> Facts:
    visit.ask("key_list", limit=1)
    return {}


def for_user(visit: Visit) -> Notice | Shown:
    return _create(visit, ["user"], role=visit.typed.get("role"), view_as=visit.typed.get("view_as"))


def for_agent(visit: Visit) -> Notice | Shown:
    typed = visit.typed.get("acts_for", "").strip()
    with blame("acts_for"):
        acts_for = "\n".join(split_typed(typed, is_item=True) if typed else ())
    return _create(visit, ["agent", "acts_for"], acts_for=acts_for, user_header=visit.typed.get("user_header"))


def _create(visit: Visit, needed: list[str], **own: str | None) -> Notice | Shown:
    if empty := [name for name in needed if not visit.typed.get(name, "").strip()]:
        raise BadFields(dict.fromkeys(empty, "Fill this in."))
    stated = {name: visit.typed.get(name) for name in (*needed, *_LIMITS)} | own
    with blame("expires"):  # The one field that the operation itself may refuse.
        return attempt(visit, "key_create", "/console/keys", **stated)


def revoke(visit: Visit) -> Notice | Shown:
    if not visit.typed.get("sure"):
        found = [
            key for key in visit.ask("key_list", find=visit.typed.get("id")).keys if key.id == visit.typed.get("id")
        ]
        for key in found:
            return Shown("sure", {"question": "people_revoke_key", "name": f"{key.id} ({key.user or key.agent})"})
    done = visit.ask("key_revoke", id=visit.typed.get("id"))
    return Notice("people_done_revoke" if done.changed else "people_no_change")
