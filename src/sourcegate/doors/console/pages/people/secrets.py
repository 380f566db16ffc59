"""A new key, until its maker has copied it. It has a page of its own, so that loading that again makes no other."""

import threading

from sourcegate.api.admin import NewKey
from sourcegate.api.errors import NotFound
from sourcegate.doors.console.pages.page import Facts, Notice
from sourcegate.doors.console.render import with_query
from sourcegate.doors.console.visit import Visit

KEPT_SECONDS = 300
_kept: dict[tuple[str | None, str], NewKey] = {}
"""By session and key. It is never written anywhere."""


def keep(visit: Visit, key: NewKey) -> Notice:
    _kept[visit.session.token, key.id] = key
    forgetting = threading.Timer(KEPT_SECONDS, _kept.pop, ((visit.session.token, key.id), None))
    forgetting.daemon = True
    forgetting.start()
    return Notice(None, at=with_query("/console/secret", id=key.id))


def secret(visit: Visit) -> Facts:
    visit.ask("access_revision")  # So that one without the role is refused, as on any other page.
    if key := _kept.get((visit.session.token, visit.asked.get("id", ""))):
        return {"key": key}
    raise NotFound("This key is no longer shown. If it was not copied, revoke it and make another.")


def copied(visit: Visit) -> Notice:
    _kept.pop((visit.session.token, visit.asked.get("id", "")), None)
    return Notice(None, at=with_query("/console/keys", find=visit.asked.get("id")))
