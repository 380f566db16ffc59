"""What a caller may read, cached until the tenant's access revision moves."""

import threading
from collections import defaultdict
from dataclasses import dataclass, replace

from sqlalchemy import Connection, select

from sourcegate.acl.principals import EVERYONE, fold
from sourcegate.acl.rules import LEVELS, Caller, place_refusal
from sourcegate.acl.tags import Readable, TagTable
from sourcegate.catalog import directory
from sourcegate.catalog.database import Record
from sourcegate.catalog.documents import places_of
from sourcegate.catalog.encoding import as_rules, load
from sourcegate.catalog.tables import keys, stores, tags
from sourcegate.errors import Forbidden
from sourcegate.gateway.identity import Identity
from sourcegate.indexing import facets
from sourcegate.retrieval.index import Audience

MOST_CACHED = 512
LONG_LIST = 200
"""Tags. Each 1,000 in a filter add over a millisecond to a search."""
SHORTER = 0.5
"""A shorthand is used if it is under this share of the list: it has more conditions for each point to meet."""


@dataclass(frozen=True)
class Scope:
    revision: int
    readable: Readable
    audience: Audience

    def admits(self, chunk: Record) -> bool:
        """The catalog's own check of a chunk, which no text is read without."""
        if chunk.instruction_like and facets.INSTRUCTION_LIKE in self.audience.without:
            return False
        return chunk.tag in self.readable.tags and self._reaches(chunk)

    def admits_part(self, version: Record) -> bool:
        return not self.readable.tags.isdisjoint(load(version.tags)) and self._reaches(version)

    def _reaches(self, version: Record) -> bool:
        caller = self.readable.caller
        return (caller.paths is None and not caller.blocked) or place_refusal(places_of(version), caller) is None


def check_enabled(db: Connection, identity: Identity) -> None:
    if (identity.key or identity.token) and (restored := db.scalar(select(stores.c.unconfirmed))) is not None:
        made = db.scalar(select(keys.c.created).filter_by(id=identity.key))
        if made is None or made <= restored:
            raise Forbidden(
                "This store was restored, and its keys and tokens are off until `sourcegate restore --confirm`."
            )
    if identity.user is not None and directory.is_disabled(db, identity.tenant, fold(identity.user)):
        raise Forbidden(f"The user {identity.user} is disabled. An administrator can run `sourcegate user enable`.")


def caller_of(db: Connection, identity: Identity) -> Caller:
    tenant, user = identity.tenant, identity.user
    if user is None:
        raise Forbidden("Reading is done as a user. Pass --as USER.")
    principals = answers_to = directory.with_groups(db, tenant, [EVERYONE, f"user:{user}", *identity.groups])
    # A token's subject `Alice` gets nothing that was granted to `alice`, and escapes nothing that was denied to her.
    if fold(user) != user:
        answers_to |= directory.with_groups(db, tenant, [f"user:{fold(user)}"])
    if identity.groups_claim != "whole" and len(directory.with_groups(db, tenant, [f"user:{user}"])) == 1:
        if identity.groups_claim == "left_out":
            raise Forbidden(
                "The token leaves this user's groups out, and a deny rule could depend on them. "
                "An administrator can load them with `sourcegate group load`."
            )
        answers_to |= directory.defined_groups(db, tenant)  # Nobody has said which groups the user is not in.
    if identity.acts_for and principals.isdisjoint(identity.acts_for):
        raise Forbidden(
            f"The agent {identity.agent} may not act for this user. Use a key made for one of their groups."
        )
    return Caller(
        principals,
        answers_to,
        LEVELS.index(identity.ceiling or LEVELS[-1]),
        frozenset(identity.paths) or None,
        frozenset(place for principal, place in directory.all_blocks(db, tenant) if principal in answers_to),
    )


class Scopes:
    def __init__(self, withhold: bool) -> None:
        """`withhold` hides every passage that reads like an instruction."""
        self._withhold = withhold
        self._lock = threading.Lock()
        self._tables: defaultdict[str, TagTable] = defaultdict(TagTable)
        self._cached: dict[Identity, Scope] = {}

    def of(self, db: Connection, identity: Identity, now: int) -> Scope:
        tenant = identity.tenant
        revision = directory.access_revision(db, tenant)
        key = identity._replace(door="")
        before = self._cached.get(key)
        if before and before.revision == revision and before.readable.since <= now < before.readable.until:
            return before
        check_enabled(db, identity)
        caller = caller_of(db, identity)
        with self._lock:
            table = self._tables[tenant]
            added = select(tags.c.id, tags.c.rules).where(tags.c.tenant == tenant, tags.c.id > table.last)
            for tag, rules in db.execute(added.order_by(tags.c.id)):
                table.add(tag, as_rules(load(rules)))
            readable = table.readable(caller, now, before.readable if before else None)
            alike = before and (before.readable.caller, before.readable.tags) == (caller, readable.tags)
            audience = before.audience if before and alike else self._audience(tenant, table, readable)
            self._cached.pop(key, None)
            scope = self._cached[key] = Scope(revision, readable, audience)
            if len(self._cached) > MOST_CACHED:
                del self._cached[next(iter(self._cached))]
        return scope

    def _audience(self, tenant: str, table: TagTable, readable: Readable) -> Audience:
        caller = readable.caller
        within = None if caller.paths is None else frozenset(map(facets.place, caller.paths))
        without = [*map(facets.place, caller.blocked), *[facets.INSTRUCTION_LIKE] * self._withhold]
        audience = Audience(tenant, readable.tags, within, frozenset(without))
        if len(readable.tags) > LONG_LIST and (short := table.shorthand(readable)).size < SHORTER * len(readable.tags):
            keys = short.also.union(facets.grantee(tenant, principal) for principal in short.grantees)
            return replace(audience, keys=keys, refused=short.refused, newest=short.newest)
        return audience
