"""A run: making a source's documents match what its connector lists."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sourcegate.api.errors import Invalid, SourcegateError, sentence
from sourcegate.api.report import Report, problem
from sourcegate.api.syncing import NEVER
from sourcegate.catalog import dates, jobs, sources, store, versions
from sourcegate.catalog.encoding import dump, load
from sourcegate.catalog.lifecycle.events import Confirmed, Event, Vanished
from sourcegate.catalog.rows import Failure, Outcome, Run, Source
from sourcegate.indexing.indexer import Indexer
from sourcegate.indexing.moves.blocks import follow_departed
from sourcegate.indexing.moves.displaced import displace
from sourcegate.indexing.publishing import Publishing
from sourcegate.indexing.retirement import retire_tags
from sourcegate.indexing.rules.declare import is_revision
from sourcegate.indexing.rules.rulesfile import RuleSet
from sourcegate.indexing.steps import access
from sourcegate.indexing.steps.confirming import confirm_permissions, release_holds, reschedule
from sourcegate.indexing.steps.families import likely_families
from sourcegate.indexing.steps.listing import Listing
from sourcegate.indexing.steps.plan import Plan, needs_fetching, work_out
from sourcegate.indexing.steps.preview import preview
from sourcegate.indexing.steps.unmatched import unmatched_notes
from sourcegate.sources.connector import Connector
from sourcegate.text.formats.ordinary import SCANS
from sourcegate.text.formats.scans import INSTALL

MOST_UNFORCED = 20
COUNTS = ("added", "updated", "unchanged", "withdrawn")


def rehearse(indexer: Indexer, source: Source, connector: Connector, rules: RuleSet, force: bool) -> Report:
    """Changes nothing."""
    plan, report = _begin(indexer, source, connector, rules), Report(source=source.name)
    work_out(indexer, plan, rules)
    if refusal := _check_withdrawals(source, plan, force):
        raise refusal
    _may_widen(source, plan, rules, force)
    preview(indexer, plan, report)
    return _told(report, plan, indexer)


def run(indexer: Indexer, source: Source, connector: Connector, rules: RuleSet, force: bool = False) -> Report:
    """Within the source's turn, and with `source` saved."""
    report = Report(source=source.name)
    with recording_refusal(indexer, source) as started:
        # 1. Rules and permissions. Where nothing is to be fetched, the next step lands them with the rest.
        plan = _begin(indexer, source, connector, rules)
        if needs_fetching(plan):
            if connector.whole:
                with indexer.catalog.write(indexer.tenant) as db:
                    sources.add_run(db, indexer.tenant, source.name, Run(started, started, "unfinished", "{}"))
            access.tighten(indexer, plan, rules)
        # 2. Front matter, marks, failures and withdrawals.
        work_out(indexer, plan, rules)
        if displace(indexer, plan, rules, report):
            plan = Plan.begin(indexer, source.name, plan.listing)
            work_out(indexer, plan, rules)
        missing = len(plan.gone)
        refusal = _check_withdrawals(source, plan, force)
        widen = _may_widen(source, plan, rules, force) and not refusal
        access.narrow(indexer, plan, rules, widen)
        if refusal:
            raise refusal
        if confirmed := connector.whole and len(plan.gone) == missing:
            confirm_permissions(indexer, source, plan, started)
        report.withdrawn, report.updated = len(plan.gone), sum(widen and step.amends for step in plan.steps)
        report.unchanged = sum(step.stored is not None for step in plan.steps) - report.updated
        # 3. New text.
        if widen:
            publishing = Publishing(indexer, plan, report)
            publishing.run(rules, source.published)
        # 4. What follows from all of it.
        follow_departed(indexer)
        if widen and connector.whole:
            _confirm(indexer, plan, publishing.kept_out)
    if connector.whole and (report.updated or report.withdrawn):
        retire_tags(indexer.catalog, indexer.tenant)
    if connector.whole:
        plan.notes += unmatched_notes(indexer, plan)
    with indexer.catalog.write(indexer.tenant) as db:
        if confirmed:
            release_holds(db, indexer.tenant, plan, started)
        reschedule(db, indexer.tenant, source, plan, started)
        if widen:
            excluded = dump(sorted(rules.excluded))
            sources.save(db, indexer.tenant, source._replace(excluded=excluded, published=store.state(db).revision))
        paths = None if connector.whole else {item.entry.path for item in plan.listing.items}
        sources.clear_failures(db, indexer.tenant, source.name, paths)
        sources.add_failures(db, indexer.tenant, source.name, sorted(plan.failures.values()))
        counts = dump(report.model_dump(include=set(COUNTS)) | {"failed": len(plan.failures)})
        outcome: Outcome = "failed" if plan.failures else "done"
        sources.add_run(db, indexer.tenant, source.name, Run(started, dates.now(), outcome, counts))
    return _told(report, plan, indexer)


def _begin(indexer: Indexer, source: Source, connector: Connector, rules: RuleSet) -> Plan:
    listing = Listing.of(connector)
    rules.permissions = listing.permissions()
    return Plan.begin(indexer, source.name, listing)


