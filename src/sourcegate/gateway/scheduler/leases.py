"""Sharing jobs among workers. A lease is renewed while its job runs, and lapses if its worker dies."""

from collections.abc import Collection

from sourcegate.catalog import dates, jobs
from sourcegate.catalog.database import Catalog, new_id
from sourcegate.catalog.rows import Job, JobKind

LEASE_SECONDS = 15
Key = tuple[str, JobKind, str]


def key_of(job: Job) -> Key:
    return job.tenant, job.kind, job.name


def is_free(job: Job, now: int) -> bool:
    return job.due <= now and job.leased_until <= now


class Leases:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self.worker = catalog, new_id()

    def take(self, key: Key) -> Job | None:
        """None if another worker was first. A tenant's writers take turns, so only one is."""
        with self._catalog.write(key[0]) as db:
            job, now = jobs.find(db, *key), dates.now()
            if not is_free(job, now):
                return None
            jobs.save(db, job := job._replace(worker=self.worker, leased_until=now + 1000 * LEASE_SECONDS))
        return job

    def renew(self, keys: Collection[Key]) -> None:
        self._extend(keys, dates.now() + 1000 * LEASE_SECONDS)

    def release(self, key: Key) -> None:
        self._extend([key], 0)

    def _extend(self, keys: Collection[Key], until: int) -> None:
        for key in keys:
            with self._catalog.write(key[0]) as db:
                if (job := jobs.find(db, *key)).worker == self.worker:
                    jobs.save(db, job._replace(leased_until=until, worker=self.worker if until else None))
