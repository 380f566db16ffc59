"""The pages for users, groups, keys, blocks and oversharing."""

from sourcegate.doors.console.pages.page import Page

PAGES: tuple[Page, ...] = ()
