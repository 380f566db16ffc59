"""Files that have been sent, kept while their form is mended or a question is answered.

A browser can't be made to fill in a file again. Each lies in a file that has no name, and is gone after a while.
"""

import secrets
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from threading import Lock, Timer
from typing import IO

KEPT_SECONDS = 15 * 60
MOST_HELD = 16


@dataclass
class Held:
    token: str
    owner: object
    name: str
    values: Mapping[str, str] = field(default_factory=dict)
    """The form as it was last sent."""
    _file: IO[bytes] | None = None

    @property
    def has_content(self) -> bool:
        return self._file is not None

    def take(self) -> bytes | None:
        """Only once, so that a form which is sent twice puts its file once."""
        with _lock:
            file, self._file = self._file, None
        if file is None:
            return None
        with file:
            file.seek(0)
            return file.read()

    def discard(self) -> None:
        with _lock:
            file, self._file = self._file, None
        if file:
            file.close()


_held: dict[str, tuple[Held, Timer]] = {}
_lock = Lock()


def hold(owner: object, name: str, content: IO[bytes]) -> Held:
    held = Held(secrets.token_urlsafe(16), owner, name, {}, file := TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(content, file)
    timer = Timer(KEPT_SECONDS, held.discard)
    timer.daemon = True
    timer.start()
    with _lock:
        _held[held.token] = held, timer
        oldest = [_held.pop(token) for token in list(_held)[:-MOST_HELD]]
    for old, its_timer in oldest:
        its_timer.cancel()
        old.discard()
    return held


def find(owner: object, token: str | None) -> Held | None:
    found = _held.get(token or "")
    return found[0] if found and found[0].owner == owner else None
