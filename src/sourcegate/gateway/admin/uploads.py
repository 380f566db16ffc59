"""What a put would do, for whoever must see that first."""

from sourcegate.api import admin, syncing
from sourcegate.catalog.places import places
from sourcegate.gateway.admin.names import Names
from sourcegate.gateway.admin.part import Part


class Uploads(Part):
    def put_preview(self, request: admin.FileFields) -> syncing.PutPreview:
        from sourcegate.indexing.registration import source_name
        from sourcegate.indexing.steps.preview import of_put

        self._check_within([places(request.id, "", "")])
        record = request.model_copy()
        record.model_fields_set.discard("source")
        with self._catalog.read() as db:
            found = of_put(db, self._tenant, self._catalog.zone, record, source_name(request.source))
            if self._identity.paths:  # Such a key learns nothing of the directory.
                return found.model_copy(update={"gains": [], "loses": []})
            return found.model_copy(update={"notes": Names(db, self._tenant).unseen(request.allow)})
