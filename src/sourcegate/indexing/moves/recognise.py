"""Whether an entry that is new at its path is a document that the store has had."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, partial

from sourcegate.api.errors import Invalid
from sourcegate.catalog import documents, versions
from sourcegate.catalog.database import Catalog
from sourcegate.catalog.encoding import dump_rules
from sourcegate.catalog.lifecycle.events import Event, Moved, Returned, Vanished
from sourcegate.catalog.lifecycle.timeline import key_of
from sourcegate.catalog.rows import Location, Version
from sourcegate.indexing.moves.likeness import Texts, resemble, runs_of, stored_runs
from sourcegate.indexing.moves.renames import last_planned, last_stored, renames
from sourcegate.indexing.rules import declare
from sourcegate.indexing.rules.rulesfile import RuleSet
from sourcegate.indexing.steps.parse import Parsed
from sourcegate.indexing.steps.plan import Plan
from sourcegate.indexing.steps.revisions import by_path, rewritten

LIKELY, FEWEST_SHARED = 0.6, 8
"""For a file that was moved and edited: the share of each text in the other, and the fewest runs that they share."""
DEEPEST = 8


def pair_off(olds: Iterable[Version], news: Iterable[Version]) -> list[tuple[Version, Version]]:
    """Those of equal content. Among several, those whose paths end alike; and none where that doesn't tell."""
    return _paired(olds, news, [partial(_content_and_ending, depth) for depth in (None, *range(DEEPEST, -1, -1))])


def _content_and_ending(depth: int | None, version: Version) -> Hashable:
    ending = version.location if depth is None else version.path.split("/")[::-1][:depth]
    return version.file_sha256, *ending


def _paired(
    olds: Iterable[Version], news: Iterable[Version], names: Iterable[Callable[[Version], Hashable]]
) -> list[tuple[Version, Version]]:
    pairs, left = [], [list(olds), list(news)]
    for name in names if all(left) else ():
        groups: defaultdict[Hashable, tuple[list[Version], list[Version]]] = defaultdict(lambda: ([], []))
        for side, unpaired in enumerate(left):
            for version in unpaired:
                groups[name(version)][side].append(version)
        left = [[], []]
        for these, those in groups.values():
            if len(these) == len(those) == 1:
                pairs.append((these[0], those[0]))
            else:
                left[0] += these
                left[1] += those
    return pairs


def moved(old: Version, new: Version, certain: bool, rules: RuleSet) -> Moved:
    def path_rules(version: Version) -> str:
        try:
            return dump_rules(declare.path_rules(rules, new.path, version.entry_access))
        except Invalid:
            return new.path_rules

    return Moved(new.document, old.document, old.location, new.location, certain, path_rules)


