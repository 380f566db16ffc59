"""A log entry in words. `term_action_NAME` names an action, and `did_NAME` says what an entry records."""

from collections.abc import Mapping
from string import Formatter
from typing import Any, NamedTuple

from sourcegate.api.audit import Entry
from sourcegate.doors.console.language import STRINGS

OUTCOMES = (
    "found",
    "weak",
    "not_found",
    "over_budget",
    "done",
    "refused",
    "ok",
    "unsupported",
    "fresh",
    "ageing",
    "stale",
    "failing",
)


class Sentence(NamedTuple):
    key: str
    values: Mapping[str, list[str]]
    """Names, of which the first few are shown."""
    terms: Mapping[str, str]
    """Codes, which have words of their own."""


def action_names() -> list[str]:
    """Those that are logged when they succeed. Any other operation is logged only if it is refused."""
    names = (key.removeprefix("term_action_") for key in STRINGS if key.startswith("term_action_"))
    return [name for name in names if f"did_{name}" in STRINGS]


def sentence(entry: Entry) -> Sentence:
    """The most telling of the action's strings for which the entry has every value."""
    values = {name: names for name, value in _values(entry.detail).items() if (names := _names(value))}
    terms: dict[str, str] = {name: str(entry.detail[name]) for name in ("role", "with") if name in entry.detail}
    own, known = f"did_{entry.action}", {"who", "action", *values, *terms}
    keys = ["did_refused"] if entry.outcome == "refused" else [f"{own}_{entry.outcome}", f"{own}_full", own]
    fitting = (key for key in keys if key in STRINGS and _fields(key) <= known)
    key = next(fitting, "did_something")
    return Sentence(key, {name: values[name] for name in _fields(key) & values.keys()}, terms)


def _fields(key: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(STRINGS[key][0]) if name}


def _values(detail: dict[str, Any]) -> dict[str, object]:
    request, groups = detail.get("request", {}), detail.get("groups", ())
    served = [one.get("document") for one in detail.get("served", ())]
    return {
        **request,
        **detail,
        "documents": detail.get("documents") or request.get("document") or served,
        "holder": detail.get("user") or detail.get("agent"),
        "place_of": detail.get("source") or detail.get("directory"),
        "groups": [one["group"] for one in groups],
        "members": [member for one in groups for member in (*one["added"], *one["removed"])],
        "accounts": [one[0] for one in detail.get("accounts", ())],
        "asker": detail.get("queries_erased", {}).get("user"),
    }


def _names(value: object) -> list[str]:
    many = value if isinstance(value, list | dict) else [value]
    return list(dict.fromkeys(str(one) for one in many if isinstance(one, str | int) and one != ""))
