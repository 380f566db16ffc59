"""Syncing, listing and removing directories. Only the store's owner can add one."""

from pydantic import BaseModel

from sourcegate.acl.accounts import MACHINE, SCIM
from sourcegate.api import syncing as models
from sourcegate.api.admin import Done
from sourcegate.api.errors import Invalid, NotFound, SourcegateError
from sourcegate.api.principals import fold
from sourcegate.api.report import problem
from sourcegate.catalog import accounts, dates, directories, directory, jobs, sources, tags
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load
from sourcegate.gateway.admin.part import Part
from sourcegate.gateway.schedules import needs_force, running, standing
from sourcegate.identity.grants import unmatched


class Directories(Part):
    def directory_sync(self, request: models.SyncDirectories) -> models.DirectoriesSynced:
        from sourcegate.indexing.directories import sync

        indexer = self._indexer("directory_sync")
        if request.name is not None:
            return models.DirectoriesSynced(runs=[sync(indexer, request.name, request.force)])
        if not (names := self._readable()):
            raise NotFound("There is no directory to sync. Add one with `sourcegate directory add`.")
        synced = models.DirectoriesSynced(runs=[])
        for name in names:
            try:
                synced.runs.append(sync(indexer, name, request.force))
            except SourcegateError as error:  # The others may have access to take away.
                synced.failed.append(problem(name, error))
        return synced

    def _readable(self) -> list[str]:
        with self._catalog.read() as db:
            return [one.name for one in directories.of_tenant(db, self._tenant) if one.url != SCIM]

    def directory_list(self, _: BaseModel) -> models.Directories:
        with self._catalog.read() as db:
            found = self._statuses(db)
            rules = tags.every_rule(db, self._tenant, "published") if found else ()
            allowed = {principal for rule in rules for principal in rule.allow or ()}
            return models.Directories(directories=found, unmatched=unmatched(self._people(db), allowed))

    def _statuses(self, db: Connection) -> list[models.DirectoryStatus]:
        found = []
        for one in directories.of_tenant(db, self._tenant):
            counts = accounts.counts(db, self._tenant, one.name)
            disabled = counts.get(("user", "disabled"), 0)
            schedule = standing(db, self._tenant, one).schedule(dates.now(), self._catalog.zone)
            schedule.running = running(db, self._tenant, "directory", one.name, self._catalog.zone)
            found.append(
                models.DirectoryStatus(
                    **vars(schedule),
                    name=one.name,
                    url=one.url,
                    users=counts.get(("user", "enabled"), 0) + disabled,
                    groups=counts.get(("group", "enabled"), 0),
                    disabled=disabled,
                    error=one.error,
                    needs_force=needs_force(one.error or ""),
                    pushed=one.url == SCIM,
                )
            )
        return found

    def directory_remove(self, request: models.OneDirectory) -> Done:
        """Its users must slip out of no deny or block, and those whom it had switched off stay so."""
        from sourcegate.indexing.directories import turn, unknown

        name, tenant = request.name, self._tenant
        with turn(self._indexer("directory_remove"), name) as known, self._catalog.write(self._tenant) as db:
            if known is None:
                raise unknown(name)
            self._check_unused(db, name)
            users = [one for one in accounts.of_directory(db, tenant, name) if one.kind == "user"]
            off = [one for one in users if one.state != "enabled"] if name != MACHINE else []
            directories.remove(db, tenant, name)
            jobs.forget(db, tenant, "directory", name)
            people = self._people(db)
            names = {alias for one in off for alias in load(one.aliases) if alias.startswith("user:")}
            names -= {alias for one in users if one.state == "enabled" for alias in load(one.aliases)}
            for alias in (alias for alias in names if not people.is_known(alias)):
                directory.disable(db, tenant, fold(alias.removeprefix("user:")))
            receipt = self._access_changed(db, "directory_remove", {"directory": name})
        notes = [f"{len(off)} users whom it had disabled or removed stay disabled."] * bool(off)
        return Done(changed=True, notes=notes, receipt=receipt)

    def _check_unused(self, db: Connection, name: str) -> None:
        for source in sources.synced(db, self._tenant):
            if source.permissions == "source" and name in load(source.options).get("directories", [MACHINE]):
                raise Invalid(f'The source "{source.name}" has its readers from there. Remove that first.')
        denied = {principal for rule in tags.every_rule(db, self._tenant, "published") for principal in rule.deny}
        denied.update(principal for principal, _ in directory.all_blocks(db, self._tenant))
        denied.update(f"user:{user}" for user in directory.disabled(db, self._tenant))
        inside = directory.with_members(db, self._tenant, denied)
        for one in accounts.with_aliases(db, self._tenant, inside):
            named = inside.intersection(load(one.aliases))
            if one.directory == name and (one.kind == "group" or f"user:{fold(one.name)}" not in named):
                raise Invalid(
                    f"A deny or a block covers {min(named)}, and only that directory says who that is. Lift it first."
                )
