"""What several of these pages' forms and lists have in common."""

import re
from collections.abc import Mapping
from typing import Any

from sourcegate.api.principals import EVERYONE, fold, split_typed
from sourcegate.doors.console.forms import BadFields, blame
from sourcegate.doors.console.pages.page import PAGE_SIZE
from sourcegate.doors.console.visit import Visit


def principals(typed: Mapping[str, str]) -> list[str]:
    """From the fields `kind` and `who`. There may be several."""
    kind, name = typed.get("kind", ""), typed.get("who", "").strip()
    if kind == EVERYONE and name:
        raise BadFields({"who": "Everyone has no name. Leave this empty, or choose a user or a group."})
    if kind == EVERYONE:
        return [EVERYONE]
    if not name:
        raise BadFields({"who": "Fill this in."})
    with blame("who"):
        if fold(name).startswith(("user:", "group:")):
            return split_typed(name, is_item=True)
        # A user's name seldom has a comma, unless it is a directory's: CN=a,OU=b. A group's often has.
        several = re.split(r"[,;，；、]" if kind == "user" and "=" not in name else r"[;，；、]", name)
        return [f"{kind}:{one.strip()}" for one in several if one.strip()] or [f"{kind}:{name}"]


def listed(visit: Visit, operation: str, **fields: object) -> Any:
    """One page of a list. If what was searched for is refused, it is the first page of them all."""
    with visit.checking("find", after="find"):
        wanted = {name: visit.asked.get(name) for name in ("find", "after")}
        if any(wanted.values()):
            return visit.ask(operation, limit=PAGE_SIZE, **wanted, **fields)
    return visit.ask(operation, limit=PAGE_SIZE, **fields)
