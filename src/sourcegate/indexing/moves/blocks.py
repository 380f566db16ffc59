"""A block follows its text wherever that goes. In doubt it follows: an unblock is easy, and a leak is for good."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, cached_property

from sourcegate.api.base import place_name
from sourcegate.catalog import departures, directory, sources, store, versions
from sourcegate.catalog.database import Connection
from sourcegate.catalog.places import places_of
from sourcegate.catalog.rows import Version
from sourcegate.catalog.transaction import Transaction
from sourcegate.indexing.indexer import Indexer
from sourcegate.indexing.moves.likeness import Texts, stored_runs
from sourcegate.indexing.moves.recognise import pair_off, runs_in
from sourcegate.indexing.steps.parse import Parsed
from sourcegate.indexing.steps.plan import Plan

Pairs = Sequence[tuple[Version, Version]]
"""Where text was, and where it is."""


class Blocks:
    """Principals by the place that they are kept from."""

    def __init__(self, db: Connection, tenant: str) -> None:
        self.at: defaultdict[str, set[str]] = defaultdict(set)
        for principal, place in directory.all_blocks(db, tenant):
            self.at[place].add(principal)

    def over(self, version: Version) -> set[str]:
        return {principal for place in places_of(version).names for principal in self.at.get(place, ())}


def follow(
    transaction: Transaction,
    pairs: Pairs,
    occupied: Callable[[], Collection[str]],
    lifted: Collection[tuple[str, str]] = (),
) -> None:
    """`occupied` are the places of the documents that have not moved. No block in `lifted` is put back."""
    db, tenant = transaction.db, transaction.tenant
    blocks, added = Blocks(db, tenant), []
    for old, new in pairs if blocks.at else ():
        for place in sorted(places_of(old).names & blocks.at.keys(), key=len):
            for principal in sorted(blocks.at[place] - blocks.over(new)):
                folder = _renamed(place, old, new)
                whole = folder and place not in occupied() and folder not in occupied()
                block = principal, folder if folder and whole else place_name(new.document)
                if block not in lifted:
                    directory.block(db, tenant, *block)
                    blocks.at[block[1]].add(principal)
                    added.append(block)
    if added:
        directory.access_changed(db, tenant)
        transaction.detail.setdefault("blocked", []).extend(added)


def _renamed(folder: str, old: Version, new: Version) -> str | None:
    """The folder in which the new version lies as the old one did in this."""
    for then, now in ((old.document, new.document), ("/".join(old.location), "/".join(new.location))):
        then, now = place_name(then), place_name(now)
        if then.startswith(f"{folder}/") and now.endswith(rest := then.removeprefix(folder)):
            return now.removesuffix(rest)
    return None


def places_in(staying: Iterable[Version]) -> set[str]:
    return {place for version in staying if not version.removed for place in places_of(version).names}


def copies(db: Connection, tenant: str, departed: Iterable[Version]) -> Pairs:
    """Each blocked text that has left its place, with every document that holds it and lacks one of its blocks."""
    blocks = Blocks(db, tenant)
    olds = {old.id: old for old in departed if blocks.at and blocks.over(old)}
    if not olds:
        return []
    own = {one.id: one for one in versions.of_documents(db, tenant, {old.document for old in olds.values()})}
    texts = Texts(db, olds)
    for version, runs in stored_runs(db, [one.id for one in own.values() if one.standing]):
        for match in texts.within(runs):
            if match.version in olds and olds[match.version].document == own[version].document:
                del olds[match.version]  # It was only edited.
    kept_out = set().union(*map(blocks.over, olds.values()))
    held = {
        one.id: one
        for one in (versions.of_tenant(db, tenant) if olds else ())
        if one.standing and not kept_out <= blocks.over(one)
    }
    alike = [
        (olds[match.version], held[version])
        for version, runs in stored_runs(db, held)
        for match in texts.within(runs)
        if match.version in olds and not blocks.over(olds[match.version]) <= blocks.over(held[version])
    ]
    return [*pair_off(olds.values(), {new.id: new for _, new in alike}.values()), *alike]


def follow_copies(transaction: Transaction, pairs: Pairs, lifted: Collection[tuple[str, str]] = ()) -> None:
    moved = {new.document for _, new in pairs}
    others = (one for one in versions.of_tenant(transaction.db, transaction.tenant) if one.document not in moved)
    follow(transaction, pairs, cache(lambda: places_in(others)), lifted)


def follow_departed(indexer: Indexer) -> None:
    """To the copies of what has been withdrawn. The search reads every document, so it holds no lock."""
    with indexer.catalog.read() as db:
        departed = departures.waiting(db, indexer.tenant)
        pairs = copies(db, indexer.tenant, [old for old in departed if not old.standing]) if departed else []
    if pairs:
        with indexer.transaction() as transaction:
            follow_copies(transaction, pairs)
    if departed:
        with indexer.catalog.write(indexer.tenant) as db:
            departures.clear(db, [old.id for old in departed])


class Arrivals:
    """Finds, for the text that one run publishes, the blocked text that it may have come from."""

    def __init__(self, indexer: Indexer, plan: Plan, moved: Collection[Version]) -> None:
        """`moved` are those that are known to have moved, and so need not be looked for."""
        self._indexer, self._plan = indexer, plan
        self._olds: dict[int, Version] = {}
        self.twins: dict[str, Version] = {}
        """By path: the same file in a source whose folder is gone, as one that was renamed is."""
        with indexer.catalog.read() as db:
            self._revision = store.state(db).revision
            blocks = Blocks(db, indexer.tenant)
            known = sources.synced(db, indexer.tenant) if blocks.at else []
            self._lost = {one.name for one in known if not os.path.exists(one.location)}
            if blocks.at:
                lost = [one for name in self._lost for one in versions.of_source(db, indexer.tenant, name) if one.held]
                news = [step.version for step in plan.steps if not step.stored]
                self.twins = {new.path: old for old, new in pair_off(lost, news) if not old.removed}
                changing = [old for path in {new.path for new in news} for old in plan.held(path)]
                found = {old.location for old in (*moved, *self.twins.values())}
                olds = (*versions.past(db, indexer.tenant), *changing, *lost)
                self._olds = {old.id: old for old in olds if old.location not in found and blocks.over(old)}

    def origins(self, parsed: Parsed) -> list[Version]:
        new = parsed.version
        if new.path in self.twins or not self._olds:
            return [self.twins[new.path]] if new.path in self.twins else []
        found = {match.version for match in self._texts.within(runs_in(parsed))}
        if found := {version for version in found if self._olds[version].document != new.document}:
            # What the file held before this edit has been judged, and perhaps unblocked.
            with self._indexer.catalog.read() as db:
                for _, runs in stored_runs(db, [old.id for old in self._plan.held(new.path)[-1:]]):
                    found -= {match.version for match in self._texts.within(runs)}
        return [self._olds[version] for version in sorted(found)]

    def follow(self, transaction: Transaction, pairs: Pairs) -> None:
        follow(transaction, pairs, lambda: self._occupied)

    @cached_property
    def _texts(self) -> Texts:
        with self._indexer.catalog.read() as db:
            return Texts(db, self._olds)

    @cached_property
    def _occupied(self) -> set[str]:
        """As it was before the run published anything."""
        with self._indexer.catalog.read() as db:
            every = versions.of_tenant(db, self._indexer.tenant)
            others = places_in(one for one in every if one.written <= self._revision and one.source not in self._lost)
        return others | places_in(one for own in self._plan.stored.values() for one in own)
