"""Operations that take too long for one request. They go on in the process that was asked, and a page shows how."""

import logging
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from sourcegate.api.errors import SourcegateError, TooMany
from sourcegate.telemetry.logs import FAILED

MOST_RUNNING = 8
MOST_KEPT = 200
PATIENCE_SECONDS = 0.15
"""So that a quick one is over by the time that its page is shown."""


@dataclass
class Task:
    reply: Any = None
    error: SourcegateError | None = None
    _over: threading.Event = field(default_factory=threading.Event)

    @property
    def running(self) -> bool:
        return not self._over.is_set()

    def run(self, work: Callable[[], object]) -> None:
        try:
            self.reply = work()
        except SourcegateError as error:
            self.error = error
        except Exception:
            logging.getLogger(__name__).exception("A task of the console failed")
            self.error = SourcegateError(FAILED)
        finally:
            self._over.set()


class Tasks:
    def __init__(self) -> None:
        self._tasks: dict[Hashable, Task] = {}
        self._lock = threading.Lock()

    def start(self, key: Hashable, work: Callable[[], object]) -> Task:
        """Unless the one with that key is still running."""
        with self._lock:
            task = self._tasks.get(key)
            if task is None or not task.running:
                over = [other for other, one in self._tasks.items() if not one.running]
                if len(self._tasks) - len(over) >= MOST_RUNNING:
                    raise TooMany(f"{MOST_RUNNING} long tasks are running. Try again when one has ended.")
                for old in (key, *over[:-MOST_KEPT]):
                    self._tasks.pop(old, None)
                task = self._tasks[key] = Task()
                threading.Thread(target=task.run, args=(work,), daemon=True).start()
        task._over.wait(PATIENCE_SECONDS)
        return task

    def latest(self, key: Hashable) -> Task | None:
        return self._tasks.get(key)
