"""Running, checking, listing and removing sources. Only the store's owner can add a location."""

from collections import defaultdict

from pydantic import BaseModel

from sourcegate.acl.accounts import MACHINE
from sourcegate.api import syncing as models
from sourcegate.api.admin import Done
from sourcegate.api.errors import Forbidden, Invalid, NotFound, Unavailable
from sourcegate.api.fields import validate
from sourcegate.api.report import Report, Synced, problem
from sourcegate.api.syncing import Checked, CheckSource, Options, SyncDirectories
from sourcegate.catalog import dates, sources, versions
from sourcegate.catalog.encoding import load
from sourcegate.gateway.admin.directories import Directories
from sourcegate.gateway.schedules import standing

RUNS_SHOWN = 10
_COUNTS = ("added", "updated", "unchanged", "withdrawn", "chunks_embedded")


class Sources(Directories):
    def sync(self, request: models.Sync) -> Synced:
        from sourcegate.indexing import source

        if request.name is not None:
            with self._upkeep.long_run("index") as indexer:
                report = source.sync(indexer, source.source_name(request.name), request.force, request.dry_run)
            return Synced(**vars(report), runs=[report])
        with self._catalog.read() as db:
            names = [one.name for one in sources.synced(db, self._tenant)]
        if not names:
            raise NotFound("There is no source to sync. Add one with `sourcegate source add`.")
        has_people = not request.dry_run and set(self._readable()) - {MACHINE}
        people = self.directory_sync(SyncDirectories()).failed if has_people else []
        runs = [
            Report(source=(what := f"The directory {one.path}"), failed=[problem(what, one.reason)]) for one in people
        ]
        for name in names:
            try:
                runs += self.sync(request.model_copy(update={"name": name})).runs
            except (Invalid, Unavailable) as error:  # The other sources may have access to take away.
                runs.append(Report(source=name, failed=[problem(name, error)]))
        totals = Synced(source=", ".join(names), runs=runs)
        for field in (*_COUNTS, "moved", "failed", "skipped", "flagged", "notes"):
            setattr(totals, field, sum((getattr(run, field) for run in runs), getattr(totals, field)))
        return totals

    def source_list(self, _: BaseModel) -> models.Sources:
        with self._catalog.read() as db:
            held, closed = versions.holdings(db, self._tenant), defaultdict(set)
            for version in versions.failed(db, self._tenant):
                closed[version.source].add(version.document)
            found = []
            for source in sources.of_tenant(db, self._tenant):
                runs = [
                    models.SourceRun(
                        started=str(self._time(run.started)),
                        finished=str(self._time(run.finished)),
                        outcome=run.outcome,
                        counts=load(run.counts),
                    )
                    for run in sources.latest_runs(db, self._tenant, source.name, RUNS_SHOWN)
                ]
                found.append(
                    models.SourceStatus(
                        **vars(standing(db, self._tenant, source).schedule(dates.now(), self._catalog.zone)),
                        name=source.name,
                        permissions=source.permissions,
                        location=source.location or None,
                        rules=source.rules_file,
                        allow=load(source.allow),
                        **held.get(source.name, versions.Holdings())._asdict(),
                        last_sync=runs[0].finished if runs else None,
                        runs=runs,
                        failed=[
                            problem(one.name, one.reason) for one in sources.failures_of(db, self._tenant, source.name)
                        ],
                        closed=sorted(closed[source.name]),
                    )
                )
        return models.Sources(sources=found)

    def source_check(self, request: CheckSource) -> Checked:
        from sourcegate.indexing import source
        from sourcegate.indexing.check import check
        from sourcegate.sources import locations

        with self._catalog.read() as db:
            known = sources.find(db, self._tenant, name := source.source_name(request.name))
        if known is None or known.location == sources.PUT:
            raise source.unknown(name) if known is None else Invalid("Records that are put have no source to ask.")
        asking = known
        if login := request.model_dump(exclude={"name"}, exclude_none=True):
            if self._identity.role != "owner":
                raise Forbidden("A password is read on the store's machine. Run `sourcegate source check` there.")
            options = Options.model_validate_json(known.options).updated(validate(Options, login))
            if request.user and not (request.password_env or request.password_file):
                raise Invalid("Asking as another user takes their password. Pass --password-env too.")
            asking = known._replace(options=locations.checked(locations.kind_of(known.location), options).stored())
        return check(self._indexer("source_check"), known, asking)

    def source_remove(self, request: models.OneSource) -> Done:
        from sourcegate.indexing import source

        indexer = self._indexer("source_remove")
        count, receipt = source.remove(indexer, source.source_name(request.name))
        notes = [f"{count} documents were withdrawn. Their text stays for the auditor until each is erased."]
        return Done(changed=True, notes=notes + indexer.aftermath.notes(), receipt=receipt)
