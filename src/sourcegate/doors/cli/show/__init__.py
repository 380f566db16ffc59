"""Replies as a person reads them."""

from pydantic import BaseModel

from sourcegate.api.report import Report
from sourcegate.api.syncing import DirectoriesSynced
from sourcegate.doors.cli.show import access, admin, audit, doctor, reading, review, syncing  # noqa: F401  Each registers its replies.
from sourcegate.doors.cli.show.layout import lines
from sourcegate.doors.cli.terminal import complain, say


def show(reply: BaseModel, as_json: bool = False) -> None:
    say(reply.model_dump_json() if as_json else "\n".join(lines(reply)))
    if isinstance(reply, Report | DirectoriesSynced):
        for failure in reply.failed:
            complain(f"{failure.path}: {failure.reason}")
