"""Keeping a directory's users and groups in step."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sourcegate.acl.accounts import MACHINE, SCIM
from sourcegate.api.errors import Invalid, NotFound, SourcegateError, sentence
from sourcegate.api.syncing import DEFAULT_EVERY, DEFAULT_MAX_AGE, NEVER, AddDirectory, DirectoryChanges, Options
from sourcegate.catalog import accounts, dates, directories, directory, jobs
from sourcegate.catalog.database import Connection
from sourcegate.catalog.rows import Directory, JobKind
from sourcegate.identity.provisioning import difference
from sourcegate.indexing.indexer import Indexer
from sourcegate.sources import locations
from sourcegate.sources.directories.reader import Accounts

MOST_UNFORCED = 20


@contextmanager
def turn(indexer: Indexer, name: str) -> Iterator[Directory | None]:
    """Syncs of one directory follow one another, so that a difference still holds when it is stored."""
    with indexer.catalog.lock(f"directory/{indexer.tenant}/{name}"):
        with indexer.catalog.read() as db:
            known = directories.find(db, indexer.tenant, name)
        yield known


def unknown(name: str) -> NotFound:
    return NotFound(f'No directory is named "{name}". `sourcegate directory list` shows them.')


def is_at(known: Directory, url: str) -> bool:
    return known.url.rstrip("/").lower() == url.rstrip("/").lower()


def configured(request: AddDirectory, known: Directory | None = None) -> Directory:
    """What is not said again stays as it was."""
    locations.refuse_login_in(request.url)
    if request.name == MACHINE or request.url == MACHINE or (request.name == SCIM) != (request.url == SCIM):
        raise Invalid(f"The names {MACHINE} and {SCIM} are taken. Choose another, such as corp.")
    if request.url == SCIM:
        return (known or Directory(SCIM, SCIM))._replace(max_age=request.max_age or NEVER)
    before = known or Directory(request.name, "", every=DEFAULT_EVERY, max_age=DEFAULT_MAX_AGE)
    options = locations.checked("ldap", Options.model_validate_json(before.options).updated(request))
    locations.reader(request.url, options)
    return before._replace(url=request.url, options=options.stored(), **request.schedule())


def add(indexer: Indexer, request: AddDirectory) -> tuple[Directory, DirectoryChanges]:
    """It is read at once, and nothing is kept unless that works."""
    with turn(indexer, request.name) as known:
        new = configured(request, known)
        with indexer.catalog.read() as db:
            for twice in (one for one in directories.of_tenant(db, indexer.tenant) if is_at(one, new.url)):
                if twice.name != new.name:  # A removal would hold only once both had been synced.
                    raise Invalid(f'That is the directory "{twice.name}" already. Use that name.')
        started = dates.now()
        said = Accounts([], whole=False) if new.url == SCIM else _sweep(indexer, new, request.force)
        with indexer.catalog.write(indexer.tenant) as db:
            jobs.forget(db, indexer.tenant, "directory", new.name)
            indexer.record_as(db, "directory_add", {"directory": new.name, "url": new.url, "max_age": new.max_age})
        return new, _store(indexer, new, said, started, "directory")


def sync(indexer: Indexer, name: str, force: bool = False) -> DirectoryChanges:
    with turn(indexer, name) as known:
        if known is None and name != MACHINE:
            raise unknown(name)
        if name == SCIM:
            raise Invalid("That directory is pushed to /scim/v2, so there is nothing to sync it with.")
        known = known or Directory(MACHINE, MACHINE, every=DEFAULT_EVERY)
        with _recording_failure(indexer, known, "directory") as started, indexer.reporting("directory", name):
            return _store(indexer, known, _sweep(indexer, known, force or name == MACHINE), started, "directory")


def poll(indexer: Indexer, name: str) -> None:
    """Asks only for what has changed."""
    with turn(indexer, name) as known:
        if known is None:
            return
        with _recording_failure(indexer, known, "poll") as started:
            reader = locations.reader(known.url, Options.model_validate_json(known.options))
            if said := None if known.cursor is None else reader.since(known.cursor):
                _store(indexer, known, said, started, "poll")
            else:
                with indexer.catalog.write(indexer.tenant) as db:
                    jobs.hasten(db, indexer.tenant, "directory", name)
                    jobs.succeeded(db, indexer.tenant, "poll", name, started, jobs.POLL_SECONDS)


def _sweep(indexer: Indexer, source: Directory, force: bool) -> Accounts:
    """An account that may no longer read the directory sees an empty one."""
    said = locations.reader(source.url, Options.model_validate_json(source.options)).sweep()
    with indexer.catalog.read() as db:
        counts = accounts.counts(db, indexer.tenant, source.name)
    for kind in ("user", "group") if not force else ():
        held = counts.get((kind, "enabled"), 0) + counts.get((kind, "disabled"), 0)
        listed = sum(account.kind == kind for account in said.accounts)
        if (not listed and (kind == "user" or held > 1)) or held - listed > max(MOST_UNFORCED, held / 2):
            raise Invalid(
                f"{source.url} lists {listed} {kind}s, where there were {held}. "
                "Check its base and what the account may read, or pass --force. Nothing was changed."
            )
    return said


def _store(indexer: Indexer, source: Directory, said: Accounts, started: int, job: JobKind) -> DirectoryChanges:
    tenant = indexer.tenant
    with indexer.catalog.read() as db:
        changed = difference(db, tenant, source.name, said.accounts, said.gone, said.whole)
    # A feed can miss a change, so only a sweep confirms.
    new = (source._replace(confirmed=started, error=None) if said.whole else source)._replace(cursor=said.cursor)
    with indexer.catalog.write(indexer.tenant) as db:
        if job == "poll" and not jobs.find(db, tenant, "directory", source.name).failures:
            new = new._replace(error=None)
        directories.save(db, tenant, new)
        if changed:
            indexer.record_as(db, "directory_sync", changed.store(db, tenant))
        if changed or job == "directory":
            directory.access_changed(db, tenant)
        _reschedule(db, tenant, source, job, started)
    return changed.changes()


def _reschedule(db: Connection, tenant: str, source: Directory, job: JobKind, started: int) -> None:
    if source.every != NEVER:
        jobs.succeeded(db, tenant, "poll", source.name, started, jobs.POLL_SECONDS)
        if job == "directory":
            jobs.succeeded(db, tenant, job, source.name, started, source.every)


@contextmanager
def _recording_failure(indexer: Indexer, source: Directory, job: JobKind) -> Iterator[int]:
    """Yields its start."""
    try:
        yield dates.now()
    except SourcegateError as error:
        with suppress(SourcegateError), indexer.catalog.write(indexer.tenant) as db:  # The catalog may be what failed.
            directories.save(db, indexer.tenant, source._replace(error=sentence(error)))
            if source.every != NEVER:
                jobs.failed(db, indexer.tenant, job, source.name, source.every)
        raise
