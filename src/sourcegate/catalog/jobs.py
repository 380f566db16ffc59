"""When each source and directory is next due, and which worker has it."""

import random

from sqlalchemy import Connection, select

from sourcegate.api.syncing import NEVER
from sourcegate.catalog import dates
from sourcegate.catalog.rows import Job, JobKind
from sourcegate.catalog.sql import first, rows, selecting, upsert
from sourcegate.catalog.tables.people import directories
from sourcegate.catalog.tables.syncing import jobs, sources

POLL_SECONDS = 30
"""How often a directory is asked for its changes."""
FIRST_RETRY_SECONDS = 10
LONGEST_RETRY_SECONDS = 900
LONGEST_WAIT_SECONDS = 86400
"""That a source may ask for."""
KINDS: dict[str, tuple[JobKind, JobKind]] = {"source": ("source", "watch"), "directory": ("directory", "poll")}

_ALL = selecting(Job, jobs)


def scheduled(db: Connection) -> list[Job]:
    """Of every tenant, soonest first. One that has never run has no row, and is due."""
    stored = {job[:3]: job for job in rows(db, Job, _ALL)}
    found = []
    for table in (directories, sources):
        wanted = select(table.c.tenant, table.c.name).where(table.c.every != NEVER)
        for tenant, name in db.execute(wanted):
            found += [stored.get((tenant, kind, name), Job(tenant, kind, name)) for kind in KINDS[table.name]]
    return sorted(found, key=lambda job: job.due)


def find(db: Connection, tenant: str, kind: JobKind, name: str) -> Job:
    return first(db, Job, _ALL.filter_by(tenant=tenant, kind=kind, name=name)) or Job(tenant, kind, name)


def save(db: Connection, job: Job) -> None:
    db.execute(upsert(jobs, **job._asdict()), job._asdict())


def forget(db: Connection, tenant: str, of: str, name: str) -> None:
    """`of` is "source" or "directory". Its jobs are due at once, and whoever has one loses it."""
    db.execute(jobs.delete().filter_by(tenant=tenant, name=name).where(jobs.c.kind.in_(KINDS[of])))


def succeeded(db: Connection, tenant: str, kind: JobKind, name: str, started: int, every: int) -> None:
    job, now = find(db, tenant, kind, name), dates.now()
    # However busy a source is, its sweeps take at most half of the time.
    earliest = now + min(now - started, 1000 * every)
    due = earliest if job.noticed >= started else max(now, started + 1000 * every)
    save(db, job._replace(due=due, earliest=earliest, failures=0))


def failed(db: Connection, tenant: str, kind: JobKind, name: str, every: int, retry_after: float = 0) -> None:
    """Each wait is about twice the last, which also keeps a wrong password from locking its account."""
    job = find(db, tenant, kind, name)
    seconds = min(min(every, FIRST_RETRY_SECONDS) * 2 ** min(job.failures, 20), LONGEST_RETRY_SECONDS)
    seconds = max(seconds * random.uniform(1, 1.25), min(retry_after, LONGEST_WAIT_SECONDS))
    due = dates.now() + int(1000 * seconds)
    save(db, job._replace(due=due, earliest=due, failures=job.failures + 1))


def hasten(db: Connection, tenant: str, kind: JobKind, name: str) -> None:
    """Something has changed. If a run is going on, another follows it."""
    job, now = find(db, tenant, kind, name), dates.now()
    save(db, job._replace(noticed=now, due=min(job.due, max(now, job.earliest))))
