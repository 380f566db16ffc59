"""The pages for sources, directories, uploads, conflicts and flags."""

from sourcegate.doors.console.pages.page import Page

PAGES: tuple[Page, ...] = ()
