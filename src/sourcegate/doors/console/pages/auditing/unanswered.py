"""What was searched for in vain. Grouping embeds each wording, so it runs as a task, whose reply the page shows."""

from sourcegate.api.audit import Period, Question, Unanswered
from sourcegate.doors.console.forms import request_of
from sourcegate.doors.console.pages.page import Facts, Notice
from sourcegate.doors.console.pages.paging import page_of
from sourcegate.doors.console.tasks import Task
from sourcegate.doors.console.visit import Visit

MOST_QUESTIONS = 10_000
MOST_EXAMPLES = 500
QUICK_SEARCHES = 2000
"""Up to so many are grouped again unasked. More would keep the visitor waiting at every turn of the page."""
_IN_VAIN = {"action": "search,assemble", "outcome": "weak,not_found"}
_ERASURE = {"action": "erase_queries", "outcome": "done"}


def unanswered(visit: Visit) -> Facts:
    facts: Facts = {"found": None, "error": None, "refresh": False}
    with visit.checking():
        period = _period(visit)
        request_of(Period, period)
        visit.ask("entries", limit=1)  # Refuses a visitor without the role, as a task would only do later.
        task = visit.task("unanswered", str(period)) or _start(visit)
        is_behind = _logged_since(visit, task.reply, **_IN_VAIN, **period)
        if _logged_since(visit, task.reply, **_ERASURE) or (is_behind and task.reply.searches <= QUICK_SEARCHES):
            task, is_behind = _start(visit), False
        # A reply from before an erasure is never shown, since it holds the queries.
        if (found := task.reply) and not _logged_since(visit, found, **_ERASURE):
            return facts | _shown(visit, found) | {"is_behind": is_behind}
        facts |= {"refresh": not task.error, "error": task.error}
    return facts


def regroup(visit: Visit) -> Notice:
    _start(visit)
    return Notice(None)


def _period(visit: Visit) -> dict[str, str]:
    return {name: visit.asked.get(name, "") for name in Period.model_fields}


def _start(visit: Visit) -> Task:
    period = _period(visit)
    return visit.start("unanswered", str(period), limit=MOST_QUESTIONS, examples=MOST_EXAMPLES, **period)


def _logged_since(visit: Visit, found: Unanswered | None, **selection: str) -> bool:
    return found is not None and bool(visit.ask("entries", after=found.log_size - 1, limit=1, **selection).entries)


def _shown(visit: Visit, found: Unanswered) -> Facts:
    """The list or, by the number of its first entry, one question."""
    wanted = visit.asked.get("question")
    chosen: Question | None = next((one for one in found.questions if str(one.first_seq) == wanted), None)
    return {"found": found, "chosen": chosen, **page_of(visit, chosen.entries if chosen else found.questions)}
