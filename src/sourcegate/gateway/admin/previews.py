"""What a change would open, and to whom. It reads one snapshot, and so changes nothing and holds no lock."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from sourcegate.acl.crowd import Crowd
from sourcegate.acl.rules import Rules, level_of
from sourcegate.api import admin as models
from sourcegate.api.access import CHANGES, Gains, Preview, RoleGain
from sourcegate.api.errors import Forbidden
from sourcegate.api.fields import LEVELS
from sourcegate.api.principals import EVERYONE
from sourcegate.catalog import chunks, dates, directory, keys, tags
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load
from sourcegate.catalog.lifecycle import coverage
from sourcegate.catalog.places import places, places_of
from sourcegate.catalog.rows import Version
from sourcegate.gateway.admin.directory import Directory
from sourcegate.gateway.admin.gains import Opened, opened, summary
from sourcegate.gateway.admin.keys import Keys
from sourcegate.gateway.admin.names import Names
from sourcegate.identity.census import Census, View, bearing, everybody
from sourcegate.identity.graph import Node, Supposed
from sourcegate.settings import Settings

Memberships = Iterable[tuple[str, str]]


class Previews(Directory, Keys):
    def preview(self, request: Preview) -> Gains:
        name, change = next((name, change) for name in CHANGES if (change := getattr(request, name)))
        if self._identity.paths and name not in ("unblock", "reopen"):
            raise Forbidden("This key is limited to some folders, and that would reach beyond them. Use another key.")
        with self._catalog.read() as db:
            supposing = _Supposing(db, self._tenant, self._identity.paths, request.limit, self._settings)
            gains: Gains = getattr(self, f"_if_{name}")(supposing, change)
        if supposing.today.stale and not self._identity.paths:
            gains.notes.append("Some permissions are stale. They are counted as they were when last synced.")
        return gains

    def _if_group_add(self, supposing: "_Supposing", change: models.Members) -> Gains:
        gains = supposing.regrouped([(member, f"group:{change.group}") for member in change.members], ())
        gains.notes += self._notes_on_adding(supposing.db, change)
        return gains

    def _if_group_remove(self, supposing: "_Supposing", change: models.Members) -> Gains:
        group = self._defined(supposing.db, change.group)
        return supposing.regrouped((), [(member, group) for member in change.members])

    def _if_group_load(self, supposing: "_Supposing", change: models.Groups) -> Gains:
        groups = {f"group:{name}": members for name, members in change.groups.items()}
        old = {(one, group) for group in groups for one in directory.members(supposing.db, self._tenant, group)}
        new = {(one, group) for group, members in groups.items() for one in members}
        return supposing.regrouped(new - old, old - new)

    def _if_unblock(self, supposing: "_Supposing", change: models.BlockRequest) -> Gains:
        self._check_within([places(change.document, "", "")])
        after, block = supposing.view(Supposed()), (change.principal, change.document)
        if block not in after.obstacles.blocks:
            return supposing.compared(after, ())
        after.obstacles.blocks.remove(block)
        return supposing.compared(after, [change.principal])

    def _if_user_enable(self, supposing: "_Supposing", change: models.OneUser) -> Gains:
        user, forgotten, names = f"user:{change.user}", frozenset[Node](), set[str]()
        while True:
            after = supposing.view(Supposed(enabled=frozenset([change.user]), forgotten=forgotten))
            if not (removed := [one for one in after.people.accounts(user) if one.state == "removed"]):
                break
            forgotten |= {Node(one.directory, one.id) for one in removed}
            names.update(alias for one in removed for alias in load(one.aliases))
        # A forgotten account's other names are each a user again, which matters if anything names them.
        others = names and names & everybody(after.people, supposing.named)
        gains = supposing.compared(after, {user, *others})
        if after.caller(user) and not supposing.today.caller(user):
            own = {*after.people.names_of(change.user), *(name.removeprefix("user:") for name in others)}
            gains.keys += [key.id for key in supposing.keys if key.user in own]
        gains.widens |= bool(gains.keys)
        return gains

    def _if_reopen(self, supposing: "_Supposing", change: models.OneDocument) -> Gains:
        live = self._live_versions(supposing.db, change.document)
        return supposing.reopened(self._versions(supposing.db, change.document), {version.id for version in live})

    def _if_key_create(self, supposing: "_Supposing", change: models.CreateKey) -> Gains:
        """All that the key reads is a gain for whoever holds it."""
        self._expiry(change)
        holders = [f"user:{change.user}"] if change.user else change.acts_for
        reads_as = [EVERYONE] if change.view_as else holders if change.role == "reader" else []
        gains = supposing.readable(reads_as, change)
        gains.widens = True
        gains.notes += Names(supposing.db, self._tenant).unseen(holders)
        return gains


class _Supposing:
    def __init__(self, db: Connection, tenant: str, paths: Collection[str], limit: int, settings: Settings) -> None:
        self.db, self._tenant, self._paths, self._limit, self._now = db, tenant, paths, limit, dates.now()
        self._roles = {
            "administrator": settings.console_administrators,
            "auditor": settings.console_auditors,
            "view_as": settings.console_view_as,
        }
        self.today = self.view(Supposed())
        self.keys = [
            key
            for key in keys.of_tenant(db, tenant)
            if not key.revoked and (key.expires is None or key.expires > self._now)
        ]

    def view(self, supposed: Supposed) -> View:
        return View.when_synced(self.db, self._tenant, self._now, supposed)

    @cached_property
    def _rules(self) -> Mapping[int, Rules]:
        return tags.in_use(self.db, self._tenant)

    @cached_property
    def named(self) -> set[str]:
        return bearing(self._rules.values(), self.today.obstacles)

    def regrouped(self, joined: Memberships, left: Memberships) -> Gains:
        supposed = Supposed(frozenset(joined), frozenset(left))
        return self.compared(self.view(supposed), {member for member, _ in supposed.joined | supposed.left})

    def compared(self, after: View, changed: Collection[str]) -> Gains:
        """Only those within the `changed` principals can fare otherwise."""
        agents = {key.id: load(key.acts_for) for key in self.keys if key.agent}
        census = self._census([after, self.today], changed, self.named.union(*agents.values(), *self._roles.values()))
        now, then = (census.crowd(view, paths=self._paths) for view in (0, 1))
        gains = summary(census, opened(after.people, self._rules, then, now), self._limit)
        gains.keys = [key for key, named in agents.items() if now.holding(named) & ~then.holding(named)]
        gains.roles = [
            RoleGain.model_validate(
                {**vars(census.reach(new, self._limit)), "role": role, "users": census.users(new, self._limit)}
            )
            for role, named in self._roles.items()
            if (new := now.holding(named) & ~then.holding(named))
        ]
        gains.widens |= bool(gains.keys or gains.roles)
        return gains

    def readable(self, principals: Collection[str], key: models.CreateKey) -> Gains:
        census = self._census([self.today], principals, self.named)
        ceiling = LEVELS.index(key.ceiling or LEVELS[-1])
        crowd = census.crowd(ceiling=ceiling, paths=key.paths, acted_for=key.acts_for)
        return summary(census, opened(self.today.people, self._rules, Crowd([], self._now), crowd), self._limit)

    def reopened(self, versions: list[Version], granted: set[int]) -> Gains:
        changes = set(self._lifted(versions, granted))
        named = bearing((then + now for _, then, now in changes), self.today.obstacles)
        census = self._census([self.today], [EVERYONE] if changes else [], named)
        crowd = census.crowd(paths=self._paths)
        found = (
            Opened(version.document, level_of(now, self._now), callers)
            for version, then, now in changes
            if (callers := crowd.passing(now) & ~crowd.passing(then) & crowd.reaching(places_of(version)))
        )
        return summary(census, found, self._limit)

    def _lifted(self, versions: list[Version], granted: set[int]) -> Iterator[tuple[Version, Rules, Rules]]:
        """The rules over each chunk, as they are and as a transaction would leave them."""
        if coverage.needs_text(versions, versions, self._now):
            stored = chunks.access_of(self.db, [version.id for version in versions], True)
            covered = coverage.inherit(versions, versions, stored, self._now, granted).chunks
            closures = coverage.closures(versions, self._now)
            for version in (one for one in versions if one.published):
                for pair in zip(stored[version.id], covered[version.id], strict=True):
                    then, now = (coverage.covering(version, closures.get(version.id, ()), one) for one in pair)
                    if then != now:
                        yield version, then, now

    def _census(self, views: list[View], principals: Collection[str], named: set[str]) -> Census:
        """Tokens may claim a group that has no member here, so each such group is judged as well."""
        people, named = views[0].people, named.union(principals)
        if not self.today.people.reach([EVERYONE]).keys().isdisjoint(principals):
            among, groups = everybody(people, named), named
        else:
            among, groups = set(principals), set(directory.with_members(self.db, self._tenant, principals))
        return Census(views, among, named, (one for one in groups if one.startswith("group:")))
