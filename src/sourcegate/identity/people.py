"""All that a name counts as, and all who are within one: by an administrator's groups and by every directory."""

import sys
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cached_property

from sourcegate.acl.accounts import MACHINE, anyone_in, uid
from sourcegate.catalog import directory
from sourcegate.identity.graph import MANY, Node
from sourcegate.identity.naming import TYPED, Naming

Chain = tuple[str, ...]


class People(Naming):
    @cached_property
    def disabled(self) -> set[str]:
        """The users whom an administrator has disabled."""
        return {f"user:{name}" for name in directory.disabled(self.db, self.tenant) - self._graph.supposed.enabled}

    def reach(self, seeds: Iterable[str], granting: bool = True) -> dict[str, Chain]:
        """Each principal that the seeds count as, with a shortest chain of memberships that leads to it.

        For an `allow`, an account counts only if it is enabled, its directory is fresh, and the name is surely its
        own. For a deny, which is not `granting`, any account that a name may mean counts.
        """
        graph = self._graph
        found: dict[str, Chain] = {seed: (seed,) for seed in seeds}
        asked, edge = list(found), list(found)
        resolved: set[str] = set()
        # An account is `own` if its directory's word alone leads there from a user. Only then do ACLs know it,
        # so that neither a token's claim nor an administrator's group opens what the file's server would refuse.
        nodes: dict[tuple[Node, bool], Chain] = {}
        seen: set[tuple[Node, bool]] = set()
        own_accounts: set[Node] = set()
        while asked or edge or nodes:
            graph.named.load(asked)
            for name in asked:
                for node in self._meant(name, granting):
                    nodes.setdefault((node, name.startswith("user:")), found[name])
            resolved.update(asked)
            level, nodes = {key: chain for key, chain in nodes.items() if key not in seen}, {}
            seen.update(level)
            own_accounts.update(node for node, _ in level if graph.accounts[node].kind == "user")
            graph.groups.load(node for node, _ in level)
            graph.load_aliases([node for node, _ in level])
            for (node, own), chain in level.items():
                for name in self._names(node, own, granting):
                    if name not in found:
                        found[name] = chain
                        edge.append(name)
                for twin in self._twins(node, granting):
                    # No way round through other directories leads to a second account in one.
                    if not granting or all(twin.directory != one.directory for one in own_accounts):
                        own_accounts.add(twin)
                        nodes.setdefault((twin, True), chain)
                for group in graph.groups[node]:
                    if not granting or self._grants(group):
                        nodes.setdefault((group, own), (*chain, self._login(group)))
            graph.parents.load(edge)
            below, edge, asked = edge, [], []
            for member in below:
                for parent in graph.parents[member]:
                    if parent not in found:
                        found[parent] = (*found[member], parent)
                        edge.append(parent)
                    if parent not in resolved:
                        asked.append(parent)
        return found

    def within(self, principals: Collection[str]) -> set[str]:
        """The users and groups inside these at any depth, and these too, as `name_of` gives them."""
        named, nodes = self._inside(principals)
        self._graph.load_aliases(nodes)
        return named.union(map(self._shown, nodes))

    def alike(self, among: Collection[str], named: Collection[str]) -> Iterable[list[str]]:
        """The users within `among`, in lists whose members count as just the same of `named`.

        A directory's hundred thousand users are a few such lists, and one of each need be judged.
        """
        graph, (others, nodes) = self._graph, self._inside(among)
        lists: defaultdict[Hashable, list[str]] = defaultdict(list)
        lists.update((user, [user]) for user in others if user.startswith("user:"))
        users = [node for node in nodes if graph.accounts[node].kind == "user"]
        is_many, groups = len(users) > MANY, defaultdict(list)
        if is_many:
            personal = {*directory.with_members(self.db, self.tenant, named), *graph.shared, *self.disabled}
            personal.update(member for _, member in directory.all_memberships(self.db, self.tenant))
            bearing = self._inside(named, with_everyone=False)[1]
            for member, group in graph.links_below(bearing):
                groups[member].append(group)
        for node in users:
            account = graph.accounts[node]
            if is_many and personal.isdisjoint(graph.aliases[node]):
                kind = node.directory, account.state, account.primary_group, frozenset(groups.get(node.id, ()))
                lists[kind].append(self._login(node))
            else:
                lists[node].append(self._shown(node))
        return lists.values()

    def _inside(self, principals: Collection[str], with_everyone: bool = True) -> tuple[set[str], set[Node]]:
        """The names that are no account's, and the accounts."""
        graph = self._graph
        everyones = (name for name in graph.directories if with_everyone and anyone_in(name) in principals)
        nodes = {node for name in everyones for node in graph.users(name)}
        named: set[str] = set()
        edge, seen = set(principals), set[Node]()
        while edge or nodes:
            edge = set(directory.with_members(self.db, self.tenant, edge)) - named
            named |= edge
            graph.named.load(edge)
            nodes.update(node for name in edge for node in graph.named[name])
            groups = {node for node in nodes - seen if graph.accounts[node].kind == "group"}
            seen |= nodes
            edge, nodes = {alias for node in groups for alias in graph.aliases[node]} - named, graph.members(groups)
        present = {node for node in seen if graph.accounts[node].state != "removed"}
        return {name for name in named if not graph.named[name] and name.startswith(TYPED)}, present

    def members(self, group: str) -> set[str]:
        """Those that directories have directly in it."""
        nodes = self._graph.members(self.claimants(group))
        self._graph.load_aliases(nodes)
        return set(map(self._shown, nodes))

    def system_users(self) -> set[str]:
        """This machine's accounts for its own services, such as root and daemon."""
        graph, first = self._graph, 500 if sys.platform == "darwin" else 1000
        ids = {uid(number) for number in (*range(first), 65534)}
        nodes = graph.users(MACHINE) if MACHINE in graph.directories else []
        return {self._login(node) for node in nodes if ids & graph.aliases[node].keys() and not self._twins(node, True)}

    def memberless(self, groups: Iterable[str]) -> Iterator[str]:
        """Those that no directory has, and that no administrator has given a member. Only a token can claim one."""
        self._graph.named.load(groups := sorted(groups))
        filled = {group for group, _ in directory.all_memberships(self.db, self.tenant)}
        return (group for group in groups if group not in filled and not self.is_known(group))

    def as_member(self, group: str) -> Iterator[str]:
        """What ACLs call any user whom a directory has in the group."""
        nodes = [node for node in self.claimants(group) if self._grants(node)]
        seen = set(nodes)
        for node in nodes:
            yield from (anyone_in(node.directory), *self._held(node))
            nodes += [parent for parent in self._graph.groups[node] if parent not in seen]
            seen.update(nodes)

    def prefetch(self, principals: Iterable[str]) -> None:
        """So that asking about each of many takes no more queries."""
        self.reach(principals, granting=False)
