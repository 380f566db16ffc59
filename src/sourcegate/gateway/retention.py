"""Erasing queries from the log, on request or with age, so that it still verifies."""

from sourcegate.catalog import dates, log
from sourcegate.catalog.database import Catalog, Connection
from sourcegate.gateway.running.journal import Journal
from sourcegate.identity.identity import Identity
from sourcegate.identity.people import People

DAY = 24 * 3600 * 1000


def erase_queries(journal: Journal, db: Connection, identity: Identity, user: str | None, before: int) -> int:
    """Returns how many."""
    users = People(db, identity.tenant, dates.now()).names_of(user) if user else []
    if count := log.erase_queries(db, identity.tenant, users, before):
        detail = {"queries_erased": {"user": user, "before": before}, "count": count}
        journal.record_change(db, identity, "erase_queries", detail)
    return count


def apply_retention(catalog: Catalog, journal: Journal, days: int | None) -> None:
    if days is not None:
        with catalog.read() as db:
            owners, erased = [Identity(tenant, "retention", "owner") for tenant in log.tenants(db)], 0
        for owner in owners:
            with catalog.write(owner.tenant) as db:
                erased += erase_queries(journal, db, owner, None, dates.now() - days * DAY)
        if erased:
            catalog.scrub(whole=False)
