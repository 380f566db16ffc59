"""Users, groups and members, a page at a time."""

from collections import Counter, defaultdict

from sourcegate.api import admin as models
from sourcegate.api.principals import fold
from sourcegate.catalog import directory, roster
from sourcegate.gateway.admin.directory import Directory, groups_in
from sourcegate.gateway.admin.paging import page, window
from sourcegate.identity.caller import why_disabled


class Listings(Directory):
    def group_list(self, request: models.Listing) -> models.GroupList:
        sizes, homes = Counter[str](), defaultdict[str, list[str]](list)
        with self._catalog.read() as db:
            names, following = page(roster.group_names(db, self._tenant, window(request)), request)
            for name, home, size in roster.group_sizes(db, self._tenant, names):
                sizes[fold(name)] += size
                homes[fold(name)] += [home] if home else []
        groups = [models.GroupSize(group=one, members=sizes[one], directories=homes[one]) for one in sorted(sizes)]
        return models.GroupList(groups=groups, next=following)

    def group_members(self, request: models.GroupListing) -> models.GroupMembers:
        with self._catalog.read() as db:
            group, people = self._defined(db, request.group), self._people(db)
            nodes, above = people.claimants(group), people.reach([group], granting=False)
            names, following = page(roster.members(db, self._tenant, group, nodes, window(request)), request)
            own = {member for member, parent in directory.memberships_of(db, self._tenant, names) if parent == group}
            return models.GroupMembers(
                group=request.group,
                defined=directory.is_defined(db, self._tenant, group),
                directories=sorted({node.directory for node in nodes}),
                members=[models.Member(principal=fold(name), removable=name in own) for name in names],
                groups=sorted(groups_in(above)),
                blocks=self._blocks(db, above),
                next=following,
            )

    def user_list(self, request: models.Listing) -> models.UserList:
        with self._catalog.read() as db:
            names, following = page(roster.users(db, self._tenant, window(request)), request)
            people, users = self._people(db), {fold(name): f"user:{fold(name)}" for name in names}
            people.prefetch(users.values())
            briefs = [
                models.UserBrief(
                    user=name,
                    disabled=why_disabled(people, [user]) is not None,
                    directories=sorted({one.directory for one in people.accounts(user)}),
                )
                for name, user in users.items()
            ]
        return models.UserList(users=briefs, next=following)
