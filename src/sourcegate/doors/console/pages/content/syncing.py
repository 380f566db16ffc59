"""Sources and directories: how they stand, and syncing them now."""

from sourcegate.api.syncing import SourceDetail
from sourcegate.doors.console.pages.page import PAGE_SIZE, Facts, Notice, Shown
from sourcegate.doors.console.pages.paging import page_of, pages_for
from sourcegate.doors.console.render import with_query
from sourcegate.doors.console.visit import Visit

REPORT = "report"
"""The part of a source's page that shows what the visitor's own sync told."""


def sources(visit: Visit) -> Facts:
    status = visit.ask("status", most=0)
    # Those that need attention come first.
    ordered = sorted(status.sources, key=lambda one: not (one.failures or one.state != "fresh"))
    syncing = {one.name for one in ordered if one.running or ((task := visit.task("sync", one.name)) and task.running)}
    return {"status": status, "syncing": syncing, "refresh": bool(syncing), **page_of(visit, ordered)}


def source(visit: Visit) -> Facts:
    asked = visit.asked
    part = asked.get("part") or "failures"
    detail = _detail(visit, part="runs" if part == REPORT else part, page=asked.get("page"), cause=asked.get("cause"))
    task = visit.task("sync", detail.source.name)
    if not asked.get("part") and not detail.source.failures:
        part = "runs" if detail.source.location else "documents"
        detail = _detail(visit, part=part, page=asked.get("page"))
    paging: Facts = {"page": detail.page, "pages": pages_for(detail.total)}
    if part == REPORT:
        paging = page_of(visit, [*task.reply.skipped, *task.reply.flagged] if task and task.reply else [])
    busy = bool(detail.source.running or (task and task.running))
    return {"detail": detail, "one": detail.source, "part": part, "task": task, "refresh": busy, **paging}


def force(visit: Visit) -> Facts:
    """What a dry run says that a sync would do, and the question before a refusal is overruled."""
    one = _detail(visit, part="runs").source
    task = visit.task("sync", _rehearsal(one.name))
    rows = task.reply.preview if task and task.reply else []
    changing = sorted(
        (row for row in rows if row.action != "keep"), key=lambda row: not (row.gains and row.action == "update")
    )
    return {"one": one, "task": task, "refresh": bool(task and task.running), **page_of(visit, changing)}


def sync(visit: Visit) -> Notice:
    visit.start("sync", name := _source_named(visit), name=name)
    return Notice(None, at=with_query("/console/source", name=name))


def preview_force(visit: Visit) -> Notice:
    visit.start("sync", _rehearsal(name := _source_named(visit)), name=name, force=True, dry_run=True)
    return Notice(None, at=with_query("/console/force", name=name))


def sync_by_force(visit: Visit) -> Notice:
    visit.start("sync", name := _source_named(visit), name=name, force=True)
    return Notice(None, at=with_query("/console/source", name=name))


def directories(visit: Visit) -> Facts:
    found = visit.ask("directory_list")
    tasks = {one.name: visit.task("directory_sync", one.name) for one in found.directories}
    busy = {one.name for one in found.directories if one.running or ((task := tasks[one.name]) and task.running)}
    return {"found": found, "tasks": tasks, "syncing": busy, "refresh": bool(busy), **page_of(visit, found.unmatched)}


def sync_directory(visit: Visit) -> Notice:
    visit.start("directory_sync", name := visit.typed.get("name") or "?", name=name)
    return Notice(None)


def force_directory(visit: Visit) -> Notice | Shown:
    name = visit.typed.get("name") or "?"
    if visit.typed.get("sure"):
        visit.start("directory_sync", name, name=name, force=True)
        return Notice(None)
    errors = [one.error for one in visit.ask("directory_list").directories if one.name == name and one.error]
    facts = {"name": name, "notes": errors, "values": {"name": name}}
    return Shown("question", {"about": "directory_force", **facts})


def _detail(visit: Visit, **fields: object) -> SourceDetail:
    found: SourceDetail = visit.ask("source_show", name=visit.asked.get("name") or "?", limit=PAGE_SIZE, **fields)
    return found


def _source_named(visit: Visit) -> str:
    """Looked up first, since a sync that is given no name runs every source."""
    return str(visit.ask("source_show", name=visit.typed.get("name") or "?", part="runs", limit=1).source.name)


def _rehearsal(name: str) -> str:
    return f"{name}/force"  # No source's name has a slash.
