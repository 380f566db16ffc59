"""The pages for searching and reading."""

from sourcegate.doors.console.pages.page import Page
from sourcegate.doors.console.pages.reading.changes import changes
from sourcegate.doors.console.pages.reading.documents import cite, document, documents, read
from sourcegate.doors.console.pages.reading.search import search

PAGES = (
    Page("/console/search", search, "reader", "search"),
    Page("/console/documents", documents, "reader", "documents"),
    Page("/console/document", document, None, "documents"),
    Page("/console/read", read, "reader", "documents"),
    Page("/console/changes", changes, "reader", "documents"),
    Page("/cite/{citation}", cite, "reader", "documents"),
)
