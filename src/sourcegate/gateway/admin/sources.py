"""Running, checking, listing and removing sources. Only the store's owner can add a location."""

from sourcegate.acl.accounts import MACHINE
from sourcegate.api import syncing as models
from sourcegate.api.admin import Done
from sourcegate.api.base import place_name
from sourcegate.api.errors import Forbidden, Invalid, NotFound, Unavailable, sentence
from sourcegate.api.fields import validate
from sourcegate.api.report import Report, Synced, problem
from sourcegate.api.syncing import Checked, CheckSource, Options, SyncDirectories
from sourcegate.catalog import dates, sources, versions
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load
from sourcegate.catalog.rows import Run, Source
from sourcegate.gateway.admin.directories import Directories
from sourcegate.gateway.schedules import needs_force, running, standing

RUNS_SHOWN = 10
CAUSES_SHOWN = 8
_COUNTS = ("added", "updated", "unchanged", "withdrawn", "chunks_embedded")


class Sources(Directories):
    def sync(self, request: models.Sync) -> Synced:
        if request.name is not None:
            report = self._sync(request.name, request, set())
            return Synced(**vars(report), runs=[report])
        with self._catalog.read() as db:
            names = [one.name for one in sources.synced(db, self._tenant)]
        if not names:
            raise NotFound("There is no source to sync. Add one with `sourcegate source add`.")
        has_people = not request.dry_run and set(self._readable()) - {MACHINE}
        people = self.directory_sync(SyncDirectories()).failed if has_people else []
        read = set(self._readable()) - {one.path for one in people} if has_people else set()
        runs = [
            Report(source=(what := f"The directory {one.path}"), failed=[problem(what, one.reason)]) for one in people
        ]
        for name in names:
            try:
                runs.append(self._sync(name, request, read))
            except (Invalid, Unavailable) as error:  # The other sources may have access to take away.
                runs.append(Report(source=name, failed=[problem(name, error)]))
        totals = Synced(source=", ".join(names), runs=runs)
        for field in (*_COUNTS, "moved", "failed", "skipped", "flagged", "notes"):
            setattr(totals, field, sum((getattr(run, field) for run in runs), getattr(totals, field)))
        return totals

    def _sync(self, name: str, request: models.Sync, read: set[str]) -> Report:
        from sourcegate.indexing import source

        with self._upkeep.long_run("index") as indexer:
            return source.sync(indexer, source.source_name(name), request.force, request.dry_run, read)

    def source_list(self, request: models.ListSources) -> models.Sources:
        with self._catalog.read() as db:
            return models.Sources(sources=self._standings(db, sources.of_tenant(db, self._tenant), request.most))

    def source_show(self, request: models.ShowSource) -> models.SourceDetail:
        tenant, name, part = self._tenant, place_name(request.name), request.part
        with self._catalog.read() as db:
            if (source := sources.find(db, tenant, name)) is None:
                raise NotFound(f'No source is named "{name}". `sourcegate source list` shows them.')
            (status,) = self._standings(db, [source], 0)
            total = {
                "failures": sources.count_failures(db, tenant, name, request.cause),
                "closed": status.closed_documents,
                "runs": sources.count_runs(db, tenant, name),
                "documents": status.documents,
            }[part]
            page, offset = request.within(total)
            detail = models.SourceDetail(source=status, total=total, page=page)
            if part == "failures":
                detail.causes = [
                    models.Cause(id=id_, reason=sentence(reason), count=count)
                    for id_, reason, count in sources.causes(db, tenant, name, CAUSES_SHOWN)
                ]
                detail.failures = [
                    models.SourceFailure(path=one.name, entry=one.path, reason=sentence(one.reason))
                    for one in sources.failures_of(db, tenant, name, request.limit, offset, request.cause)
                ]
            elif part == "runs":
                detail.runs = list(map(self._run, sources.latest_runs(db, tenant, name, request.limit, offset)))
            else:
                detail.documents = versions.documents_of(db, tenant, name, part == "closed", offset, request.limit)
        return detail

    def _standings(self, db: Connection, chosen: list[Source], most: int | None) -> list[models.SourceStatus]:
        tenant, zone = self._tenant, self._catalog.zone
        held, closed, found = versions.holdings(db, tenant), versions.closed_counts(db, tenant), []
        for source in chosen:
            name = source.name
            runs = list(map(self._run, sources.latest_runs(db, tenant, name, RUNS_SHOWN)))
            schedule = standing(db, tenant, source).schedule(dates.now(), zone)
            schedule.running = running(db, tenant, "source", name, zone)
            refusal = next(filter(needs_force, sources.run_failures(db, tenant, name)), None)
            found.append(
                models.SourceStatus(
                    **vars(schedule),
                    name=name,
                    permissions=source.permissions,
                    location=source.location or None,
                    rules=source.rules_file,
                    allow=load(source.allow),
                    **held.get(name, versions.Holdings())._asdict(),
                    last_sync=runs[0].finished if runs else None,
                    runs=runs,
                    failures=sources.count_failures(db, tenant, name),
                    closed_documents=closed.get(name, 0),
                    refusal=refusal and sentence(refusal),
                    failed=[problem(one.name, one.reason) for one in sources.failures_of(db, tenant, name, most)],
                    closed=versions.documents_of(db, tenant, name, True, 0, most),
                )
            )
        return found

    def _run(self, run: Run) -> models.SourceRun:
        started, finished = str(self._time(run.started)), str(self._time(run.finished))
        return models.SourceRun(started=started, finished=finished, outcome=run.outcome, counts=load(run.counts))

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
