"""An auditor's operations."""

from sourcegate.api import admin, audit
from sourcegate.gateway.operations.operation import table

# fmt: off
OPERATIONS = table(
    "auditor",
    ("entries", "GET /v1/audit", audit.ListEntries, audit.Entries, "List log entries"),
    ("totals", "GET /v1/audit/totals", audit.Selection, audit.Totals, "Count log entries by action and outcome"),
    ("unanswered", "GET /v1/audit/unanswered", audit.ListUnanswered, audit.Unanswered, "Group unanswered searches"),
    ("find_ids", "GET /v1/audit/documents", audit.FindIds, audit.FoundIds, "Find documents by a part of an id"),
    ("entry", "GET /v1/audit/entry", audit.OneEntry, audit.Entry, "Show one log entry"),
    ("verify_log", "GET /v1/audit/verify", audit.VerifyLog, audit.Verified, "Check the whole log"),
    ("checkpoint", "GET /v1/audit/checkpoint", admin.Nothing, audit.Signed, "Export a signed checkpoint"),
    ("read_checkpoint", "GET /v1/audit/checkpoint/read", audit.ReadCheckpoint, audit.Head, "Read a kept checkpoint"),
    ("exposure", "GET /v1/audit/exposure", audit.ExposureOf, audit.Exposure, "Who was given a document"),
    ("replay", "POST /v1/audit/replay", audit.OneEntry, audit.Replay, "Rebuild what an entry served", True),
)
# fmt: on
