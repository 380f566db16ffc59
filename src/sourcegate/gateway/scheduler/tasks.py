"""Carrying out one job. Each records when it is next due, as the same command does when a person runs it."""

import subprocess
import sys
from threading import Event

from sourcegate.api.errors import Unavailable
from sourcegate.catalog import dates, jobs, sources
from sourcegate.catalog.rows import Job
from sourcegate.gateway.store import Store
from sourcegate.gateway.upkeep import Upkeep, upkeep_of
from sourcegate.identity.identity import Identity

UNWATCHED_SECONDS = 86400
"""Before a source that can't notify is looked at again."""


def identity_of(tenant: str) -> Identity:
    return Identity(tenant, "schedule", "owner")


def carry_out(store: Store, job: Job, stopped: Event) -> None:
    upkeep = upkeep_of(store, identity_of(job.tenant))
    if job.kind == "watch":
        _watch(upkeep, job.name, stopped)
    elif job.kind == "poll":
        from sourcegate.indexing.directories import poll

        poll(upkeep.indexer("directory_sync"), job.name)
    else:
        _sweep(store, job, stopped)


def _sweep(store: Store, job: Job, stopped: Event) -> None:
    """In a process of its own, which gives way to searches and hands its memory back."""
    command = [sys.executable, "-P", "-m", f"{__package__}.sweep", str(store.folder), job.tenant, job.kind, job.name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if stopped.wait(0.1):
                process.kill()
                return
    if process.returncode:
        raise Unavailable("The sync failed.")


def _watch(upkeep: Upkeep, name: str, stopped: Event) -> None:
    from sourcegate.indexing.notices import take_notice
    from sourcegate.indexing.registration import as_it_stands, connected
    from sourcegate.sources import locations
    from sourcegate.sources.connector import Notifying
    from sourcegate.sources.watch import stamp

    indexer = upkeep.indexer("hold")
    with indexer.catalog.read() as db:
        source = sources.find(db, indexer.tenant, name)
    if source and locations.kind_of(source.location) in ("folder", "smb"):
        rules = as_it_stands(source)
        written = stamp(rules.file)
        with connected(indexer, source, rules) as connector:
            assert isinstance(connector, Notifying)
            for at, paths in enumerate(connector.notices(stopped)):
                if at == 0:
                    with indexer.catalog.write(indexer.tenant) as db:
                        jobs.succeeded(db, indexer.tenant, "watch", name, dates.now(), 0)
                take_notice(indexer, source, connector, paths)  # The first brings a sweep, for what was missed.
                if stamp(rules.file) != written:
                    return  # The watch is due at once, and begins again with today's exclusions.
    else:
        with indexer.catalog.write(indexer.tenant) as db:
            jobs.succeeded(db, indexer.tenant, "watch", name, dates.now(), UNWATCHED_SECONDS)
