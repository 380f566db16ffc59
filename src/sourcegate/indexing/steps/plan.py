"""What must change for a source's versions to match a listing. Nothing is parsed and nothing is written."""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cache

from sourcegate.api.errors import Invalid, Unavailable, sentence
from sourcegate.catalog import dates, documents, versions
from sourcegate.catalog.database import Connection, batches
from sourcegate.catalog.encoding import load, load_rules
from sourcegate.catalog.lifecycle.events import Holds
from sourcegate.catalog.lifecycle.timeline import PLAIN, VersionKey, key_of
from sourcegate.catalog.rows import Failure, Version, declare_alike
from sourcegate.indexing.indexer import Indexer
from sourcegate.indexing.rules.declare import Declaration, check_denials, is_revision
from sourcegate.indexing.rules.groups import KnownGroups
from sourcegate.indexing.rules.rulesfile import RuleSet
from sourcegate.indexing.steps import clashes
from sourcegate.indexing.steps.listing import Item, Listing
from sourcegate.indexing.steps.revisions import Edition, Revisions, by_path, rewritten
from sourcegate.indexing.steps.sharing import compact
from sourcegate.sources.connector import Busy
from sourcegate.text.formats import is_outdated

_ONLY_PLAIN = frozenset([PLAIN])
"""What nearly every path lists. They share this one set."""


@dataclass(slots=True)
class Step:
    item: Item
    version: Version
    """As it is declared now."""
    stored: Version | None
    """The same version with the same content. Without one, the item must be parsed."""

    @property
    def name(self) -> str:
        return self.item.entry.name

    @property
    def is_to_reread(self) -> bool:
        """One under rules that it has outlived stays as it was read: those rules stand on its chunks."""
        return self.stored is not None and is_outdated(self.stored.extractor) and not self.stored.inherits

    @property
    def amends(self) -> bool:
        return self.stored is not None and (not declare_alike(self.stored, self.version) or self.stored.failed)


