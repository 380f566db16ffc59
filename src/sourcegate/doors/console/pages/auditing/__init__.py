"""The pages for the log and what it shows."""

from sourcegate.doors.console.pages.page import Page

PAGES: tuple[Page, ...] = ()
