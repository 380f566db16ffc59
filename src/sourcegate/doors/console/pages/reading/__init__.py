"""The pages for searching and reading."""

from sourcegate.doors.console.pages.page import Page
from sourcegate.doors.console.pages.reading import changes, documents, search

PAGES = (
    Page("/console/search", search.search, "reader", "search"),
    Page("/console/documents", documents.documents, "reader", "documents"),
    Page("/console/document", documents.document, None, "documents"),
    Page("/console/read", documents.read, "reader", "documents"),
    Page("/console/changes", changes.changes, "reader", "documents"),
    Page("/cite/{citation}", documents.cite, "reader", "documents"),
)
