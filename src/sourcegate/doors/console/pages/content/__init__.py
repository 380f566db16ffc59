"""The pages for sources, directories, uploads, conflicts and flags."""

from sourcegate.doors.console.pages.content import reviewing, syncing, uploading
from sourcegate.doors.console.pages.page import Page

_ROLE = "administrator"
_SYNC = (syncing.sync, syncing.preview_force)
_DECIDE = (reviewing.settle, reviewing.dismiss, reviewing.reopen, reviewing.withhold, reviewing.start_scan)

PAGES = (
    Page("/console/sources", syncing.sources, _ROLE, "sources", _SYNC),
    Page("/console/source", syncing.source, _ROLE, "sources", (*_SYNC, uploading.withdraw)),
    Page("/console/force", syncing.force, _ROLE, "sources", (*_SYNC, syncing.sync_by_force)),
    Page(
        "/console/directories", syncing.directories, _ROLE, "sources", (syncing.sync_directory, syncing.force_directory)
    ),
    Page(
        "/console/upload", uploading.upload, _ROLE, "sources", (uploading.send, uploading.withdraw), within_paths=True
    ),
    Page("/console/review", reviewing.review, _ROLE, "review", _DECIDE),
    Page("/console/scan", reviewing.scan, _ROLE, "review", (reviewing.start_scan,)),
    Page("/console/flags", reviewing.flags, _ROLE, "review", (reviewing.clear, reviewing.flag, reviewing.withhold)),
    Page("/console/withheld", reviewing.withheld, _ROLE, "review", (reviewing.release,)),
)
