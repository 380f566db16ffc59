"""Starting the jobs that are due, and keeping their leases."""

import time
from contextlib import AbstractContextManager, suppress
from threading import Event, Thread
from typing import NamedTuple

from sourcegate.api.errors import SourcegateError
from sourcegate.catalog import dates, jobs
from sourcegate.catalog.rows import Job
from sourcegate.gateway.running.background import in_background
from sourcegate.gateway.scheduler.alarms import Alarms
from sourcegate.gateway.scheduler.leases import LEASE_SECONDS, Key, Leases, is_free, key_of
from sourcegate.gateway.scheduler.tasks import carry_out
from sourcegate.gateway.store import Store
from sourcegate.telemetry.logs import logger

TICK_SECONDS = 0.5
MOST_SWEEPS = 4
"""Of sources at once, in one worker. Directories wait for none of them."""
PATIENCE_SECONDS = 2
"""At shutdown, for a job that is waiting on a server."""


class _Running(NamedTuple):
    thread: Thread
    stopped: Event


def scheduling(store: Store) -> AbstractContextManager[None]:
    return in_background(_Scheduler(store).run)


class _Scheduler:
    def __init__(self, store: Store) -> None:
        self._store, self._leases, self._alarms = store, Leases(store.catalog), Alarms(store)
        self._running: dict[Key, _Running] = {}
        self._renewed = time.monotonic()

    def run(self, stopped: Event) -> None:
        while not stopped.wait(TICK_SECONDS):
            try:
                self._tick()
                self._alarms.check()
            except SourcegateError:
                continue  # The catalog is away, which maintenance and the probes report.
            except Exception:
                logger.exception("Scheduling failed, and will be tried again")
        for running in self._running.values():
            running.stopped.set()
        deadline = time.monotonic() + PATIENCE_SECONDS
        for running in self._running.values():
            running.thread.join(max(0, deadline - time.monotonic()))

    def _tick(self) -> None:
        self._running = {key: running for key, running in self._running.items() if running.thread.is_alive()}
        with self._store.catalog.read() as db:
            scheduled = {key_of(job): job for job in jobs.scheduled(db)}
        for key, running in self._running.items():
            # Its source has been changed or removed, or this worker was silent for so long that another took over.
            if key not in scheduled or scheduled[key].worker != self._leases.worker:
                running.stopped.set()
        if self._running and time.monotonic() - self._renewed > LEASE_SECONDS / 3:
            self._leases.renew(self._running)
            self._renewed = time.monotonic()
        for key, job in scheduled.items():
            is_busy = job.kind == "source" and sum(kind == "source" for _, kind, _ in self._running) >= MOST_SWEEPS
            if (
                is_free(job, dates.now())
                and key not in self._running
                and not is_busy
                and (taken := self._leases.take(key))
            ):
                stopped = Event()
                self._running[key] = _Running(Thread(target=self._work, args=(taken, stopped), daemon=True), stopped)
                self._running[key].thread.start()

    def _work(self, job: Job, stopped: Event) -> None:
        try:
            carry_out(self._store, job, stopped)
        except Exception as error:
            if not isinstance(error, SourcegateError):
                logger.exception("A job failed")
            with suppress(SourcegateError), self._store.catalog.write(job.tenant) as db:
                now = jobs.find(db, *key_of(job))
                if now.worker == job.worker and now.due <= dates.now():  # It died before it could record that.
                    jobs.failed(db, *key_of(job), jobs.FIRST_RETRY_SECONDS)
        finally:
            with suppress(SourcegateError):
                self._leases.release(key_of(job))
