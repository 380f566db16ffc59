"""Access tags: each names one distinct combination of rules, never changes, and is never reused."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from typing import Literal

from sqlalchemy import Connection, select

from sourcegate.acl.rules import Rule, Rules, canonical
from sourcegate.catalog import directory
from sourcegate.catalog.encoding import as_rules, dump, load, load_rules, sha256
from sourcegate.catalog.rows import Tagged
from sourcegate.catalog.sql import among, listed, rows, selecting
from sourcegate.catalog.tables.content import versions
from sourcegate.catalog.tables.people import tags
from sourcegate.catalog.versions import PUBLISHED

Use = Literal["published", "removed", "none"]


def changed_after(db: Connection, tenant: str, revision: int | None) -> Iterator[tuple[int, Rules, Use]]:
    """Those made, or used otherwise, since that access revision; or all that are in use. An unused one has no rules."""
    since = tags.c.used != "none" if revision is None else tags.c.changed > revision
    query = select(tags.c.id, tags.c.rules, tags.c.used).where(tags.c.tenant == tenant, since)
    found = sorted(db.execute(query).all())
    return ((tag, () if used == "none" else as_rules(load(rules)), used) for tag, rules, used in found)


def every_rule(db: Connection, tenant: str, used: Use | None = None) -> Iterator[Rule]:
    query = select(tags.c.rules).filter_by(tenant=tenant, **({"used": used} if used else {}))
    return (rule for rules in db.scalars(query).all() for rule in as_rules(load(rules)))


def mark(db: Connection, tenant: str, ids: Iterable[int], use: Use) -> None:
    chosen = {"ids": listed(ids)}
    otherwise = among(tags.c.id, "ids") & (tags.c.used != use)
    if db.execute(select(tags.c.id).where(otherwise).limit(1), chosen).first():
        db.execute(
            tags.update().where(otherwise).values(used=use, changed=directory.access_changed(db, tenant)), chosen
        )


def out_of_use(db: Connection, tenant: str) -> dict[Use, list[int]]:
    """Those that are used less than they are marked, by how they are."""
    uses: dict[int, Use] = {}
    query = select(versions.c.tags, PUBLISHED).where(versions.c.tenant == tenant).distinct()
    for stored, published in sorted(db.execute(query).all(), key=lambda row: row[1]):
        uses.update(dict.fromkeys(load(stored), "published" if published else "removed"))
    found: defaultdict[Use, list[int]] = defaultdict(list)
    for tag, used in db.execute(select(tags.c.id, tags.c.used).where(tags.c.tenant == tenant, tags.c.used != "none")):
        if (use := uses.get(tag, "none")) != used:
            found[use].append(tag)
    return found


def any_allowed(db: Connection, tenant: str, principals: Set[str]) -> bool:
    """Whether an `allow` has ever named one of them. It may read every access tag of the tenant."""
    return any(not principals.isdisjoint(rule.allow or ()) for rule in every_rule(db, tenant))


def rules_of(db: Connection, ids: Iterable[int]) -> dict[int, Rules]:
    query = select(tags.c.id, tags.c.rules).where(among(tags.c.id, "ids"))
    return {tag: load_rules(rules) for tag, rules in db.execute(query, {"ids": listed(ids)})}


def in_use(db: Connection, tenant: str) -> dict[int, Rules]:
    """At least those that some version has."""
    query = select(tags.c.id, tags.c.rules).where(tags.c.tenant == tenant, tags.c.used != "none")
    return {tag: as_rules(load(rules)) for tag, rules in db.execute(query).all()}


def versions_with(db: Connection, tenant: str, ids: Iterable[int] | None = None) -> Iterator[Tagged]:
    """The published ones: all, or at least those that have one of these tags."""
    query = selecting(Tagged, versions).where(versions.c.tenant == tenant, PUBLISHED)
    if ids is not None:
        query = query.where(among(versions.c.tags, "alone") | versions.c.tags.contains(","))
    return rows(db, Tagged, query, alone=listed(f"[{tag}]" for tag in ids or ()))


class Tagger:
    """Within one transaction."""

    def __init__(self, db: Connection, tenant: str) -> None:
        self._db, self._tenant = db, tenant
        self._known: dict[Rules, int] = {}
        self._revision = 0

    def tag(self, rules: Rules) -> int:
        if rules not in self._known:
            written = dump(canonical(rules))
            key = {"tenant": self._tenant, "digest": sha256(written)}
            tag = self._db.scalar(select(tags.c.id).filter_by(**key))
            if tag is None:
                self._revision = self._revision or directory.access_changed(self._db, self._tenant)
                row = {**key, "rules": written, "changed": self._revision}
                tag = self._db.scalars(tags.insert().returning(tags.c.id), row).one()
            self._known[rules] = tag
        return self._known[rules]
