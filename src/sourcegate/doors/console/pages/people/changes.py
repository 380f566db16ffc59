"""A change that may widen access: it is made at once if nobody gains by it, and otherwise a page asks first."""

from collections.abc import Mapping
from hashlib import sha256

from pydantic import BaseModel

from sourcegate.api.access import CHANGES
from sourcegate.api.errors import NotFound
from sourcegate.doors.console import browser
from sourcegate.doors.console.forms import BadFields, request_of
from sourcegate.doors.console.pages.page import Facts, Notice
from sourcegate.doors.console.pages.paging import page_of
from sourcegate.doors.console.pages.people import secrets
from sourcegate.doors.console.pages.people.waiting import come_back_for, fresh
from sourcegate.doors.console.render import with_query
from sourcegate.doors.console.visit import Visit
from sourcegate.gateway.operations import OPERATIONS

QUESTION = "/console/change"
MOST_LISTED = 200
MOST_ADDRESS = 6000
"""Characters. The question's address holds the change, and proxies refuse much longer ones."""
ROWS = 10
_LISTS = ("members", "acts_for", "paths")
"""In an address, their items are on a line each."""


def attempt(visit: Visit, name: str, back: str, /, **stated: str | None) -> Notice:
    """`name` is the operation's, and `back` is the page to end on."""
    values = {field: value for field, value in stated.items() if value}
    request, address = _request(name, values), with_query(QUESTION, change=name, back=back, **values)
    if len(address) > MOST_ADDRESS:
        raise BadFields({"": "That is too much for one change. Give fewer names at a time."})
    task = fresh(visit, "preview", limit=MOST_LISTED, **{name: request})
    if not task.running and not task.reply.widens:
        return _make(visit, name, request, back)
    come_back_for(visit, "preview", limit=MOST_LISTED, **{name: request})
    return Notice(None, at=address)


def change(visit: Visit) -> Facts:
    name = _named(visit)
    request = _request(name, visit.asked)
    task = fresh(visit, "preview", limit=MOST_LISTED, **{name: request})
    gains, back = None if task.running else task.reply, browser.local(visit.asked.get("back"))
    shown = page_of(visit, gains.gains if gains else (), ROWS)
    return {
        "name": name,
        "request": request,
        "gains": gains,
        "back": back,
        "refresh": not gains,
        "seen": gains and _digest(gains),
        **shown,
    }


def go_on(visit: Visit) -> Notice:
    """An answer counts only for what was shown. Without one, only a removal goes on: it mostly takes access away."""
    name = _named(visit)
    request, seen = _request(name, visit.asked), visit.typed.get("seen")
    if seen or name != "group_remove":
        gains = visit.ask("preview", limit=MOST_LISTED, **{name: request})
        if gains.widens and _digest(gains) != seen:
            return Notice("people_gains_differ")
    return _make(visit, name, request, browser.local(visit.asked.get("back")))


def _digest(gains: BaseModel) -> str:
    return sha256(gains.model_dump_json(exclude={"notes"}).encode()).hexdigest()


def _named(visit: Visit) -> str:
    name = visit.asked.get("change", "")
    if name not in CHANGES or name == "group_load":
        visit.ask("access_revision")  # So that one without the role is refused, as on any other page.
        raise NotFound("This address names no change. Go back, and send the form again.")
    return name


def _request(name: str, values: Mapping[str, str]) -> BaseModel:
    model = OPERATIONS[name].request
    given = {field: value for field, value in values.items() if field in model.model_fields}
    lists = {field: [line for line in given[field].splitlines() if line.strip()] for field in _LISTS if field in given}
    return request_of(model, {**given, **lists})


def _make(visit: Visit, name: str, request: BaseModel, back: str) -> Notice:
    reply = visit.ask(name, **request.model_dump(exclude_unset=True))
    if name == "key_create":
        return secrets.keep(visit, reply)
    changes = getattr(reply, "groups", None)
    changed = reply.changed if changes is None else any(one.created or one.added or one.removed for one in changes)
    return Notice(f"people_done_{name}" if changed else "people_no_change", notes=reply.notes, at=back)
