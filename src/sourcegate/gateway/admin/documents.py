"""Adding, withdrawing and erasing documents, and erasing queries."""

from typing import TYPE_CHECKING

from pydantic import BaseModel

from sourcegate.api import admin as models
from sourcegate.api.errors import Invalid
from sourcegate.api.report import Report
from sourcegate.catalog import dates, sources
from sourcegate.catalog.database import Connection
from sourcegate.catalog.lifecycle.events import Deleted
from sourcegate.catalog.places import places
from sourcegate.catalog.rows import Version
from sourcegate.gateway.admin.uploads import Uploads
from sourcegate.gateway.retention import erase_queries
from sourcegate.gateway.running.scratch import sweep

if TYPE_CHECKING:
    from sourcegate.sources.records import File

MOST_NAMED = 20


class Documents(Uploads):
    def put_document(self, request: models.PutDocument, file: "File | None" = None) -> Report:
        record = request.model_copy()
        record.model_fields_set.discard("source")
        report = self.put_documents(models.PutDocuments(documents=[record], source=request.source), file)
        for problem in report.failed:
            raise Invalid(f"{problem.path}: {problem.reason}")
        return report

    def put_file(self, request: models.PutFile) -> Report:
        from sourcegate.sources.records import File

        return self.put_document(request.fields, File(request.name, request.content))

    def put_documents(self, request: models.PutDocuments, file: "File | None" = None) -> Report:
        from sourcegate.indexing import source

        name = source.source_name(request.source)
        if self._identity.paths:
            # By id alone, since a record's source is the caller's own choice.
            replaced = [target for record in request.documents for target in record.supersedes]
            self._check_within(places(one, "", "") for one in (*(record.id for record in request.documents), *replaced))
        return source.put(self._indexer("put"), name, request.documents, file)

    def close_refused(self, name: object, given: list[object], error: Invalid) -> list[str]:
        """The ids that it closed."""
        from sourcegate.indexing import source
        from sourcegate.sources.records import Refused

        refused = Refused(given, str(error))
        if self._identity.paths:
            self._check_within(places(entry.path, "", "") for entry in refused.changes())
        return source.close_refused(self._indexer("put"), name, refused) if isinstance(name, str) else []

    def delete(self, request: models.DeleteDocuments) -> models.Done:
        from sourcegate.indexing.moves.blocks import follow_departed

        indexer = self._indexer("delete")
        with indexer.transaction() as transaction:
            db = transaction.db
            found = [self._deletable(db, name) for name in request.id]
            transaction.happen(*(Deleted(version.document) for version in found))
            synced = {source.name for source in sources.synced(db, self._tenant)}
            for version in found:
                sources.forget_failures(db, self._tenant, *version.location)
        follow_departed(indexer)
        notes = [
            f'Indexing "{version.source}" again brings {version.document} back, unless it is removed there or excluded.'
            for version in found
            if version.source in synced
        ]
        return models.Done(changed=True, notes=notes + indexer.aftermath.notes(), receipt=transaction.receipt)

    def _deletable(self, db: Connection, name: str) -> Version:
        """Deleting what has vanished keeps its history from returning, and deleting what was erased lets it be put."""
        own = self._versions(db, name)
        found = [one for one in own if one.removed in (None, "vanished") or (one.removed == "erased" and one.held)]
        return (found or self._live_versions(db, name))[-1]

    def erase(self, request: models.OneDocument) -> models.Erased:
        from sourcegate.indexing.erasure import erase
        from sourcegate.indexing.qdrant import rebuild

        with self._catalog.read() as db:
            document = self._versions(db, request.document)[0].document
        index, indexer = self._upkeep.index, self._indexer("erase")
        erasure = erase(indexer, document, index.level)
        with rebuild.building(index.folder):
            rebuild.discard_ready(index.folder)
            index.level()
        self._catalog.scrub(whole=True)
        sweep(index.folder)
        alike = [] if self._identity.paths else erasure.alike
        notes = [
            f"Erased {document}"
            + (f", with its text from when it was {_some(erasure.former)}." if erasure.former else "."),
            *([f"These look alike, and stay until each is erased: {_some(alike)}."] if alike else []),
            *(f"{aside} still holds a copy. Remove it." for aside in index.folder.glob("damaged-*")),
            "Copies in its source and in backups stay. The same text is not indexed from that source again.",
            *indexer.aftermath.notes(),
        ]
        return models.Erased(
            changed=True, notes=notes, receipt=erasure.receipt, erased=[document, *erasure.former], alike=alike
        )

    def erase_queries(self, request: models.EraseQueries) -> models.Done:
        with self._catalog.write(self._tenant) as db:
            before = dates.start_of(request.before, self._catalog.zone) if request.before else dates.now() + 1
            count = erase_queries(self._journal, db, self._identity, request.user, before)
        self._catalog.scrub(whole=True)
        return models.Done(changed=count > 0, notes=[f"{count} queries were erased."])

    def reconcile(self, _: BaseModel) -> models.Reconciled:
        return self._upkeep.index.level()


def _some(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