@contextmanager
def recording_refusal(indexer: Indexer, source: Source) -> Iterator[int]:
    """A run that ends early is a run too, and `status` must not go on showing the one before. Yields its start."""
    started = dates.now()
    try:
        yield started
    except BaseException as error:
        outcome: Outcome = "refused" if isinstance(error, Invalid) else "stopped"
        reason = sentence(error) if isinstance(error, SourcegateError) else "The run was stopped. Run it again."
        with suppress(SourcegateError), indexer.catalog.write(indexer.tenant) as db:  # The catalog may be what failed.
            sources.clear_failures(db, indexer.tenant, source.name, ())
            sources.add_failures(db, indexer.tenant, source.name, [Failure(source.name, None, reason)])
            sources.add_run(db, indexer.tenant, source.name, Run(started, dates.now(), outcome, "{}"))
            if source.every != NEVER:
                jobs.failed(db, indexer.tenant, "source", source.name, source.every, getattr(error, "retry_after", 0))
        raise


def _told(report: Report, plan: Plan, indexer: Indexer) -> Report:
    report.failed = [problem(failure.name, failure.reason) for _, failure in sorted(plan.failures.items())]
    report.skipped[:0] = [problem(*skipped) for skipped in plan.listing.skipped]
    report.ignored = len(plan.listing.ordinary)
    if kinds := Counter(plan.listing.ordinary.values()):
        counts = ", ".join(f"{kind} ({count})" for kind, count in kinds.most_common())
        report.notes.append(f"Passed over as no documents: {counts}." + f" {INSTALL}." * (SCANS in kinds))
    if report.read_again:
        report.notes.append(f"{report.read_again} were read again, more faithfully. Their old citations still open.")
    report.notes += [*plan.notes, *likely_families(plan.steps), *indexer.aftermath.notes()]
    return report


def _check_withdrawals(source: Source, plan: Plan, force: bool) -> Invalid | None:
    """A drive that isn't mounted looks just like a folder whose files were deleted."""
    held = sum(1 if any(map(is_revision, own)) else len(own) for own in map(plan.held, plan.stored))
    arriving = Counter(step.version.file_sha256 for step in plan.steps if not step.stored)
    lost = (Counter(old.file_sha256 for old in plan.lost()) - arriving).total()
    if plan.listing.unlistable and held:
        plan.notes.append("Part of the source could not be read, so nothing was withdrawn from that part.")
    if not plan.listing.items and not plan.listing.unlistable and not (force and held):
        step = "Pass --force to withdraw all that it held" if held else "Check the path"
        plan.fail_run(source.location, f"it holds no documents. {step}")
        plan.gone = []
    elif lost > max(MOST_UNFORCED, held / 2) and not force:
        plan.gone = []
        return Invalid(
            f'{lost} of the {held} documents in "{source.name}" are gone. '
            "Check that all of it is there, or pass --force to withdraw them. Nothing was added, widened or withdrawn."
        )
    return None


def _may_widen(source: Source, plan: Plan, rules: RuleSet, force: bool) -> bool:
    """A rule or an exclusion that matches nothing may be one whose folder was renamed, and is about to be published."""
    listing = plan.listing
    paths = [item.entry.path for item in listing.items]
    unseen = [path for path in plan.stored if listing.unlistable and not listing.is_whole_at(path)]
    earlier = [path for item in listing.items for path in item.entry.earlier_paths]
    idle = rules.unused(paths + earlier + unseen) if paths else []
    for name in rules.idle_exclusions() if not listing.unlistable else ():
        if name in load(source.excluded) and not force and not all(map(plan.held, paths)):
            idle.append(f'"{name}" under exclude, which did match at the last run,')
        else:
            plan.notes.append(f'"{name}" under exclude matches nothing.')
    for origin in idle:
        plan.fail_run(
            str(rules.file), f"{origin} matches nothing, so nothing was added or widened. Correct or remove it"
        )
    return not idle


def _confirm(indexer: Indexer, plan: Plan, kept_out: set[str]) -> None:
    """Only now may a version that had ended return to force: the source holds it, and nothing has replaced it."""
    with indexer.catalog.read() as db:
        freed = indexer.aftermath.kept_ended
        listed = {source.name for source in sources.synced(db, indexer.tenant)}
        events: list[Event] = [
            Confirmed(version.document)
            for version in versions.kept_ended(db, indexer.tenant)
            if version.source == plan.source or (version.source in listed and version.id in freed)
        ]
        events += [
            Vanished(old.document, old.location, frozenset([old.id]))
            for old in versions.removed_heads(db, indexer.tenant, "erased")
            if old.source == plan.source and old.body_sha256 not in kept_out
            if old.path not in plan.closed and plan.listing.is_whole_at(old.path) and plan.listing.items
        ]
    if events:
        with indexer.transaction(source=plan.source) as transaction:
            transaction.happen(*dict.fromkeys(events))