class Moves:
    """For one run, after what is gone has been withdrawn."""

    def __init__(self, catalog: Catalog, tenant: str, plan: Plan, rules: RuleSet, published: int) -> None:
        """What vanished after the revision `published` did so in this run, or in one that never got to publish."""
        self._catalog, self._plan, self._rules = catalog, plan, rules
        self._occupied = {path for path in plan.listed if plan.held(path)}
        arriving = [step for step in plan.steps if step.version.path not in self._occupied]
        with catalog.read() as db:
            gone = list(versions.removed_heads(db, tenant, "vanished", "deleted")) if arriving else []
            keyed = documents.keyed(db, tenant, plan.source) if any(step.item.entry.key for step in arriving) else {}
        news = [step.version for step in last_planned(arriving)]
        # A file that was only deleted from the store is still in its place, and has moved nowhere.
        gone = [old for old in gone if old.removed == "vanished" or not self._is_listed(old.location)]
        renamed = list(renames((old for old in gone if old.removed == "vanished"), arriving))
        gone = last_stored(gone)
        self._planned = by_path(step.version for step in plan.steps)
        self._asked: set[str] = set()
        self.origins: dict[str, Version] = {}
        """By path: where the entry there has certainly come from."""
        self._vanished = {old.location: old for old in gone if old.removed == "vanished"}
        self._used: set[Location] = set()
        own = {old.document: old for old in self._vanished.values() if old.source == plan.source}
        # A stable key decides, and so does a declared id. Likeness is asked only where there is neither.
        self._keyed = {step.version.path for step in arriving if step.item.entry.key}
        self._note(
            (own[name], step.version) for step in arriving if (name := keyed.get(step.item.entry.key or "")) in own
        )
        self._note(renamed)
        news = [new for new in news if new.path not in self._keyed]
        self._note(
            _paired(self._vanished.values(), filter(has_declared_id, news), [lambda one: (one.document, key_of(one))])
        )
        self._note(pair_off(self._unused(gone), (new for new in news if new.path not in self.origins)))
        self._recent = {
            old.id: old
            for old in self._unused(self._vanished.values())
            if old.source == plan.source and old.changed > published and not self._is_listed(old.location)
        }

    def _is_listed(self, location: Location) -> bool:
        return location.source == self._plan.source and location.path in self._plan.listed

    def _unused(self, olds: Iterable[Version]) -> Iterator[Version]:
        return (old for old in olds if old.location not in self._used)

    def _note(self, pairs: Iterable[tuple[Version, Version]]) -> None:
        for old, new in pairs:
            if old.location not in self._used and new.path not in self.origins and not _supersedes(new, old):
                self._used.add(old.location)
                self.origins[new.path] = old

    def events(self, editions: Sequence[Parsed]) -> tuple[list[Event], Version | None]:
        """For what one path holds: what must happen before it arrives, and where it has moved from."""
        new = editions[-1].version
        if declare.is_revision(new):
            if new.path in self._asked:
                return [], None  # A long history lands in several batches, and the first has brought its past.
            self._asked.add(new.path)
        if new.path in self._occupied:
            renamed = [old for old in self._plan.held(new.path) if old.document != new.document]
            if not renamed:
                return [], None
            old, certain = renamed[-1], True
            if not self._resembles(old, editions):
                return [Vanished(old.document, old.location)], None
        elif origin := self.origins.get(new.path):
            old, certain = origin, True
        elif new.path not in self._keyed and (found := self._returning(new, editions) or self._likely(new, editions)):
            old, certain = found
            self._used.add(old.location)
        else:
            return [], None
        if (old.document, old.location) == (new.document, new.location):
            return [Returned(new.document, new.location), *self._left_behind(old, new)], None
        return [moved(old, new, certain, self._rules), *self._left_behind(old, new)], old

    def _left_behind(self, old: Version, new: Version) -> list[Event]:
        """A file's past comes with it, but for the revisions that its repository no longer gives."""
        own = self._plan.stored.get(old.path, ()) if old.source == new.source else ()
        past = [one._replace(removed=None) for one in own if one.removed in (None, "vanished")]
        ids = frozenset(one.id for one in rewritten(past, self._planned.get(new.path, ())) or ())
        return [Vanished(new.document, new.location, ids)] if ids else []

    def _returning(self, new: Version, editions: Sequence[Parsed]) -> tuple[Version, bool] | None:
        """A path is no key: a file that shares only its name with one that vanished is another document."""
        old = self._vanished.get(new.location)
        if old is None or old.location in self._used:
            return None
        declared = has_declared_id(new) and old.document == new.document
        return (old, True) if declared or self._resembles(old, editions) else None

    def _resembles(self, old: Version, editions: Sequence[Parsed]) -> bool:
        then = self._runs(old)
        return any(resemble(then, runs) for runs in map(runs_in, editions))

    def _likely(self, new: Version, editions: Sequence[Parsed]) -> tuple[Version, bool] | None:
        """It is certain only if all that the old one said is still there. Otherwise both may be from one template."""
        runs = runs_in(editions[-1]) if self._recent else set()
        for match in self._texts.within(runs) if runs else ():
            old = self._recent[match.version]
            # One file of a document that goes, and another that comes, are two editions.
            if old.location not in self._used and old.document != new.document and not _supersedes(new, old):
                then = self._runs(old)
                shared = len(then & runs)
                if shared == len(then) and 3 * shared >= len(runs):
                    return old, True
                return (old, False) if shared >= max(FEWEST_SHARED, LIKELY * len(then), LIKELY * len(runs)) else None
        return None

    @cached_property
    def _texts(self) -> Texts:
        with self._catalog.read() as db:
            return Texts(db, self._recent)

    def _runs(self, version: Version) -> set[int]:
        with self._catalog.read() as db:
            return dict(stored_runs(db, [version.id])).get(version.id, set())


def runs_in(parsed: Parsed) -> set[int]:
    return runs_of(chunk.text for chunk in parsed.chunks)


def has_declared_id(version: Version) -> bool:
    return version.document not in (version.path, f"{version.source}/{version.path}")


def _supersedes(new: Version, old: Version) -> bool:
    return any(link.target == old.document for link in documents.links_of(new))
