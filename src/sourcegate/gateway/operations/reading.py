"""A reader's operations."""

from sourcegate.api import assembly, reading
from sourcegate.api.audit import Bundle
from sourcegate.api.summaries import Summarize, Summary
from sourcegate.gateway.operations.operation import table

# fmt: off
OPERATIONS = table(
    "reader",
    ("search", "POST /v1/search", reading.Search, reading.Packet, "Find evidence for a question", True),
    ("fetch", "POST /v1/fetch", reading.Fetch, reading.Passage, "Open a citation"),
    ("read", "POST /v1/read", reading.ReadDocument, reading.Reading, "Read a document or a section, by pages"),
    ("summarize", "POST /v1/summarize", Summarize, Summary, "Summarise a document or a section, with citations"),
    ("list_documents", "POST /v1/list", reading.ListDocuments, reading.Listing, "List readable documents"),
    ("browse", "POST /v1/browse", reading.Browse, reading.Folders, "Show one folder, by numbered pages"),
    ("history", "POST /v1/history", reading.HistoryOf, reading.History, "List a document's versions"),
    ("diff", "POST /v1/diff", reading.DiffOf, reading.Diff, "Show what changed between two versions"),
    ("proof", "POST /v1/proof", reading.Receipt, Bundle, "Turn a receipt into a bundle that verifies offline"),
    ("verify", "POST /v1/verify", reading.Verify, reading.Verification, "Check an answer's citations"),
    ("assemble", "POST /v1/assemble", assembly.Assemble, assembly.Assembly, "Build a whole prompt", True),
)
# fmt: on
