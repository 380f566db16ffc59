"""A source's word that something has changed. What it takes away holds at once, even while a long run goes on."""

from collections.abc import Collection
from functools import reduce

from sourcegate.acl.ordered import NOBODY
from sourcegate.acl.rules import Rules, ancestors, condition
from sourcegate.catalog import dates, freshness, jobs, sources, versions
from sourcegate.catalog.encoding import both_rules, dump_rules, load_rules
from sourcegate.catalog.lifecycle.restrictions import conditions
from sourcegate.catalog.rows import Source
from sourcegate.indexing.indexer import Indexer
from sourcegate.sources.connector import Entry, Notifying, Unlistable

MOST_HOLDS = 2000
"""From one notice. Each that refuses a caller lengthens their filter, so past this whole folders are held."""


def take_notice(indexer: Indexer, source: Source, connector: Notifying, paths: Collection[str]) -> None:
    outermost = {""} if "" in paths else {one for one in paths if not any(up in paths for up in ancestors(one)[:-1])}
    holds = _tightened(indexer, source, connector, outermost) if source.permissions == "source" and paths else {}
    with indexer.catalog.write(indexer.tenant) as db:
        if holds:
            freshness.hold(db, indexer.tenant, source.name, holds, dates.now())
            indexer.record_as(db, "hold", {"source": source.name, "paths": sorted(holds)})
        jobs.hasten(db, indexer.tenant, "source", source.name)


def _tightened(indexer: Indexer, source: Source, connector: Notifying, paths: set[str]) -> dict[str, Rules]:
    listed: dict[str, Rules] = {}
    gaps: dict[str, Rules] = {}
    for found in connector.changes_at(paths):
        if isinstance(found, Entry):
            listed[found.path] = NOBODY if found.unknown or found.access is None else found.access
        elif isinstance(found, Unlistable):
            gaps[found.prefix] = found.access
    with indexer.catalog.read() as db:
        stored = {
            one.path: one.path_rules
            for path in paths
            for one in versions.live_under(db, indexer.tenant, source.name, path)
        }
        held = {hold.path for hold in freshness.all_holds(db, indexer.tenant) if hold.source == source.name}
        running = any(run.outcome == "unfinished" for run in sources.latest_runs(db, indexer.tenant, source.name, 1))
    holds = {prefix.rstrip("/"): rules for prefix, rules in gaps.items() if rules}
    for path, rules in listed.items():
        # A run that is going on may yet publish the file, or widen it, by permissions that it read before.
        if running or path in held or (path in stored and not conditions(stored[path]) >= set(map(condition, rules))):
            holds[path] = rules
    # What has gone may have been moved to where fewer may read it.
    holds |= {path: NOBODY for path in stored.keys() - listed.keys() if not path.startswith(tuple(gaps))}
    return holds if len(holds) <= MOST_HOLDS else _by_folder(holds)


def _by_folder(holds: dict[str, Rules]) -> dict[str, Rules]:
    """A folder's hold asks all that those within it do, and so may close more until the next run."""
    depth = max(path.count("/") for path in holds)
    while len({tuple(path.split("/")[:depth]) for path in holds}) > MOST_HOLDS:
        depth -= 1
    within: dict[str, set[str]] = {}
    for path, rules in holds.items():
        within.setdefault("/".join(path.split("/")[:depth]), set()).add(dump_rules(rules))
    return {path: load_rules(reduce(both_rules, sorted(own))) for path, own in within.items()}
