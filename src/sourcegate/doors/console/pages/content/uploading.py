"""Uploading a file, and withdrawing it again."""

import re
from hashlib import sha256
from typing import Any

from sourcegate.api.admin import FileFields
from sourcegate.api.fields import LEVELS, Fields
from sourcegate.doors.console.forms import BadFields, blame, request_of
from sourcegate.doors.console.pages.content import held
from sourcegate.doors.console.pages.page import Facts, Notice, Shown
from sourcegate.doors.console.render import with_query
from sourcegate.doors.console.visit import Visit

SOURCE = "uploads"
"""For a new document. One that replaces another goes to that one's source."""
_PLAIN = ("title", "version", "sensitivity", "valid_from", "valid_to")
_FIELDS = ("folder", "id", "allow", "deny", *_PLAIN)


def upload(visit: Visit) -> Facts:
    """With `sent` in its address, it shows what has become of that file."""
    asked, identity = visit.asked, _owner(visit)
    # A key that is limited to folders may upload, but not list the sources.
    known = [] if identity and identity.paths else visit.ask("source_list", most=0).sources
    sent = held.find(identity, asked.get("sent"))
    task = visit.task("put_file", asked["sent"]) if asked.get("sent") and not visit.posted.name else None
    initial = {"id": asked.get("id", ""), "sensitivity": "internal"}
    if task and task.error and sent:
        initial |= sent.values
    kept = held.find(identity, visit.typed.get("held"))
    return {
        "task": task,
        "initial": initial,
        "kept": kept if kept and kept.has_content else None,
        "levels": LEVELS,
        "running": next((one.running for one in known if one.name == asked.get("source")), None),
        "uploaded": next((one for one in known if one.name == SOURCE), None),
        "refresh": bool(task and task.running),
    }


def send(visit: Visit) -> Notice | Shown:
    file, errors = _file(visit), {}
    if file is None:
        errors["file"] = "Choose a file."
    try:
        fields = _fields(visit, file.name if file else "file")
    except BadFields as bad:
        raise BadFields(errors | bad.errors) from None
    if file is None or visit.typed.get("back"):
        raise BadFields(errors)
    with blame():
        preview = visit.ask("put_preview", **fields)
    file.values = {name: visit.typed.get(name, "") for name in _FIELDS}
    # An answer counts only for what was shown, which may have changed meanwhile.
    shown = sha256(preview.model_dump_json().encode()).hexdigest()
    if (preview.replaces or preview.everyone or preview.notes) and visit.typed.get("sure") != shown:
        return Shown("upload_question", {"preview": preview, "file": file, "sure": shown})
    if (content := file.take()) is not None:
        record = request_of(FileFields, fields | {"source": preview.source})
        with blame("file"):
            visit.start("put_file", file.token, fields=record, name=file.name, content=content)
    return Notice(
        None, at=with_query("/console/upload", sent=file.token, document=preview.document, source=preview.source)
    )


def withdraw(visit: Visit) -> Notice | Shown:
    document = visit.typed.get("id", "")
    if not visit.typed.get("sure"):
        return Shown(
            "question", {"about": "upload_withdraw", "name": document, "notes": [], "values": {"id": document}}
        )
    done = visit.ask("delete", id=[document])
    return Notice(
        "upload_withdrawn", {"name": document}, done.notes, "/console/upload" if "sent" in visit.asked else None
    )


def _owner(visit: Visit) -> Any:
    return visit.session.roles.get("administrator")


def _file(visit: Visit) -> held.Held | None:
    """The one that came with the form, or else the one that came before. The form goes on naming it."""
    file, new = held.find(_owner(visit), visit.typed.get("held")), visit.files.get("file")
    if new and new.filename and _owner(visit):
        if file:
            file.discard()
        file = held.hold(_owner(visit), re.split(r"[/\\]", new.filename)[-1], new.file)
        visit.posted.values = {**visit.typed, "held": file.token}
    return file if file and file.has_content else None


def _fields(visit: Visit, file_name: str) -> dict[str, Any]:
    typed = {name: visit.typed.get(name, "").strip() for name in _FIELDS}
    document = "/".join(filter(None, (typed["folder"].strip("/"), typed["id"] or file_name)))
    given = {name: typed[name] for name in ("allow", "deny", *_PLAIN)}
    errors = {} if typed["allow"] else {"allow": "Say who may read it."}
    try:
        stated = request_of(Fields, {"id": document, **given})
    except BadFields as bad:
        raise BadFields(errors | bad.errors) from None
    if errors:
        raise BadFields(errors)
    return stated.model_dump(exclude_unset=True) | {"source": SOURCE}
