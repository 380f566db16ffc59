"""Every page, in the order of the menu."""

from sourcegate.doors.console.pages import auditing, content, people, reading
from sourcegate.doors.console.pages.page import Page
from sourcegate.doors.console.visit import Visit

PAGES = (*reading.PAGES, *content.PAGES, *people.PAGES, *auditing.PAGES)


def tabs(visit: Visit) -> list[Page]:
    """The pages in this visitor's menu."""
    return [page for page in PAGES if page.facts.__name__ == page.tab and page.role and visit.can(page.role)]
