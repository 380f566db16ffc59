"""Adding, running and removing a source."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext

from sourcegate.acl.accounts import MACHINE
from sourcegate.api.admin import AddSource, Index
from sourcegate.api.errors import Invalid, NotFound
from sourcegate.api.fields import Record
from sourcegate.api.report import Report
from sourcegate.catalog import directory, freshness, jobs, sources, versions
from sourcegate.catalog.encoding import load
from sourcegate.catalog.lifecycle.events import Deleted
from sourcegate.catalog.rows import Source
from sourcegate.indexing import directories
from sourcegate.indexing.indexer import Indexer
from sourcegate.indexing.moves.blocks import follow_departed
from sourcegate.indexing.notices import take_notice
from sourcegate.indexing.registration import (
    as_it_stands,
    as_last_given,
    configured,
    connected,
    is_at,
    name_of,
    with_directories,
)
from sourcegate.indexing.registration import source_name as source_name
from sourcegate.indexing.retirement import retire_tags
from sourcegate.indexing.rules.declare import entry_access
from sourcegate.indexing.rules.rulesfile import RuleSet
from sourcegate.indexing.run import recording_refusal, rehearse, run
from sourcegate.sources import locations, records
from sourcegate.sources.connector import Notifying


@contextmanager
def _turn(indexer: Indexer, name: str) -> Iterator[Source | None]:
    """Runs on one source follow one another, so that a plan still holds when it is carried out."""
    with indexer.catalog.lock(f"source/{indexer.tenant}/{name}"):
        with indexer.catalog.read() as db:
            known = sources.find(db, indexer.tenant, name)
        yield known


def _check_same(request: Index, known: Source | None, may_move: bool) -> None:
    if known and known.location == sources.PUT:
        raise Invalid(f'The source "{known.name}" holds records put over HTTP. Give this one another name.')
    if known is None or is_at(known, request.path):
        return
    if isinstance(request, AddSource) and not may_move and not _is_gone(known):
        raise Invalid(f'The source "{known.name}" is {known.location}. Give another name, or pass --force to move it.')
    if locations.is_address(known.location) and not isinstance(request, AddSource):
        raise Invalid(f'The source "{known.name}" is {known.location}. Pass --source with another name.')
    if not may_move and not _is_gone(known):
        raise Invalid(
            f'The source "{known.name}" is {known.location}. Pass --source with another name to index this beside it, '
            f"or run `sourcegate index` with --source {known.name} to replace it."
        )


def _is_gone(source: Source) -> bool:
    return not locations.is_address(source.location) and not os.path.exists(source.location)


def _save(indexer: Indexer, source: Source, known: Source | None) -> None:
    if source != known:
        with indexer.catalog.write(indexer.tenant) as db:
            sources.save(db, indexer.tenant, source)


def index(indexer: Indexer, request: Index) -> Report:
    with _turn(indexer, name_of(request)) as known:
        _check_same(request, known, may_move=request.source is not None)
        return _index(indexer, request, known, set())


def _index(indexer: Indexer, request: Index, known: Source | None, read: set[str]) -> Report:
    its_own = known and is_at(known, request.path) and not request.dry_run
    with ExitStack() as stack:
        if not request.dry_run:
            indexer = stack.enter_context(indexer.reporting("source", name_of(request)))
        with recording_refusal(indexer, known) if known and its_own else nullcontext():
            source, rules = _configured(indexer, request, known if its_own else None, known)
            connector = stack.enter_context(connected(indexer, source, rules))
            if not request.dry_run and _is_of_machine(source) and MACHINE not in read:
                directories.sync(indexer, MACHINE)
                read.add(MACHINE)
        if not request.dry_run:
            _save(indexer, source, known)
        report = (rehearse if request.dry_run else run)(indexer, source, connector, rules, request.force)
    report.notes[:0] = [f"The rules in {above.rules.file} cover this source too." for above in rules.above]
    if kept := not request.allow and load(source.allow):
        report.notes.insert(0, f"As in the last run: {' '.join(f'--allow {principal}' for principal in kept)}")
    if known is None:
        with indexer.catalog.read() as db:
            others = sources.synced(db, indexer.tenant)
        report.notes += [
            f"{one.location} is gone, and its documents are still served. "
            f"If it was renamed, run `sourcegate source remove {one.name} --yes`."
            for one in others
            if _is_gone(one)
        ]
    return report


def _configured(
    indexer: Indexer, request: Index, running: Source | None, known: Source | None
) -> tuple[Source, RuleSet]:
    """A broken rules file refuses the run. What the source itself has tightened holds all the same (law 12)."""
    try:
        return configured(request, known)
    except Invalid:
        if running and running.permissions == "source":
            with connected(indexer, running, as_it_stands(running)) as connector:
                assert isinstance(connector, Notifying)
                take_notice(indexer, running, connector, {""})
        raise


def _is_of_machine(source: Source) -> bool:
    return source.permissions == "source" and not locations.is_address(source.location)


def sync(indexer: Indexer, name: str, force: bool, dry_run: bool = False, read: set[str] | None = None) -> Report:
    """With the location and rules that it was given last.

    `read` names the directories that this operation has synced already, and gains any that the source has synced.
    """
    with _turn(indexer, name) as known:
        if known is None:
            raise unknown(name)
        if known.location == sources.PUT:
            raise Invalid(f'The source "{name}" holds records put over HTTP, so there is nothing to sync it with.')
        return _index(indexer, as_last_given(known, force, dry_run), known, set() if read is None else read)


def add(indexer: Indexer, request: AddSource) -> tuple[Source, bool, str]:
    """With whether anything changed, and the receipt. Adding a source again changes what is said again."""
    with _turn(indexer, name_of(request)) as known:
        _check_same(request, known, may_move=request.force or not (known and known.published))
        source, rules = configured(request, known)
        has_own = source.permissions == "source" or locations.kind_of(source.location) == "records"
        if not (rules.file or load(source.allow) or has_own):
            raise Invalid(f"No rule says who may read {request.path}. Pass --allow group:NAME, or --rules FILE.")
        said = {name: getattr(source, name) for name in ("location", "permissions", "every", "max_age")}
        with indexer.transaction(source=source.name, allow=load(source.allow), **said) as transaction:
            db, tenant = transaction.db, indexer.tenant
            sources.save(db, tenant, source := with_directories(db, tenant, source))
            if known and (known.permissions != source.permissions or not is_at(known, source.location)):
                freshness.forget(db, tenant, source.name)
            jobs.forget(db, tenant, "source", source.name)
            directory.access_changed(db, tenant)
    return source, source != known, transaction.receipt


def remove(indexer: Indexer, name: str) -> tuple[int, str]:
    """How many documents were withdrawn, and the receipt."""
    with _turn(indexer, name) as known:
        if known is None:
            raise unknown(name)
        with indexer.transaction(source=name) as transaction:
            own = {one.document for one in versions.of_source(transaction.db, indexer.tenant, name) if not one.removed}
            transaction.happen(*map(Deleted, own))
            sources.remove(transaction.db, indexer.tenant, name)
            jobs.forget(transaction.db, indexer.tenant, "source", name)
            directory.access_changed(transaction.db, indexer.tenant)
        follow_departed(indexer)
        retire_tags(indexer.catalog, indexer.tenant)
    return len(own), transaction.receipt


def put(indexer: Indexer, name: str, given: Sequence[Record], file: records.File | None = None) -> Report:
    """Adds or replaces these versions, and leaves the rest of the source alone."""
    with _turn(indexer, name) as known:
        if known and known.location != sources.PUT:
            raise Invalid(
                f'The source "{name}" is kept in step with {known.location}. Put records into another source.'
            )
        _save(indexer, source := known or Source(name, sources.PUT), known)
        with indexer.reporting("source", name) as reporting:
            return run(reporting, source, records.Puts(given, file), RuleSet())


def close_refused(indexer: Indexer, typed: str, refused: records.Refused) -> list[str]:
    """A stored record that was sent again with the same readers stays as it is."""
    with _turn(indexer, name := source_name(typed)) as known:
        if known is None or known.location != sources.PUT:
            return []
        stated: defaultdict[str, set[str]] = defaultdict(set)
        with indexer.catalog.read() as db:
            for version in versions.of_source(db, indexer.tenant, name, {entry.path for entry in refused.entries}):
                if version.standing:
                    stated[version.path].add(version.entry_access)
        refused.entries = [entry for entry in refused.entries if stated[entry.path] - {entry_access(entry)}]
        if refused.entries:
            run(indexer, known, refused, RuleSet())
    return sorted({entry.path for entry in refused.entries})


def unknown(name: str) -> NotFound:
    return NotFound(f'No source is named "{name}". `sourcegate source list` shows them.')
