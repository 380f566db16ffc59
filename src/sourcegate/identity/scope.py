"""What a caller may read, cached until the tenant's access revision moves or something goes stale."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from sourcegate.acl.rules import place_refusal
from sourcegate.acl.tags import Readable, TagTable
from sourcegate.catalog import directory, facets, tags
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load
from sourcegate.catalog.places import places, places_of
from sourcegate.catalog.rows import Chunk, ChunkBrief, VersionBrief
from sourcegate.catalog.shelf import Shelf, Shelved
from sourcegate.identity.caller import Obstacles, caller_of, check_enabled
from sourcegate.identity.identity import Identity
from sourcegate.identity.people import People
from sourcegate.retrieval.index import Audience

MOST_CACHED = 512
LONG_LIST = 200
"""Tags. Each 1,000 in a filter add over a millisecond to a search."""
SHORTER = 0.5
"""A shorthand is used if it is under this share of the list: it has more conditions for each point to meet."""


@dataclass(frozen=True)
class Scope:
    revision: int
    until: float
    """When a rule starts or ends, or something goes stale."""
    readable: Readable
    audience: Audience
    shape: object
    """All that the audience was made from."""
    shelf: Shelf

    def admits(self, chunk: Chunk | ChunkBrief) -> bool:
        """The catalog's own check of a chunk, which no text is read without."""
        if chunk.instruction_like and facets.INSTRUCTION_LIKE in self.audience.without:
            return False
        return chunk.tag in self.readable.tags and self._reaches(chunk)

    def admits_part(self, version: VersionBrief) -> bool:
        return not self.readable.tags.isdisjoint(load(version.tags)) and self._reaches(version)

    def admitting(self, within: Collection[str] | None = None) -> Callable[[Shelved], bool]:
        """`admits_part`, for going through the whole shelf. Only what lies `within` those places passes."""
        caller, readable = self.readable.caller, self.readable.tags
        named = caller.blocked.union(caller.held_back, caller.paths or (), within or ())
        by_folder: dict[object, bool] = {}

        def reaches(row: Shelved) -> bool:
            # Those that are not named themselves fare as the others in their folder do.
            key = row.folders if named.isdisjoint(row.own) else row
            if key not in by_folder:
                own = places(row.document, row.source, row.path, row.self_named)
                inside = within is None or not own.names.isdisjoint(within)
                by_folder[key] = inside and place_refusal(own, caller) is None
            return by_folder[key]

        if within is None and caller.paths is None and not named:
            return lambda row: not readable.isdisjoint(row.tags)
        return lambda row: not readable.isdisjoint(row.tags) and reaches(row)

    def _reaches(self, version: Chunk | ChunkBrief | VersionBrief) -> bool:
        caller = self.readable.caller
        anywhere = caller.paths is None and not caller.blocked and not caller.held_back
        return anywhere or place_refusal(places_of(version), caller) is None


class Scopes:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tables: defaultdict[str, TagTable] = defaultdict(TagTable)
        self._revisions: dict[str, int] = {}
        """The access revision that each table has caught up with."""
        self._cached: dict[Identity, Scope] = {}
        self._shelves: dict[str, Shelf] = {}

    def shelf(self, tenant: str) -> Shelf:
        return self._shelves.setdefault(tenant, Shelf(tenant))

    def of(self, db: Connection, identity: Identity, now: int) -> Scope:
        tenant = identity.tenant
        revision = directory.access_revision(db, tenant)
        key = identity._replace(door="", address="")
        before = self._cached.get(key)
        if before and before.revision == revision and before.readable.since <= now < before.until:
            return before
        people = People(db, tenant, now)
        check_enabled(db, identity, people)
        caller = caller_of(people, obstacles := Obstacles(people), identity)
        with self._lock:
            table = self._table(db, tenant, revision)
            readable = table.readable(caller, now, before.readable if before else None)
            shape = caller, table.searched(readable), table.revivals
            audience = before.audience if before and before.shape == shape else _audience(identity, table, readable)
            self._cached.pop(key, None)
            until = min(readable.until, obstacles.until)
            scope = self._cached[key] = Scope(revision, until, readable, audience, shape, self.shelf(tenant))
            if len(self._cached) > MOST_CACHED:
                del self._cached[next(iter(self._cached))]
        return scope

    def _table(self, db: Connection, tenant: str, revision: int) -> TagTable:
        table, known = self._tables[tenant], self._revisions.get(tenant)
        if known is None or known < revision:
            for tag, rules, used in tags.changed_after(db, tenant, known):
                if used == "none":
                    table.drop(tag)
                else:
                    table.add(tag, rules, searched=used == "published")
            self._revisions[tenant] = revision
        return table


def _audience(identity: Identity, table: TagTable, readable: Readable) -> Audience:
    caller, tenant, searched = readable.caller, identity.tenant, table.searched(readable)
    within = None if caller.paths is None else frozenset(map(facets.place, caller.paths))
    without = [*map(facets.place, caller.blocked | caller.held_back), *map(facets.self_given, caller.paths or ())]
    without += [facets.INSTRUCTION_LIKE] * identity.withhold
    audience = Audience(tenant, searched, within, frozenset(without))
    if len(searched) > LONG_LIST and (short := table.shorthand(readable)).size < SHORTER * len(searched):
        keys = short.also.union(facets.grantee(tenant, principal) for principal in short.grantees)
        return replace(audience, keys=keys, refused=short.refused, newest=short.newest)
    return audience
