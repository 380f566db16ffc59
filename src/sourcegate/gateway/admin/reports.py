"""What an administrator may know about the store."""

from pydantic import BaseModel

from sourcegate.api import review, syncing
from sourcegate.catalog import chunks, dates, log, versions
from sourcegate.gateway.admin.sources import Sources


class Reports(Sources):
    def status(self, request: BaseModel) -> syncing.Status:
        found = self.source_list(request).sources
        with self._catalog.read() as db:
            head = log.head(db, self._tenant)
            return syncing.Status(
                store=str(self._upkeep.index.folder),
                model=self._catalog.model,
                timezone=self._catalog.zone.key,
                documents=sum(source.documents for source in found),
                chunks=versions.count_chunks(db, self._tenant),
                log_entries=head.size if head else 0,
                sources=found,
                directories=self._statuses(db),
            )

    def flagged(self, _: BaseModel) -> review.Flagged:
        hidden = {} if self._identity.role == "owner" else {"text": None}
        with self._catalog.read() as db:
            found = {chunk.citation: chunk for chunk in chunks.flagged(db, self._tenant, dates.now())}
        return review.Flagged(passages=[review.Quote.model_validate(one._asdict() | hidden) for one in found.values()])
