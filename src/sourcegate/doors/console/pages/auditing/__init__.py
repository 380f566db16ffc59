"""The pages for the log and what it shows."""

from sourcegate.doors.console.pages.auditing.exposure import exposure
from sourcegate.doors.console.pages.auditing.log import entry, export, log, replay
from sourcegate.doors.console.pages.auditing.unanswered import regroup, unanswered
from sourcegate.doors.console.pages.auditing.verification import checkpoint, verification, verify
from sourcegate.doors.console.pages.page import Page

PAGES = (
    Page("/console/log", log, "auditor", "log"),
    Page("/console/entry", entry, "auditor", "log", (replay,)),
    Page("/console/export", export, "auditor", "log"),
    Page("/console/exposure", exposure, "auditor", "log"),
    Page("/console/unanswered", unanswered, "auditor", "unanswered", (regroup,)),
    Page("/console/verification", verification, "auditor", "verification", (verify,)),
    Page("/console/checkpoint", checkpoint, "auditor", "verification"),
)
