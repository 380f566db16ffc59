"""Every page, in the order of the menu."""

from sourcegate.doors.console.pages import auditing, content, people, reading
from sourcegate.doors.console.pages.page import Page
from sourcegate.doors.console.visit import Visit

PAGES = (*reading.PAGES, *content.PAGES, *people.PAGES, *auditing.PAGES)


def tabs(visit: Visit) -> list[Page]:
    """The pages in this visitor's menu."""
    administrator = visit.session.roles.get("administrator")

    def is_listed(page: Page) -> bool:
        is_limited = page.role == "administrator" and administrator and administrator.paths
        return page.within_paths if is_limited else page.facts.__name__ == page.tab

    return [page for page in PAGES if page.role and visit.can(page.role) and is_listed(page)]
