"""Checking the log, which reads all of it and so runs as a task; and its checkpoint."""

from contextlib import suppress

from sourcegate.api.audit import LONGEST_CHECKPOINT
from sourcegate.api.errors import SourcegateError, Tampered
from sourcegate.doors.console.forms import blame
from sourcegate.doors.console.pages.page import Download, Facts, Notice
from sourcegate.doors.console.visit import Visit
from sourcegate.text.plaintext import decode


def verification(visit: Visit) -> Facts:
    signed = None
    error: SourcegateError | None = None
    try:
        signed = visit.ask("checkpoint")
    except Tampered as altered:
        error = altered
    task = visit.task("verify_log")
    is_running = bool(task and task.running)
    last = None if is_running else task
    error = (last and last.error) or error
    return {
        "signed": signed,
        "refresh": is_running,
        "verified": None if error else last and last.reply,
        "error": error,
        "is_alarm": isinstance(error, Tampered),
    }


def verify(visit: Visit) -> Notice:
    """A checkpoint is read first, so that a bad copy is refused at once, and leaves the last result standing."""
    upload = visit.files.get("file")
    field = "file" if upload and upload.filename else "since"
    with blame(field, checkpoint=field), suppress(Tampered):
        note = visit.typed.get("since", "").strip() or None
        if upload and upload.filename:
            note = decode(upload.file.read(4 * LONGEST_CHECKPOINT + 4))
        if note is not None:
            visit.ask("read_checkpoint", checkpoint=note)
    visit.start("verify_log", since=note)
    return Notice(None)


def checkpoint(visit: Visit) -> Download:
    signed = visit.ask("checkpoint")
    return Download(f"sourcegate-checkpoint-{signed.size}.txt", signed.checkpoint)