@dataclass
class Plan:
    source: str
    listing: Listing
    stored: dict[str, list[Version]]
    """By path, removed versions included."""
    groups: Container[str]
    steps: list[Step] = field(default_factory=list)
    failures: dict[str, Failure] = field(default_factory=dict)
    """By name."""
    closed: set[str] = field(default_factory=set)
    """The paths of the entries that have failed."""
    gone: list[Version] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    listed: dict[str, Set[VersionKey]] = field(default_factory=dict)
    """By path."""
    is_to_retry: bool = False
    retry_after: float = 0
    """How many seconds the source has asked us to wait."""

    @classmethod
    def begin(cls, indexer: Indexer, source: str, listing: Listing) -> "Plan":
        """With what the catalog holds, and nothing fetched."""
        plan = cls(source, listing, _stored(indexer, source, listing), KnownGroups(indexer.catalog, indexer.tenant))
        for gap in listing.unlistable:
            plan.fail_run(gap.name, gap.reason)
            plan.retry_after = max(plan.retry_after, gap.retry_after)
        return plan

    def held(self, path: str) -> list[Version]:
        return [version for version in self.stored.get(path, ()) if version.standing]

    def add(self, step: Step) -> None:
        path, key = step.version.path, key_of(step.version)
        if isinstance(keys := self.listed.get(path), set):
            keys.add(key)
        else:
            self.listed[path] = _ONLY_PLAIN if key == PLAIN else {key, *(keys or ())}
        step.version = compact(step.version, step.stored or (self.steps[-1].version if self.steps else None))
        self.steps.append(step)

    def lost(self) -> list[Version]:
        """What is gone, for telling whether most is. A file in a repository counts once, and only if all of it is."""
        with_history = {step.version.path for step in self.steps if is_revision(step.version)}
        files = {old.path: old for old in self.gone if is_revision(old) and old.path not in self.listed}
        return [*files.values(), *(old for old in self.gone if not is_revision(old) and old.path not in with_history)]

    def refresh(self, changed: Iterable[Version]) -> None:
        """After a transaction that moves nothing."""
        fresh = {version.id: version for version in changed}
        for path in {version.path for version in fresh.values()} & self.stored.keys():
            self.stored[path] = [compact(fresh[old.id], old) if old.id in fresh else old for old in self.stored[path]]

    def documents_at(self, path: str) -> set[str]:
        return {version.document for version in self.stored.get(path, ())}

    def fail(self, item: Item, reason: object) -> None:
        self.failures[item.entry.name] = Failure(item.entry.name, item.entry.path, sentence(reason))
        self.closed.add(item.entry.path)
        self.is_to_retry |= isinstance(reason, Busy)

    def miss(self, item: Item, error: Unavailable) -> None:
        """The source has gone away, which is no fault of the entry's. What is stored of it stays, tightened."""
        if not self.listing.unreached:
            self.fail_run(self.source, str(error))
        self.listing.unreached.add(item.entry.path)
        self.retry_after = max(self.retry_after, error.retry_after)

    def fail_run(self, name: str, reason: str) -> None:
        earlier = self.failures.get(name)
        self.failures[name] = Failure(
            name, None, f"{earlier.reason} {sentence(reason)}" if earlier else sentence(reason)
        )

    def events(self, editions: Iterable[Version]) -> Iterator[Holds]:
        """That the source holds these, beside whatever else it holds at their paths."""
        together = defaultdict(list)
        for edition in editions:
            together[edition.document, edition.path].append(edition)
        now = dates.now()
        for (document, path), own in together.items():
            others = frozenset(self.listed[path])
            if path in self.closed or not self.listing.is_whole_at(path):
                # A dated or labelled version that isn't named stays. A plain one takes over from those in force.
                plain = not self.listing.whole and any(key_of(one) == PLAIN and not one.draft for one in own)
                others |= {key_of(old) for old in self.held(path) if not plain or old.starts > now} - {PLAIN}
            yield Holds(document, tuple(own), others)


def _stored(indexer: Indexer, source: str, listing: Listing) -> dict[str, list[Version]]:
    entries = {item.entry.path: item.entry for item in listing.items}
    stored: dict[str, list[Version]] = {}
    last = None
    with indexer.catalog.read() as db:
        for version in versions.of_source(db, indexer.tenant, source, None if listing.whole else entries):
            if version.removed != "erased":
                like = last or version
                if entry := entries.get(version.path):
                    like = like._replace(path=entry.path, etag=entry.etag, body_sha256=version.file_sha256)
                last = compact(version, like)
                stored.setdefault(last.path, []).append(last)
    return stored


def _finder(plan: Plan, names: Callable[[Version], Iterable[Hashable]]) -> Callable[[str, Hashable], Version | None]:
    """Finds the first version that is held at a path and has a name. Only a path with many is worth a lasting table."""

    def table(path: str) -> dict[Hashable, Version]:
        return {name: version for version in reversed(plan.held(path)) for name in names(version) if name}

    lasting = cache(table)
    return lambda path, name: (lasting if len(plan.stored.get(path, ())) > 4 else table)(path).get(name)


def _is_as_read(version: Version) -> bool:
    return not version.outdated and not is_outdated(version.extractor)


def needs_fetching(plan: Plan) -> bool:
    known = _finder(plan, lambda one: [one.etag] if _is_as_read(one) else [])
    return not all(known(item.entry.path, item.entry.etag) for item in plan.listing.items)


