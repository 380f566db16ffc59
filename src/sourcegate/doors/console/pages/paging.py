"""Numbered pages of a list."""

from collections.abc import Sequence

from sourcegate.doors.console.pages.page import PAGE_SIZE, Facts
from sourcegate.doors.console.visit import Visit


def pages_for(total: int, size: int = PAGE_SIZE) -> int:
    return max(1, -(-total // size))


def page_of(visit: Visit, rows: Sequence[object], size: int = PAGE_SIZE) -> Facts:
    """Of a list that is all there: the page that the address asks for, or the nearest."""
    asked, pages = visit.asked.get("page", ""), pages_for(len(rows), size)
    page = min(max(int(asked[:9]), 1), pages) if asked.isascii() and asked.isdigit() else 1
    return {"rows": rows[(page - 1) * size : page * size], "page": page, "pages": pages}
