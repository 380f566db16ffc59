"""Whether a user or a group has ever been seen, so that a mistyped name doesn't pass for one that worked."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import islice

from rapidfuzz import process
from rapidfuzz.distance import Indel

from sourcegate.api.principals import fold
from sourcegate.catalog import dates, directory, keys, log, roster, tags
from sourcegate.catalog.database import Connection
from sourcegate.identity.people import People

MOST_NOTES = 8


def doubts(people: People, principal: str) -> Iterator[str]:
    """Why the directories give this name less than one would expect."""
    if people.is_ambiguous(principal):
        yield f"Several accounts are called {principal}, so it gets nothing from any. Use an address or an id."
    for name in sorted({one.directory for one in people.accounts(principal)} & people.stale):
        yield f"The directory {name} is stale, so it grants nothing. `sourcegate directory list` says why."


class Names:
    def __init__(self, db: Connection, tenant: str) -> None:
        self._db, self._tenant, self._people = db, tenant, People(db, tenant, dates.now())
        self.closest = cache(self._find_closest)

    @cached_property
    def _known(self) -> set[str]:
        db, tenant = self._db, self._tenant
        return {
            *directory.known_groups(db, tenant),
            *(member for _, member in directory.all_memberships(db, tenant)),
            *(f"user:{key.user}" for key in keys.of_tenant(db, tenant) if key.user),
            *(principal for rule in tags.every_rule(db, tenant) for principal in rule.named),
        }

    def is_known(self, principal: str) -> bool:
        db, tenant, (kind, _, name) = self._db, self._tenant, principal.partition(":")
        if not name or len(self._people.reach([principal], granting=False)) > 1:
            return True
        seen = log.has_asked(db, tenant, name) if kind == "user" else directory.is_defined(db, tenant, principal)
        return seen or principal in self._known

    def _find_closest(self, principal: str) -> str | None:
        kind, _, name = principal.partition(":")
        alike = {known.partition(":")[2] for known in self._known if known.startswith(f"{kind}:")}
        alike.update(map(fold, roster.alike(self._db, self._tenant, kind, name)))
        found = process.extractOne(name, sorted(alike - {name}), scorer=Indel.normalized_similarity, score_cutoff=0.6)
        return found[0] if found else None

    def suggestion(self, principal: str) -> str:
        return f" Did you mean {close}?" if (close := self.closest(principal)) else ""

    def unseen(self, principals: Iterable[str]) -> list[str]:
        """A note for each that no group, key, rule or request has named."""
        new = islice((principal for principal in principals if not self.is_known(principal)), MOST_NOTES)
        return [f"{principal} has never been seen before.{self.suggestion(principal)}" for principal in new]
