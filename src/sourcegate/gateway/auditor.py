"""The Auditor: questions to the log. No answer holds a document's text."""

from pydantic import BaseModel
from sqlalchemy import select

from sourcegate.catalog import dates
from sourcegate.catalog.database import Record
from sourcegate.catalog.encoding import load
from sourcegate.catalog.tables import entries
from sourcegate.errors import NotFound
from sourcegate.gateway.identity import Identity
from sourcegate.gateway.models import audit as models
from sourcegate.gateway.store import Store
from sourcegate.provenance.verify import verify


class Auditor:
    def __init__(self, store: Store, identity: Identity) -> None:
        self._store, self._catalog, self._tenant = store, store.catalog, identity.tenant

    def entries(self, request: models.ListEntries) -> models.Entries:
        query = select(entries).filter_by(
            tenant=self._tenant, **request.model_dump(include={"user", "agent"}, exclude_none=True)
        )
        if request.before is not None:
            query = query.where(entries.c.seq < request.before)
        with self._catalog.read() as db:
            rows = db.execute(query.order_by(entries.c.seq.desc()).limit(request.limit)).all()
        return models.Entries(entries=[self._entry(row) for row in reversed(rows)])

    def entry(self, request: models.OneEntry) -> models.Entry:
        name = request.receipt
        named = entries.c.seq == int(name) if name.isdecimal() and len(name) < 18 else entries.c.receipt == name
        with self._catalog.read() as db:
            row = db.execute(select(entries).filter_by(tenant=self._tenant).where(named)).first()
        if row is None:
            raise NotFound("The log has no such entry. `sourcegate audit list` shows the latest.")
        return self._entry(row)

    def verify_log(self, _: BaseModel) -> models.Verified:
        with self._catalog.read() as db:
            tree = verify(db, self._store.log, self._tenant)
        return models.Verified(size=tree.size, root=tree.root().hex())

    def _entry(self, row: Record) -> models.Entry:
        shown = {
            "at": dates.show(row.at, self._catalog.zone),
            "detail": load(row.detail),
            "leaf_hash": row.leaf_hash.hex(),
        }
        return models.Entry.model_validate({**row._asdict(), **shown})
