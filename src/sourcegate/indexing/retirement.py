"""Keeping access tags that no text has any longer out of callers' scopes and filters."""

from sourcegate.catalog import store, tags
from sourcegate.catalog.database import Catalog


def retire_tags(catalog: Catalog, tenant: str) -> None:
    """It reads every version's tags, and so takes the write lock only once that is done."""
    with catalog.read() as db:
        revision, unused = store.state(db).revision, tags.out_of_use(db, tenant)
    if unused:
        with catalog.write(tenant) as db:
            if store.state(db).revision == revision:  # Otherwise one may be in use again, and it waits for next time.
                for use, ids in unused.items():
                    tags.mark(db, tenant, ids, use)
