"""What an administrator may know about the store."""

from sourcegate.api import syncing
from sourcegate.catalog import dates, log, versions
from sourcegate.gateway.admin.sources import Sources


class Reports(Sources):
    def status(self, request: syncing.ListSources) -> syncing.Status:
        found = self.source_list(request).sources
        health = self._upkeep.index.health(self._tenant)
        since = health.failing_since
        with self._catalog.read() as db:
            head = log.head(db, self._tenant)
            return syncing.Status(
                store=str(self._upkeep.index.folder),
                model=self._catalog.model,
                timezone=self._catalog.zone.key,
                documents=sum(source.documents for source in found),
                chunks=versions.count_chunks(db, self._tenant),
                log_entries=head.size if head else 0,
                index=syncing.IndexStatus(
                    state=health.state,
                    cause=health.cause,
                    failing_since=None if since is None else dates.show(since, self._catalog.zone),
                    unwritten=list(health.documents),
                ),
                sources=found,
                directories=self._statuses(db),
            )
