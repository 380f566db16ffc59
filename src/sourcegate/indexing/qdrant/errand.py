"""Work on a thread of its own, so that searches can wait for it while it gets on, and leave it when it doesn't."""

import math
import threading
import time
from collections.abc import Callable

from sourcegate.api.errors import Unavailable
from sourcegate.telemetry.logs import logger

STALLED_SECONDS = 3
"""Work that has got no further for this long is not waited for."""
FAILING_SECONDS = 0.25
"""How long it is waited for if it failed the last time."""
PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1.0, 30.0
"""Before it is tried again. The pause doubles each time."""


class _Closed(BaseException):
    pass


class Errand:
    def __init__(self, work: Callable[[bool], bool]) -> None:
        """`work` is told whether it was asked for, and returns whether anything is left for later."""
        self._work, self._changed = work, threading.Condition()
        self._thread: threading.Thread | None = None
        self._asked = self._started = self._done = 0
        self._moved = self._ended = -math.inf
        self._again: float | None = None
        self._pause, self._closed = PAUSE_SECONDS, False
        self.error: Exception | None = None
        """Of the last run."""

    @property
    def is_asked(self) -> bool:
        return self._asked > self._started

    @property
    def is_stalled(self) -> bool:
        return self._done < self._started and time.monotonic() - self._moved > STALLED_SECONDS

    def run(self, seconds: float | None, failing: bool = False) -> None:
        """Asks for a run that starts from now on. It waits that long at most, or with None for the run's end."""
        with self._changed:
            now = time.monotonic()
            is_idle = self._done == self._started and not self.is_asked
            if seconds is not None and (failing or self.error):
                if not is_idle or now - self._ended < PAUSE_SECONDS:
                    return
                seconds = min(seconds, FAILING_SECONDS)
            if is_idle:
                self._moved = now
            wanted = self._asked = self._started + 1
            self._wake()
            while self._done < wanted and not self._closed:
                left = None if seconds is None else min(now + seconds, self._moved + STALLED_SECONDS) - time.monotonic()
                if left is not None and left <= 0:
                    return
                self._changed.wait(left)

    def remind(self) -> None:
        """Something was left for later, perhaps by another process."""
        with self._changed:
            if self._again is None and self._done == self._started:
                self._again = time.monotonic() + self._pause
                self._wake()

    def beat(self) -> None:
        """For the work to call as it gets on."""
        self._moved = time.monotonic()
        if self._closed:
            raise _Closed

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        if self._thread is not None:
            self._thread.join(STALLED_SECONDS)

    def _wake(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._loop, daemon=True)
            self._thread.start()
        self._changed.notify_all()

    def _loop(self) -> None:
        while (asked := self._next()) is not None:
            left, error = True, None
            try:
                left = self._work(asked)
            except _Closed:
                return
            except Exception as failure:
                error = failure
                if not isinstance(failure, Unavailable) and not self._closed:
                    logger.exception("Writing to Qdrant failed, and will be tried again")
            with self._changed:
                self._done, self._ended, self.error = self._started, time.monotonic(), error
                if not left:
                    self._again, self._pause = None, PAUSE_SECONDS
                elif not asked or self._again is None:
                    self._again = self._ended + self._pause
                    self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)
                if error is None:
                    self._moved = self._ended
                self._changed.notify_all()

    def _next(self) -> bool | None:
        """Waits until a run is due, and says whether it was asked for. None once it is closed."""
        with self._changed:
            while not self._closed:
                left = None if self._again is None else self._again - time.monotonic()
                if (asked := self.is_asked) or (left is not None and left <= 0):
                    self._started += 1
                    self._moved = self._moved if asked else time.monotonic()
                    return asked
                self._changed.wait(left)
        return None
