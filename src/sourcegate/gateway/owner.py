"""What only whoever can open the store's files may do, since each names a path or a model on that machine."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from sourcegate.api import admin as models
from sourcegate.api import principals, syncing
from sourcegate.api.doctor import Checkup, Doctor
from sourcegate.api.errors import Invalid
from sourcegate.api.report import Report
from sourcegate.catalog.directories import of_tenant
from sourcegate.catalog.encoding import load
from sourcegate.catalog.rows import Directory
from sourcegate.gateway import backups
from sourcegate.gateway.schedules import in_words
from sourcegate.gateway.store import Store, scratch_store
from sourcegate.gateway.upkeep import upkeep_of
from sourcegate.identity.identity import Identity
from sourcegate.indexing import directories, registration, source
from sourcegate.settings import DEFAULT_MODEL
from sourcegate.sources import locations

MOST_TOKEN_BYTES = 2**16


class Owner:
    """It takes the whole store, which it may have to make, or replace."""

    def __init__(self, store: Store, identity: Identity) -> None:
        self._store, self._identity = store, identity

    def index(self, request: models.Index) -> Report:
        with ExitStack() as stack:
            store = self._store
            if not store.exists:
                registration.configured(request)  # A mistake makes no store.
                store = stack.enter_context(scratch_store(store.settings)) if request.dry_run else store
            return source.index(stack.enter_context(upkeep_of(store, self._identity).long_run("index")), request)

    def changes(self, request: models.Index) -> Iterator[None]:
        """Yields whenever the source should be indexed again."""
        from sourcegate.sources.watch import changes

        _, rules = registration.configured(request)
        return changes(Path(request.path), rules.file, self._store.folder)

    def source_add(self, request: models.AddSource) -> models.Done:
        notes: list[str] = []
        if urls := [one for one in request.directories if locations.is_address(one)]:
            request, notes = self._with_its_directory(request, urls[0])
        elif own := self._added_with(request):
            notes = self._with_its_directory(request, own.url)[1]
        if not self._store.exists:
            registration.configured(request)
        added, changed, receipt = source.add(upkeep_of(self._store, self._identity).indexer("source_add"), request)
        notes += [f"`sourcegate sync {added.name}` indexes it, and applies its rules.", *in_words(added)]
        return models.Done(changed=changed, notes=notes, receipt=receipt)

    def _directories(self) -> list[Directory]:
        if not self._store.exists:
            return []
        with self._store.catalog.read() as db:
            return of_tenant(db, self._identity.tenant)

    def _added_with(self, request: models.AddSource) -> Directory | None:
        """The directory that came with this share, if the account that they have in common is given a new password."""
        name, is_new = principals.name(registration.name_of(request)), request.password_env or request.password_file
        own = (one for one in self._directories() if is_new and one.name == name and request.path.startswith("smb:"))
        return next((one for one in own if request.user in (None, load(one.options).get("user"))), None)

    def _with_its_directory(self, request: models.AddSource, url: str) -> tuple[models.AddSource, list[str]]:
        """A share's directory can be added with it: under its name, and with its login. One that is there is used."""
        own = principals.name(registration.name_of(request))
        name = next((one.name for one in self._directories() if directories.is_at(one, url)), own)
        names = [name if one == url else one for one in request.directories]
        share = request.model_copy(update={"directories": names, "ca_file": None})
        if locations.kind_of(locations.as_stored(request.path)) != "smb":
            raise Invalid("--directory is for a share, whose address is smb://HOST/SHARE. Correct one of the two.")
        if name != own:
            return share, [f'Its directory is "{name}", which was there already.']
        if names:
            registration.configured(share)
        login = request.model_dump(include={"user", "password_env", "password_file", "ca_file"}, exclude_unset=True)
        (read,) = self.directory_add(syncing.AddDirectory(name=name, url=url, **login)).runs
        return share, [f'Its directory is "{name}", with {read.added} new users and groups.']

    def directory_add(self, request: syncing.AddDirectory) -> syncing.DirectoriesSynced:
        if not self._store.exists:
            directories.configured(request)
        added, changes = directories.add(upkeep_of(self._store, self._identity).indexer("directory_add"), request)
        return syncing.DirectoriesSynced(runs=[changes], notes=list(in_words(added)))

    def reindex(self, request: models.Reindex) -> models.Done:
        upkeep_of(self._store, self._identity).reindex(request.model, request.if_due)
        return models.Done(changed=True)

    def backup(self, request: models.Backup) -> models.Done:
        backups.backup(self._store, self._identity, Path(request.file))
        return models.Done(
            changed=True, notes=["It holds every document and the log's key: keep it as you do the store."]
        )

    def restore(self, request: models.Restore) -> models.Done:
        store, identity, notes = self._store, self._identity, []
        if request.file:
            notes = backups.restore(store, identity, Path(request.file))
            upkeep_of(store, identity).reindex(if_due=True)
        return models.Done(changed=backups.confirm(store, identity) if request.confirm else True, notes=notes)

    def prepare(self, request: models.Prepare) -> models.Done:
        settings, loaded = self._store.settings, self._store.models
        loaded.encoder(settings.model or DEFAULT_MODEL).passages(["ready"])
        if request.thorough:
            loaded.reranker.rescore("ready", ["ready"], [1.0])
        return models.Done(changed=True, notes=[f"The models are in {settings.cache}."])

    def doctor(self, request: Doctor) -> Checkup:
        from sourcegate.gateway.running.doctor import examine
        from sourcegate.text.encodings import decode

        token = None
        if request.token_file:
            with Path(request.token_file).open("rb") as file:
                token = decode(file.read(MOST_TOKEN_BYTES)).strip().removeprefix("Bearer ")
        return examine(self._store.settings, self._identity.tenant, token)
