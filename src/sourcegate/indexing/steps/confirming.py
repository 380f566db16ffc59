"""What a run leaves behind about its source's permissions, and about when the next is due."""

from sourcegate.api.syncing import NEVER
from sourcegate.catalog import freshness, jobs
from sourcegate.catalog.database import Connection
from sourcegate.catalog.rows import Source
from sourcegate.indexing.indexer import Indexer
from sourcegate.indexing.steps.plan import Plan


def confirm_permissions(indexer: Indexer, source: Source, plan: Plan, started: int) -> None:
    """Once all that the run takes away has landed."""
    if source.max_age != NEVER:
        unlisted = {gap.prefix.rstrip("/") for gap in plan.listing.unlistable}
        with indexer.catalog.write(indexer.tenant) as db:
            freshness.confirm(db, indexer.tenant, source.name, started, unlisted)


def release_holds(db: Connection, tenant: str, plan: Plan, started: int) -> None:
    """Those that were notified before the listing, which has seen the same or newer."""
    earlier = [
        hold.path for hold in freshness.all_holds(db, tenant) if hold.source == plan.source and hold.at < started
    ]
    gaps = [gap.prefix for gap in plan.listing.unlistable]
    seen = [
        path
        for path in earlier
        if plan.listing.is_whole_at(path) and not any(gap.startswith(f"{path}/".lstrip("/")) for gap in gaps)
    ]
    freshness.release(db, tenant, plan.source, seen)


def reschedule(db: Connection, tenant: str, source: Source, plan: Plan, started: int) -> None:
    """A file that fails is no reason to try sooner. One that is locked is, and so is a source that is away."""
    if source.every == NEVER:
        return
    if plan.is_to_retry or plan.listing.unreached or plan.retry_after or not plan.listing.is_whole_at(""):
        jobs.failed(db, tenant, "source", source.name, source.every, plan.retry_after)
    else:
        jobs.succeeded(db, tenant, "source", source.name, started, source.every)
