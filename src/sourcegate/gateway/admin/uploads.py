"""What a put would do, for whoever must see that first."""

from sourcegate.api import admin, syncing
from sourcegate.api.errors import Invalid
from sourcegate.catalog import sources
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
            # There it would pass for one of the source's files, under other rules, and keep the real one out.
            source = request.id.partition("/")[0]
            if not found.replaces and source in {one.name for one in sources.synced(db, self._tenant)}:
                raise Invalid(
                    f'"{request.id}" would lie in the source "{source}", which is synced. Use another id or source.'
                )
            if self._identity.paths:  # Such a key learns nothing of the directory.
                return found.model_copy(update={"gains": [], "loses": []})
            return found.model_copy(update={"notes": Names(db, self._tenant).unseen(request.allow)})
