"""An auditor's operations."""

from sourcegate.api import admin, audit
from sourcegate.gateway.operations.operation import table

# fmt: off
OPERATIONS = table(
    "auditor",
    ("entries", "GET /v1/audit", audit.ListEntries, audit.Entries, "List log entries"),
    ("entry", "GET /v1/audit/entry", audit.OneEntry, audit.Entry, "Show one log entry"),
    ("verify_log", "GET /v1/audit/verify", audit.VerifyLog, audit.Verified, "Check the whole log"),
    ("checkpoint", "GET /v1/audit/checkpoint", admin.Nothing, audit.Signed, "Export a signed checkpoint"),
    ("exposure", "GET /v1/audit/exposure", admin.OneDocument, audit.Exposure, "Who was given a document"),
    ("replay", "POST /v1/audit/replay", audit.OneEntry, audit.Replay, "Rebuild what an entry served", True),
)
# fmt: on
