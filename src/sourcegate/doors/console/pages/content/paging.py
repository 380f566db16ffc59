"""Numbered pages of a list."""

from collections.abc import Sequence

from sourcegate.api.syncing import Paged
from sourcegate.doors.console.forms import request_of
from sourcegate.doors.console.pages.page import PAGE_SIZE, Facts
from sourcegate.doors.console.visit import Visit


def pages_for(total: int, size: int = PAGE_SIZE) -> int:
    return max(1, -(-total // size))


def page_of(visit: Visit, rows: Sequence[object]) -> Facts:
    """Of a list that is all there, such as a run's report."""
    wanted = request_of(Paged, {"page": visit.asked.get("page"), "limit": PAGE_SIZE})
    assert isinstance(wanted, Paged)
    page, offset = wanted.within(len(rows))
    return {"rows": rows[offset : offset + PAGE_SIZE], "page": page, "pages": pages_for(len(rows))}
