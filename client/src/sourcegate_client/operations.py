"""The operations that have methods. Each takes the fields of its route, and None leaves one to its default."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal

from sourcegate_client.api import admin, assembly, audit, reading, report, summaries
from sourcegate_client.operation import operation

Day = date | str
Effort = Literal["normal", "thorough"]
Fields = Mapping[str, Any]


class Operations:
    @operation("POST /v1/search", reading.Packet)
    def search(
        self,
        query: str,
        *,
        as_of: Day | None = None,
        version: str | None = None,
        limit: int | None = None,
        budget: int | None = None,
        filter: Fields | None = None,
        effort: Effort | None = None,
        format: reading.Format | None = None,
        explain: bool | None = None,
        trace_id: str | None = None,
    ) -> None:
        """Evidence for a question. Hand its `context` to a model."""

    @operation("POST /v1/fetch", reading.Passage)
    def fetch(
        self,
        citation: str,
        *,
        around: int | None = None,
        section: bool | None = None,
        budget: int | None = None,
        trace_id: str | None = None,
    ) -> None:
        """A cited passage, with its neighbours or its section."""

    @operation("POST /v1/read", reading.Reading)
    def read(
        self,
        document: str,
        *,
        section: str | None = None,
        after: str | None = None,
        as_of: Day | None = None,
        version: str | None = None,
        budget: int | None = None,
        trace_id: str | None = None,
    ) -> None:
        """A page of a document or a section. Pass its `next` as `after`."""

    @operation("POST /v1/summarize", summaries.Summary)
    def summarize(
        self,
        document: str,
        *,
        section: str | None = None,
        as_of: Day | None = None,
        version: str | None = None,
        budget: int | None = None,
        exact: bool | None = None,
        trace_id: str | None = None,
    ) -> None:
        """The main points of a document or a section, each cited."""

    @operation("POST /v1/list", reading.Listing)
    def list_documents(
        self,
        *,
        path: str | None = None,
        query: str | None = None,
        after: str | None = None,
        limit: int | None = None,
        budget: int | None = None,
        trace_id: str | None = None,
    ) -> None:
        """The documents that the user may read, or those with such a title."""

    @operation("POST /v1/browse", reading.Folders)
    def browse(
        self,
        *,
        path: str | None = None,
        query: str | None = None,
        page: int | None = None,
        limit: int | None = None,
        trace_id: str | None = None,
    ) -> None:
        """One folder, by numbered pages."""

    @operation("POST /v1/history", reading.History)
    def history(
        self, document: str, *, query: str | None = None, budget: int | None = None, trace_id: str | None = None
    ) -> None:
        """A document's versions, and with `query` those that changed a topic."""

    @operation("POST /v1/diff", reading.Diff)
    def diff(
        self,
        document: str,
        old: Day,
        new: Day,
        *,
        query: str | None = None,
        after: str | None = None,
        budget: int | None = None,
        trace_id: str | None = None,
    ) -> None:
        """What changed between two versions, each named by a label or a date."""

    @operation("POST /v1/verify", reading.Verification)
    def verify(self, answer: str, *, receipt: str | None = None, trace_id: str | None = None) -> None:
        """Whether an answer's citations were served, are in force, and hold its quotes and numbers."""

    @operation("POST /v1/assemble", assembly.Assembly)
    def assemble(
        self, /, task: str | Fields, *, window: int, queries: Sequence[str | Fields] | None = None, **more: Any
    ) -> None:
        """A whole prompt that fits the window. `more` are the request's other keys, such as `turns`."""

    @operation("POST /v1/proof", audit.Bundle)
    def proof(self, receipt: str) -> None:
        """A bundle that `check_proof` verifies offline."""

    @operation("PUT /v1/documents", report.Report)
    def put_document(self, /, id: str, text: str, *, allow: Sequence[str], **more: Any) -> None:
        """Adds or replaces a version. `more` are a record's other fields, such as `valid_from`."""

    @operation("PUT /v1/documents/batch", report.Report)
    def put_documents(self, documents: Sequence[Fields], *, source: str | None = None) -> None:
        """Several at once. Look at the report's `failed`."""

    @operation("PUT /v1/files", report.Report)
    def put_file(self, /, id: str, name: str, content: bytes, *, allow: Sequence[str], **more: Any) -> None:
        """Likewise, from a file. The suffix of its `name` says how to read it."""

    @operation("DELETE /v1/documents", admin.Done)
    def delete(self, id: str | Sequence[str]) -> None:
        """Withdraws documents."""

    @operation("POST /v1/groups/add", admin.GroupChanges)
    def group_add(self, group: str, members: Sequence[str] | None = None) -> None:
        """Defines a group, and adds members such as `user:ann`."""

    @operation("POST /v1/groups/remove", admin.GroupChanges)
    def group_remove(self, group: str, members: Sequence[str]) -> None:
        """Removes members."""

    @operation("PUT /v1/blocks", admin.Done)
    def block(self, principal: str, document: str) -> None:
        """Keeps a principal from a document or a folder, whatever the rules say."""

    @operation("DELETE /v1/blocks", admin.Done)
    def unblock(self, principal: str, document: str) -> None:
        """Lifts a block."""

    @operation("GET /v1/audit", audit.Entries)
    def entries(self, /, *, limit: int | None = None, **more: Any) -> None:
        """The log's latest entries. `more` selects them, as by `user`, `document` or `action`."""

    @operation("GET /v1/audit/checkpoint", audit.Signed)
    def checkpoint(self) -> None:
        """The log's signed head, and the public key that proofs are checked with."""
