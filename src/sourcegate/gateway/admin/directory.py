"""Groups and users."""

from collections.abc import Iterable, Mapping
from itertools import islice

from sourcegate.api import admin as models
from sourcegate.api.errors import Invalid, NotFound
from sourcegate.api.principals import EVERYONE
from sourcegate.catalog import accounts, directory, keys, tags, versions
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load
from sourcegate.gateway.admin.names import MOST_NOTES, Names, doubts
from sourcegate.gateway.admin.part import Part
from sourcegate.identity.caller import why_disabled
from sourcegate.identity.people import Chain


class Directory(Part):
    def group_add(self, request: models.Members) -> models.GroupChanges:
        with self._catalog.write(self._tenant) as db:
            notes = self._notes_on_adding(db, request)
            return self._regrouped(db, "group_add", [self._regroup(db, request.group, request.members, ())], notes)

    def _notes_on_adding(self, db: Connection, request: models.Members) -> list[str]:
        names, group = Names(db, self._tenant), f"group:{request.group}"
        notes = names.unseen(request.members[: 10 * MOST_NOTES])
        if self._people(db).is_known(group):
            notes.insert(0, f"{group} is a directory's group too. Shares won't know of these members.")
        elif not directory.is_defined(db, self._tenant, group):
            notes.insert(0, f"{group} is a new group.{names.suggestion(group)}")
        return notes

    def group_remove(self, request: models.Members) -> models.GroupChanges:
        with self._catalog.write(self._tenant) as db:
            group = self._defined(db, request.group)
            strangers = set(request.members) - directory.members(db, self._tenant, group)
            notes = Names(db, self._tenant).unseen(sorted(strangers))
            change = self._regroup(db, request.group, (), request.members)
            notes += self._still_in(db, group, request.members)
            return self._regrouped(db, "group_remove", [change], notes)

    def group_load(self, request: models.Groups) -> models.GroupChanges:
        with self._catalog.write(self._tenant) as db:
            changes = []
            for name, members in request.groups.items():
                old = directory.members(db, self._tenant, f"group:{name}")
                changes.append(self._regroup(db, name, set(members) - old, old - set(members)))
            shrunk = [change for change in changes if change.removed][:MOST_NOTES]
            notes = [note for one in shrunk for note in self._still_in(db, f"group:{one.group}", one.removed)]
            return self._regrouped(db, "group_load", changes, notes)

    def _regroup(self, db: Connection, name: str, added: Iterable[str], removed: Iterable[str]) -> models.GroupChange:
        group = f"group:{name}"
        return models.GroupChange(
            group=name,
            created=not directory.is_defined(db, self._tenant, group),
            added=directory.add_members(db, self._tenant, group, list(added)),
            removed=directory.remove_members(db, self._tenant, group, removed),
        )

    def _regrouped(
        self, db: Connection, action: str, changes: list[models.GroupChange], notes: list[str]
    ) -> models.GroupChanges:
        receipt = self._access_changed(db, action, {"groups": [vars(change) for change in changes]})
        return models.GroupChanges(groups=changes, notes=notes, receipt=receipt)

    def _still_in(self, db: Connection, group: str, removed: Iterable[str]) -> list[str]:
        people, members = self._people(db), [member for member in removed if member != group]
        people.prefetch(members)
        chains = ((member, people.reach([member, EVERYONE]).get(group)) for member in members)
        ways = ((member, [link for link in chain[:-1] if link != member]) for member, chain in chains if chain)
        return [
            f"{member} is still in {group}, through {' → '.join(way) or 'a directory, or another of their names'}."
            for member, way in islice(ways, MOST_NOTES)
        ]

    def _defined(self, db: Connection, name: str) -> str:
        group = f"group:{name}"
        if not directory.is_defined(db, self._tenant, group) and not self._people(db).is_known(group):
            raise NotFound(
                f"Nobody has defined {group}.{Names(db, self._tenant).suggestion(group) or ' Check its name.'}"
            )
        return group

    def group_show(self, request: models.OneGroup) -> models.GroupInfo:
        with self._catalog.read() as db:
            group = self._defined(db, request.group)
            people = self._people(db)
            inside, above = people.within([group]), people.reach([group], granting=False)
            return models.GroupInfo(
                group=request.group,
                members=sorted(directory.members(db, self._tenant, group) | people.members(group)),
                users=sorted(_bare(one) for one in inside if one.startswith("user:")),
                groups=sorted(groups_in(above)),
                blocks=self._blocks(db, above),
            )

    def group_delete(self, request: models.OneGroup) -> models.Done:
        """Its members would slip out of every deny and block that names it, or a group that it is in."""
        with self._catalog.write(self._tenant) as db:
            group = self._defined(db, request.group)
            if not directory.is_defined(db, self._tenant, group):
                raise Invalid(f"{group} is a directory's group. Delete it there.")
            above = self._people(db).reach([group], granting=False).keys()
            for block in self._blocks(db, above):
                raise Invalid(f'This group is blocked from "{block.document}", as {block.principal}. Unblock it first.')
            rules = tags.in_use(db, self._tenant)
            denying = {tag for tag, own in rules.items() if any(not above.isdisjoint(rule.deny) for rule in own)}
            live = (one for one in versions.of_tenant(db, self._tenant) if not one.removed) if denying else ()
            for version in (one for one in live if not denying.isdisjoint(load(one.tags))):
                raise Invalid(
                    f"A version of {version.document} is denied to this group, whose members would get in. "
                    "Remove its members instead, if that is meant."
                )
            members = sorted(directory.members(db, self._tenant, group))
            directory.delete_group(db, self._tenant, group)
            receipt = self._access_changed(db, "group_delete", {"group": request.group, "removed": members})
        return models.Done(changed=True, notes=[f"It had {len(members)} members."], receipt=receipt)

    def user_disable(self, request: models.OneUser) -> models.Done:
        """A user who comes only with tokens may be disabled before their first request."""
        with self._catalog.write(self._tenant) as db:
            notes = Names(db, self._tenant).unseen([f"user:{request.user}"])
            changed = directory.disable(db, self._tenant, request.user)
            receipt = self._access_changed(db, "user_disable", {"name": request.user})
        return models.Done(changed=changed, notes=notes, receipt=receipt)

    def user_enable(self, request: models.OneUser) -> models.Done:
        with self._catalog.write(self._tenant) as db:
            user = f"user:{request.user}"
            changed = directory.enable(db, self._tenant, request.user)
            while removed := [one for one in self._people(db).accounts(user) if one.state == "removed"]:
                accounts.replace(db, self._tenant, removed, [])
                changed = True
            notes = [] if changed else Names(db, self._tenant).unseen([user])
            notes += filter(None, [why_disabled(self._people(db), [user])])
            receipt = self._access_changed(db, "user_enable", {"name": request.user})
        return models.Done(changed=changed, notes=notes, receipt=receipt)

    def user_show(self, request: models.OneUser) -> models.UserInfo:
        user = f"user:{request.user}"
        with self._catalog.read() as db:
            people, known = self._people(db), Names(db, self._tenant)
            names, notes = people.names_of(request.user), known.unseen([user])
            return models.UserInfo(
                user=request.user,
                seen=not notes,
                suggestion=known.closest(user) if notes else None,
                disabled=why_disabled(people, [user]) is not None,
                can_enable=user in people.disabled or any(one.state == "removed" for one in people.accounts(user)),
                aliases=names[1:],
                directories={one.directory: one.state for one in people.accounts(user)},
                groups=dict(sorted(groups_in(people.reach([user, EVERYONE])).items())),
                removable=[_bare(group) for _, group in directory.memberships_of(db, self._tenant, [user])],
                keys=[key.id for key in keys.of_tenant(db, self._tenant) if key.user in names and not key.revoked],
                blocks=self._blocks(db, people.reach([user, EVERYONE], granting=False)),
                notes=[*notes, *doubts(people, user)],
            )

    def _blocks(self, db: Connection, principals: Iterable[str]) -> list[models.BlockInfo]:
        named, blocks = set(principals), sorted(directory.all_blocks(db, self._tenant))
        return [
            models.BlockInfo(principal=principal, document=place) for principal, place in blocks if principal in named
        ]


def groups_in(reached: Mapping[str, Chain]) -> dict[str, list[str]]:
    """Each by one name, with the memberships that lead to it."""
    return {_bare(chain[-1]): list(chain) for chain in reversed(list(reached.values())) if len(chain) > 1}


def _bare(principal: str) -> str:
    return principal.partition(":")[2]