def work_out(indexer: Indexer, plan: Plan, rules: RuleSet) -> None:
    """Fetches the entries that may have changed, and reads their front matter."""
    by_content = _finder(plan, lambda one: [one.etag, one.file_sha256] if _is_as_read(one) else [])
    declared: deque[tuple[Item, str, Declaration]] = deque()
    revisions = Revisions(plan.listing, rules, plan.groups, indexer.catalog.zone)
    for item in revisions.latest:
        entry = item.entry
        try:
            if entry.unknown:
                raise Invalid(entry.unknown)
            same = by_content(entry.path, entry.etag)
            front = load(same.front_matter) if same else item.front_matter()
            digest = same.file_sha256 if same else item.sha256()
            if not same and (kind := item.kind_if_ordinary(front.get("metadata", {}))):
                plan.listing.ordinary[entry.path] = kind
                continue
            declared.append((item, digest, Declaration(plan.source, entry, rules, front)))
        except Invalid as error:
            plan.fail(item, error)
        except Unavailable as error:
            plan.miss(item, error)
    # The label and date are part of each citation and the title of each vector, so a change takes new chunks.
    unchanged = _finder(plan, lambda one: [] if one.outdated else [_identity(one)])
    with indexer.catalog.read() as db:
        planned = {declaration.document for *_, declaration in declared}
        revisions.find_shared(((item.entry.path, one.document) for item, _, one in declared), plan.stored)

        @cache
        def exists(name: str) -> bool:
            return name in planned or _is_known(db, indexer.tenant, name)

        while declared:
            item, digest, declaration = declared.popleft()  # Each makes room for its step.
            try:
                version = declaration.version(exists, indexer.catalog.zone)._replace(file_sha256=digest)
                check_denials(load_rules(version.rules), plan.groups)
                if max(len(version.document.encode()), len(version.path.encode())) > indexer.catalog.longest_id:
                    raise Invalid(
                        f"its id is over this database's limit of {indexer.catalog.longest_id:,} bytes. Shorten it"
                    )
                for edition in revisions.editions(Edition(item, version), plan.held(version.path), exists):
                    plan.add(Step(*edition, unchanged(version.path, _identity(edition.version))))
            except Invalid as error:
                plan.fail(item, error)
            except Unavailable as error:
                plan.miss(item, error)
        _refuse(plan, clashes.claimed_twice(_named(plan.steps)))
        new = batches(step for step in plan.steps if not step.stored)
        _refuse(plan, dict(pair for steps in new for pair in clashes.taken(db, indexer.tenant, _named(steps)).items()))
        _refuse(plan, clashes.in_circles(db, indexer.tenant, _named(plan.steps), plan.listing.whole))
        plan.notes += [
            f'{step.name} supersedes "{link.target}", which is not indexed. It will be retired if it arrives.'
            for step in plan.steps
            for link in documents.links_of(step.version)
            if not exists(link.target)
        ]
    plan.gone = list(_gone(plan))


def _identity(version: Version) -> tuple[object, ...]:
    return version.file_sha256, version.document, key_of(version), version.title


def _is_known(db: Connection, tenant: str, name: str) -> bool:
    return bool(documents.owners(db, tenant, [name, *documents.moved_to(db, tenant, [name]).get(name, ())]))


def _named(steps: Sequence[Step]) -> list[tuple[str, Version]]:
    return [(step.name, step.version) for step in steps]


def _refuse(plan: Plan, reasons: dict[str, str]) -> None:
    """`reasons` is by the entries' names."""
    if reasons:
        for step in plan.steps:
            if step.name in reasons:
                plan.fail(step.item, reasons[step.name])
        plan.steps = [step for step in plan.steps if step.name not in reasons]


def _gone(plan: Plan) -> Iterator[Version]:
    """A path that holds one version keeps the one before as history. One that lists several has left the others out."""
    planned = by_path(step.version for step in plan.steps)
    for path, stored in plan.stored.items():
        if path not in plan.closed and plan.listing.is_whole_at(path):
            held, keys = plan.held(path), plan.listed.get(path, set())
            if keys and (dropped := rewritten(stored, planned.get(path, ()))) is not None:
                yield from dropped
            elif len(keys) != 1 or keys <= set(map(key_of, held)):
                labels = {key.label for key in keys} - {None}
                yield from (old for old in held if (key := key_of(old)) not in keys and key.label not in labels)
