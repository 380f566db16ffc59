"""Finding documents by a part of an id, for one who may read none of them."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from sourcegate.catalog.rows import Document
from sourcegate.catalog.sql import all_rows, selecting
from sourcegate.catalog.tables.content import documents, former_ids


def with_parts(
    db: Connection, tenant: str, parts: Sequence[str], offset: int, limit: int
) -> tuple[int, list[Document]]:
    """How many have all the parts in their id or in a former one, and a page of them, in any state."""
    query = selecting(Document, documents).filter_by(tenant=tenant)
    for part in parts:
        earlier = select(former_ids.c.document).filter_by(tenant=tenant)
        earlier = earlier.where(former_ids.c.former.icontains(part, autoescape=True))
        query = query.where(documents.c.id.icontains(part, autoescape=True) | documents.c.id.in_(earlier))
    total = db.scalars(query.with_only_columns(func.count(), maintain_column_froms=True)).one()
    return total, all_rows(db, Document, query.order_by(documents.c.id).offset(offset).limit(limit))
