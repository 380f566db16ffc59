"""The steps that take access away. They land before anything is embedded, whatever becomes of the rest (law 12)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from sourcegate.api.errors import Invalid
from sourcegate.catalog import writes
from sourcegate.catalog.database import batches
from sourcegate.catalog.encoding import both_rules, dump_rules
from sourcegate.catalog.lifecycle.events import Event, Failed, Mended, Ruled, Vanished
from sourcegate.catalog.rows import Version
from sourcegate.indexing.indexer import Indexer
from sourcegate.indexing.rules import declare
from sourcegate.indexing.rules.rulesfile import RuleSet
from sourcegate.indexing.steps.narrowing import Narrowing
from sourcegate.indexing.steps.plan import Plan

MOST_DOCUMENTS = 2000


def tighten(indexer: Indexer, plan: Plan, rules: RuleSet) -> None:
    """By the administrator's rules and the source's own permissions, with nothing fetched."""
    unknown = {item.entry.path for item in plan.listing.items if item.entry.unknown}
    for events in _in_batches(plan, [*_ruled(plan, rules, widen=False), *closings(plan, unknown)]):
        with indexer.transaction(source=plan.source) as transaction:
            transaction.happen(*events)
        plan.refresh(transaction.effects.after)


def narrow(indexer: Indexer, plan: Plan, rules: RuleSet, widen: bool) -> None:
    """Front matter, marks, failures and withdrawals; with `widen`, also all that is new for text that is unchanged."""
    pending = Narrowing(plan, indexer.catalog.zone, thorough=not widen)
    events = [*_ruled(plan, rules, widen), *_vanished(plan), *closings(plan, plan.closed), *pending.events]
    # A put says who may read, and that the version stands, even if it says nothing new.
    restated = [step for step in plan.steps if step.stored and not plan.listing.whole and _is_held_back(step.stored)]
    if widen:
        amended = {step.stored.id: step.version for step in plan.steps if step.stored and step.amends}
        amended |= {step.stored.id: step.version for step in restated if step.stored}
        events += plan.events(version._replace(id=stored) for stored, version in amended.items())
        waiting = plan.closed | {step.version.path for step in plan.steps if not step.stored}
        events += mendings(plan, plan.listed.keys() - waiting)
    for batch in _in_batches(plan, events):
        with indexer.transaction(source=plan.source) as transaction:
            transaction.happen(*batch)
            transaction.pending |= {
                name: pending.by_document[name] for name in pending.by_document.keys() & {one.document for one in batch}
            }
            transaction.granted.update(step.stored.id for step in restated if step.stored)
        plan.refresh(transaction.effects.after)
    etags = {
        step.stored.id: etag
        for step in plan.steps
        if step.stored and (etag := step.version.etag) not in ("", step.stored.etag)
    }
    if etags:
        with indexer.catalog.write(indexer.tenant) as db:
            writes.save_etags(db, etags)


def _in_batches(plan: Plan, events: list[Event]) -> Iterator[list[Event]]:
    """Each document's events land together. Every search waits while a transaction writes, so none is very large.

    A document that supersedes another can bring that one back, and so lands after whatever tightens it.
    """
    by_document = defaultdict(list)
    for event in events:
        by_document[event.document].append(event)
    if len(by_document) <= MOST_DOCUMENTS:
        yield from filter(None, [events])
        return
    linking = {old.document for own in plan.stored.values() for old in own if old.supersedes != "[]"}
    linking.update(step.version.document for step in plan.steps if step.version.supersedes != "[]")
    for names in batches((name for name in by_document if name not in linking), MOST_DOCUMENTS):
        yield [event for name in names for event in by_document[name]]
    yield from filter(None, [[event for event in events if event.document in linking]])


def _is_held_back(version: Version) -> bool:
    return version.inherits or version.ended is not None


def closings(plan: Plan, paths: Iterable[str]) -> list[Event]:
    open_still = {(old.document, old.location) for path in paths for old in plan.stored.get(path, ()) if not old.failed}
    return [Failed(*where) for where in open_still]


def mendings(plan: Plan, paths: Iterable[str]) -> list[Event]:
    closed = {(old.document, old.location) for path in paths for old in plan.stored.get(path, ()) if old.failed}
    return [Mended(*where) for where in closed]


def _ruled(plan: Plan, rules: RuleSet, widen: bool) -> Iterator[Event]:
    """Today's rules cover all that a path ever held, so that neither its history nor a restore gets around them."""
    restated = {step.stored.id: step.version for step in plan.steps if step.stored}
    changed: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for path, own in plan.stored.items():
        unlisted = plan.listing.over_unlisted(path)
        for old in own:
            if new := restated.get(old.id):
                if widen:
                    continue
                if new.draft and not old.draft and not old.failed:
                    yield Failed(old.document, old.location)
            try:
                stated = new.rules if new else dump_rules(declare.path_rules(rules, path, old.entry_access) + unlisted)
            except Invalid:
                if not old.removed and not old.failed and path not in plan.listed:
                    yield Failed(old.document, old.location)
                continue
            wanted = stated if widen and path in plan.listed else both_rules(old.path_rules, stated)
            if wanted != old.path_rules:
                changed[old.document][old.id] = wanted
    yield from (Ruled(document, path_rules) for document, path_rules in changed.items())


def _vanished(plan: Plan) -> Iterator[Event]:
    gone = defaultdict(set)
    for old in plan.gone:
        gone[old.document, old.location].add(old.id)
    for (document, location), ids in gone.items():
        yield Vanished(document, location, frozenset(ids) if plan.listed.get(location.path) else None)
