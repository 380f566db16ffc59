"""One transaction's changes to a tenant's documents. Every write of a version goes through here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from itertools import count
from typing import NamedTuple

from sqlalchemy import Connection

from sourcegate.acl.rules import Rules
from sourcegate.catalog import chunks, dates, departures, documents, rulings, store, tags, versions, writes
from sourcegate.catalog.encoding import dump, load, sha256
from sourcegate.catalog.lifecycle import coverage, withholding
from sourcegate.catalog.lifecycle.coverage import Pending
from sourcegate.catalog.lifecycle.events import Event, Moved, Restored
from sourcegate.catalog.lifecycle.transitions import lifecycle
from sourcegate.catalog.rows import ChunkAccess, NewChunk, Version
from sourcegate.catalog.tags import Tagger


class Effects(NamedTuple):
    before: dict[int, Version]
    after: list[Version]
    """Every version of the documents concerned."""
    outlived: set[int]
    """The versions under a rule that no version states any more."""


class _Covered(NamedTuple):
    version: Version
    chunks: list[ChunkAccess]
    retagged: list[tuple[ChunkAccess, ChunkAccess]]
    """The stored chunks that change, as they were and as they are to be."""


class Transaction:
    """Collects events. `finish` runs the lifecycle on them, and stores the difference."""

    def __init__(self, db: Connection, tenant: str, zone: tzinfo, receipt: str) -> None:
        self.db, self.tenant, self.receipt, self._zone = db, tenant, receipt, zone
        self.revision, self.now = store.state(db).revision + 1, dates.now()
        """Its revision is settled by `finish`, and is higher if another tenant's change has landed meanwhile."""
        self.purges = False
        """It erases text, so every index that was begun before it must go."""
        self.granted: set[int] = set()
        """Versions whose readers are stated anew, so that no rule which they have outlived stays on them."""
        self.pending: defaultdict[str, list[Pending]] = defaultdict(list)
        self.keys: dict[str, str] = {}
        """The source's stable keys, by document."""
        self.afresh = False
        """Every chunk's rules are worked out, even where its version has not changed."""
        self.released: set[str] = set()
        """Documents whose chunks stay withheld only if a ruling still reaches them."""
        self.detail: dict[str, list[object]] = {}
        """For its log entry."""
        self.named: set[str] = set()
        """The documents that its log entry names."""
        self.effects = Effects({}, [], set())
        self._events: list[Event] = []
        self._concerned: set[str] = set()
        self._new: dict[int, tuple[str, Sequence[NewChunk]]] = {}
        self._ids = count(-1, -1)

    def happen(self, *events: Event) -> None:
        self._events += events
        for event in events:
            self._concerned.update((event.document, event.origin) if isinstance(event, Moved) else [event.document])

    def review(self, ids: Iterable[str]) -> None:
        """Has these documents' periods and rules worked out again, though nothing happens to them."""
        self._concerned.update(ids)

    def add(self, version: Version, text: str, own: Sequence[NewChunk]) -> Version:
        """The version as a `Holds` must name it."""
        version = version._replace(id=next(self._ids), run=self.receipt)
        self._new[version.id] = text, own
        return version

    def finish(self) -> None:
        stored = versions.of_documents(self.db, self.tenant, self._concerned)
        after = self._live_through(stored)
        moves = self._record_moves(stored, after)
        if reached := self._reached(stored, after):
            self._concerned |= reached
            stored += versions.of_documents(self.db, self.tenant, reached)
        if (superseded := self._superseded(stored, after)) or reached:
            after = self._live_through(stored, superseded)
        before = {version.id: version for version in stored}
        self.effects = Effects(before, [], set())
        changed = self._store(self._cover(versions.by_document(after)))
        if used := {tag for stored in {version.tags for version in changed} for tag in load(stored)}:
            # Some may have been out of use. Others are retired later.
            tags.mark(self.db, self.tenant, used, "published")
        states = versions.by_document(self.effects.after)
        documents.save(self.db, self.tenant, {name: states.get(name, []) for name in self._concerned}, self.keys)
        self.named |= {version.document for version in changed} | {old for old, _ in moves}
        self.detail |= {"documents": [*sorted(self.named)], **({"moved": [*moves]} if moves else {})}
        self._take_revision()

    def _take_revision(self) -> None:
        """Last of all: revisions commit in order, so every other tenant's change waits from here to the commit."""
        if (revision := store.next_revision(self.db)) != self.revision:
            writes.restamp(self.db, self.tenant, self.revision, revision)
        self.revision = revision
        if self.purges:
            store.mark_purged(self.db)

    def _live_through(self, stored: list[Version], superseded: dict[str, int] | None = None) -> list[Version]:
        return lifecycle(stored, *self._events, now=self.now, zone=self._zone, superseded=superseded or {})

    def _record_moves(self, stored: list[Version], after: list[Version]) -> list[tuple[str, str]]:
        if not any(isinstance(event, Moved | Restored) for event in self._events):
            return []
        was = {version.id: version.document for version in stored}
        moves = sorted({(old, one.document) for one in after if (old := was.get(one.id, one.document)) != one.document})
        emptied = {*was.values()} - {version.document for version in after}
        documents.record_moves(self.db, self.tenant, moves, emptied, self.receipt)
        return moves

    def _reached(self, stored: list[Version], after: list[Version]) -> set[str]:
        """The other documents that these supersede, or did, and those to which an erasure gives versions back."""
        targets = {link.target for version in (*stored, *after) for link in documents.links_of(version)}
        if targets:
            targets.update(*documents.moved_to(self.db, self.tenant, targets).values())
        return (targets | {version.document for version in after}) - self._concerned

    def _superseded(self, stored: list[Version], after: list[Version]) -> dict[str, int]:
        """When another document takes over from each. A link follows its target through its moves."""
        answering = defaultdict(list)
        former = documents.former(self.db, self.tenant, self._concerned)
        for document in self._concerned:
            for name in (document, *former.get(document, ())):
                answering[name].append(document)
        worked_out = {version.id for version in after}
        links = [link for link in documents.links_to(self.db, self.tenant, answering) if link.version not in worked_out]
        links += [link for version in after for link in documents.links_of(version)]
        sources = {one.document: one.source for one in (*stored, *after) if links and not one.removed}
        found: dict[str, int] = {}
        for link in links:
            for document in answering.get(link.target, ()):
                if document != link.document and link.within in (None, sources.get(document)):
                    found[document] = min(link.starts, found.get(document, link.starts))
        return found

    def _cover(self, after: dict[str, list[Version]]) -> list[_Covered]:
        """Works out the rules over each chunk whose rules may have changed."""
        before, now = self.effects.before, self.now
        earlier = {name: [before[one.id] for one in own if one.id in before] for name, own in after.items()}
        closures = {name: coverage.closures(own, now) for name, own in after.items()}
        by_text = {
            name for name in after if name in self.pending or coverage.needs_text(earlier[name], after[name], now)
        }
        stale: set[int] = set()
        ruled = rulings.of_tenant(self.db, self.tenant)
        withholds = self._withholding(after, ruled)
        read = {version.id for name in by_text | withholds for version in after[name]}
        for name, own in after.items():
            every = self.afresh or closures[name] != coverage.closures(earlier[name], now)
            stale.update(
                one.id for one in own if every or one.id in read or _access(before.get(one.id)) != _access(one)
            )
        stored = chunks.access_of(self.db, stale - read, False) | chunks.access_of(self.db, read, True)
        for new, (_, added) in self._new.items():
            stored[new] = [
                ChunkAccess(
                    0, new, None, one.marks, "[]", one.headings, one.header, one.text, one.vector, one.instruction_like
                )
                for one in added
            ]
        covered = stored.copy()
        for name in by_text:
            inherited = coverage.inherit(earlier[name], after[name], stored, now, self.granted, self.pending[name])
            covered |= inherited.chunks
            self.effects.outlived.update(inherited.outlived)
        for name, own in after.items():
            if name in withholds or name in self.released or ruled.cleared or self.afresh:
                covered |= self._ruled([one for one in own if one.id in stale], covered, ruled, name in withholds)
        tagger = Tagger(self.db, self.tenant)
        return [
            _tagged(tagger, version, closures[name].get(version.id, ()), stored[version.id], covered[version.id])
            if version.id in stale
            else _Covered(version, [], [])
            for name, own in after.items()
            for version in own
        ]

    def _withholding(self, after: dict[str, list[Version]], ruled: withholding.Rulings) -> set[str]:
        """Those of the documents that have a withheld passage in any version."""
        if not ruled.withheld:
            return set()
        holding = {*rulings.holders(self.db, ruled.withheld)}
        holding.update(new for new, (_, own) in self._new.items() if any(one.vector in ruled.withheld for one in own))
        return {name for name, own in after.items() if any(version.id in holding for version in own)}

    def _ruled(
        self, own: list[Version], covered: coverage.Chunks, ruled: withholding.Rulings, withholds: bool
    ) -> dict[int, list[ChunkAccess]]:
        """One document's chunks under the administrators' rulings. What was withheld stays so until it is released."""
        reached = set(withholding.withheld(ruled, {one: covered[one.id] for one in own})) if withholds else set()
        return {
            version.id: [
                withholding.flagged(ruled, version, chunk)._replace(
                    withheld=(version.id, at) in reached or (chunk.withheld and version.document not in self.released)
                )
                for at, chunk in enumerate(covered[version.id])
            ]
            for version in own
        }

    def _store(self, covered: list[_Covered]) -> list[Version]:
        """Returns the versions that changed."""
        before, revision = self.effects.before, self.revision
        updated, added = [], []
        for version, tagged, retagged in sorted(covered, key=lambda one: abs(one.version.id)):
            old = before.get(version.id)
            if old is None:
                text, own = self._new[version.id]
                version = version._replace(written=revision, changed=revision)
                row = writes.add_version(self.db, self.tenant, version, text, own, tagged)
                if version.id in self.effects.outlived:
                    self.effects.outlived.add(row)
                added.append(version := version._replace(id=row))
                self.detail.setdefault("published", []).append((row, sha256(text)))
            elif retagged or version != old:
                # One that was removed before has no points to change.
                changed = old.changed if old.removed and version.removed else revision
                reflagged = any(then.instruction_like != now.instruction_like for then, now in retagged)
                is_rewritten = version.published and (reflagged or _facets(version) != _facets(old))
                written = revision if is_rewritten else old.written
                updated.append((old, version := version._replace(changed=changed, written=written)))
            self.effects.after.append(version)
        writes.update_chunks(self.db, (pair for one in covered for pair in one.retagged))
        writes.update_versions(self.db, [(old, new) for old, new in updated if old != new])
        departures.add(self.db, self.tenant, [old.id for old, new in updated if old.standing and not new.standing])
        relinked = [new for old, new in updated if old.supersedes != new.supersedes]
        if relinked := relinked + [version for version in added if version.supersedes != "[]"]:
            documents.save_links(self.db, relinked)
        return added + [new for _, new in updated]


def _facets(version: Version) -> tuple[object, ...]:
    """What decides whether a version has points, and all in them that can't be changed in place."""
    return version.published, version.document, version.location, version.self_named, version.attributes


def _access(version: Version | None) -> tuple[str, str] | None:
    return version and (version.rules, version.path_rules)


def _tagged(
    tagger: Tagger, version: Version, closure: Rules, stored: list[ChunkAccess], covered: list[ChunkAccess]
) -> _Covered:
    alike = {(chunk.marks, chunk.inherited, chunk.withheld): chunk for chunk in covered}
    found = {key: tagger.tag(coverage.covering(version, closure, chunk)) for key, chunk in alike.items()}
    tagged = [chunk._replace(tag=found[chunk.marks, chunk.inherited, chunk.withheld]) for chunk in covered]
    return _Covered(
        version._replace(tags=dump(sorted({*found.values()})), inherits=any(rules != "[]" for _, rules, _ in found)),
        tagged,
        [(old, new) for old, new in zip(stored, tagged, strict=True) if old != new and version.id > 0],
    )
