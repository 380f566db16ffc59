"""Questions to the log."""

from sqlalchemy import Connection, select

from sourcegate.catalog.encoding import load
from sourcegate.catalog.tables import entries
from sourcegate.errors import NotFound

RECENT = 200


def served_to(db: Connection, tenant: str, user: str | None, agent: str | None, receipt: str | None) -> list[str]:
    """The citations in one of a caller's own replies, in order, or else in their latest."""
    own = select(entries.c.detail).filter_by(tenant=tenant, user=user, agent=agent)
    query = own.filter_by(receipt=receipt) if receipt else own.order_by(entries.c.seq.desc()).limit(RECENT)
    details = db.scalars(query).all()
    if receipt and not details:
        raise NotFound("No reply to this caller has that receipt. Pass the one that came with the evidence.")
    return [one["citation"] for detail in details for one in load(detail).get("served", ())]
