"""The log, one of its entries, and its export."""

from collections import Counter

from sourcegate.api.audit import Entry, Export, Selection, Totals
from sourcegate.api.errors import TooLarge
from sourcegate.api.fields import validate
from sourcegate.doors.console.pages.auditing.sentences import OUTCOMES, action_names, sentence
from sourcegate.doors.console.pages.page import PAGE_SIZE, Download, Facts, Shown
from sourcegate.doors.console.visit import Visit
from sourcegate.gateway import exports

MOST_EXPORTED = 5000
"""A download is made in memory. The command and the route stream theirs."""


def _filters(visit: Visit) -> dict[str, str]:
    return {name: value for name in Selection.model_fields if (value := visit.asked.get(name, "").strip())}


def log(visit: Visit) -> Facts:
    filters = _filters(visit)
    facts: Facts = {"filters": filters, "actions": action_names(), "outcomes": OUTCOMES, "totals": None}
    with visit.checking():
        totals: Totals = visit.ask("totals", **filters)
        by_action: Counter[str] = Counter()
        by_outcome: Counter[str] = Counter()
        for one in totals.kinds:
            by_action[one.action] += one.entries
            by_outcome[one.outcome] += one.entries
        facts |= _page(visit, filters) | {
            "totals": totals,
            "by_action": by_action.most_common(),
            "by_outcome": by_outcome.most_common(),
            "exportable": totals.entries <= MOST_EXPORTED,
        }
    return facts


def _page(visit: Visit, filters: dict[str, str]) -> Facts:
    """The latest first. One more than a page is asked for, to learn whether there is a page beyond."""
    before, after = visit.asked.get("before"), visit.asked.get("after")
    found: list[Entry] = visit.ask("entries", before=before, after=after, limit=PAGE_SIZE + 1, **filters).entries
    goes_on = len(found) > PAGE_SIZE
    shown = found[:PAGE_SIZE] if after else found[-PAGE_SIZE:]
    has_newer, has_older = (goes_on, after != "-1") if after else (bool(before), goes_on)
    return {
        "entries": [(one, sentence(one)) for one in reversed(shown)],
        "newer": shown[-1].seq if shown and has_newer else None,
        "older": shown[0].seq if shown and has_older else None,
    }


def entry(visit: Visit) -> Facts:
    found: Entry = visit.ask("entry", receipt=visit.asked.get("receipt") or "none")
    return {"entry": found, "sentence": sentence(found)}


def replay(visit: Visit) -> Shown:
    replayed = visit.ask("replay", receipt=visit.asked.get("receipt"))
    return Shown("replay", {"replay": replayed, "sentence": sentence(replayed.entry)})


def export(visit: Visit) -> Download:
    filters = _filters(visit)
    if visit.ask("totals", **filters).entries > MOST_EXPORTED:
        raise TooLarge(
            f"The console exports up to {MOST_EXPORTED:,} entries. Select fewer, or run `sourcegate audit export`."
        )
    request = validate(Export, {**filters, "format": visit.asked.get("format") or "csv"})
    text = "".join(exports.export(visit.session.store, visit.session.roles["auditor"], request))
    suffix = "prov.json" if request.format == "prov" else request.format
    return Download(f"sourcegate-log.{suffix}", text, exports.MEDIA_TYPES[request.format])
