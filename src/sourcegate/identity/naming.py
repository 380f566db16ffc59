"""Which account a name means, where several may have it, and which accounts are one person's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from sourcegate.acl.accounts import MACHINE, anyone_in
from sourcegate.api.principals import fold
from sourcegate.catalog.database import Connection
from sourcegate.catalog.dates import FOREVER
from sourcegate.catalog.freshness import expiry
from sourcegate.catalog.rows import StoredAccount
from sourcegate.identity.aliases import GUID_OR_SID, Rank
from sourcegate.identity.graph import AS_IT_IS, Graph, Node, Supposed

_STATES = ("enabled", "disabled", "removed")
TYPED = ("user:", "group:")
"""How the principals begin that a rule or a credential can name."""


class Naming:
    """For one snapshot and one moment."""

    def __init__(self, db: Connection, tenant: str, now: int, supposed: Supposed = AS_IT_IS) -> None:
        self.db, self.tenant, self.now = db, tenant, now
        self._graph = graph = Graph(db, tenant, supposed)
        self.directories = graph.directories.keys()
        ends = {name: expiry(one.confirmed, one.max_age) for name, one in graph.directories.items()}
        self.stale = {name for name, end in ends.items() if end <= now}
        self.until = min((end for end in ends.values() if end > now), default=FOREVER)
        """When the next directory goes stale."""
        self.claimants, self._holders = cache(self._find_claimants), cache(self._find_holders)
        self._names, self._likeness = cache(self._find_names), cache(self._find_likeness)

    def name_of(self, principal: str) -> str:
        """The login of the account that an id, an address or an ACL means, where it is clear whose that is."""
        if principal.startswith(anyone_in("")):
            return f"anyone in {principal.partition(':')[2]}"
        nodes = self.claimants(principal)
        if len(nodes) > 1 and not principal.startswith("group:"):
            nodes = self._holders(principal)[:1]
        return self._shown(nodes[0]) if len(nodes) == 1 else principal

    def names_of(self, user: str) -> list[str]:
        """A user's bare name, and then today's others."""
        held = {name for node in self._with_twins(self._holders(f"user:{user}")) for name in self._held(node)}
        return [user, *sorted({name.removeprefix("user:") for name in held if name.startswith("user:")} - {user})]

    def accounts(self, principal: str) -> list[StoredAccount]:
        """Each that the name may mean."""
        nodes = self._holders(principal) or self.claimants(principal)
        found = {one for node in nodes for one in (node, *self._twins(node, granting=False))}
        return [self._graph.accounts[node] for node in sorted(found)]

    def is_ambiguous(self, principal: str) -> bool:
        return len(self.claimants(principal)) > 1 and not self._holders(principal)

    def switched_off(self, user: str) -> StoredAccount | None:
        """An account of theirs that is disabled or removed. Losing one on this machine is not leaving."""
        return next((one for one in self.accounts(user) if one.state != "enabled" and one.directory != MACHINE), None)

    def is_known(self, principal: str) -> bool:
        return any(self._graph.accounts[node].state != "removed" for node in self._graph.named[principal])

    def _meant(self, name: str, granting: bool) -> Iterable[Node]:
        if not self._graph.named[name]:
            return ()
        return filter(self._grants, self._holders(name)) if granting else self.claimants(name)

    def _grants(self, node: Node) -> bool:
        return node.directory not in self.stale and self._graph.accounts[node].state == "enabled"

    def _find_claimants(self, principal: str) -> list[Node]:
        """In each directory, those with the best claim to a name. Several may tie."""
        graph = self._graph
        if len(named := graph.named[principal]) == 1:
            return named
        claims = defaultdict(list)
        for node in named:
            claim = graph.aliases[node][principal], _STATES.index(graph.accounts[node].state)
            claims[node.directory].append((claim, node))
        found = []
        for own in claims.values():
            tied = [node for claim, node in own if claim == min(own)[0]]
            found += tied[-1:] if graph.accounts[tied[0]].state == "removed" else tied
        return sorted(found, key=lambda node: node.directory == MACHINE)

    def _find_holders(self, principal: str) -> list[Node]:
        """The accounts that surely have this name. A group's name means each group that is so called."""
        ranks = {node: self._graph.aliases[node][principal] for node in self.claimants(principal)}
        nodes = [node for node, rank in ranks.items() if rank != Rank.FORMER]
        if len({node.directory for node in nodes}) < len(nodes):
            return []
        if len(rivals := [node for node in nodes if node.directory != MACHINE]) > 1 and principal.startswith("user:"):
            first = min(rivals, key=ranks.__getitem__)
            others = set(rivals) - {first, *self._same_person(first)}
            return [] if any(ranks[one] == ranks[first] for one in others) else [n for n in nodes if n not in others]
        return nodes

    def _find_likeness(self, node: Node) -> dict[Node, int]:
        """Other directories' accounts with which it shares an address or an id that one of the two signs in by.

        Each with the other's rank, or this one's. A bare login says nothing, since two people may have one.
        """
        found: dict[Node, int] = {}
        for name, rank in self._graph.aliases[node].items():
            is_unique = name.startswith("user:") and ("@" in name or GUID_OR_SID.fullmatch(name.removeprefix("user:")))
            if is_unique and node in (claimants := self.claimants(name)):
                for other in (one for one in claimants if one.directory not in (node.directory, MACHINE)):
                    if Rank.LOGIN in (ranks := (rank, self._graph.aliases[other][name])):
                        found[other] = min(max(ranks), found.get(other, Rank.FORMER))
        return found

    def _likest(self, node: Node, directory: str) -> Node | None:
        ranks = {one: rank for one, rank in self._likeness(node).items() if one.directory == directory}
        best = [one for one, rank in ranks.items() if rank == min(ranks.values()) and rank != Rank.FORMER]
        return best[0] if len(best) == 1 else None

    def _same_person(self, node: Node) -> list[Node]:
        """Each of two must be the other's best match: a manager who is given a leaver's address is not the leaver."""
        return [
            other
            for other in self._likeness(node)
            if self._likest(node, other.directory) == other and self._likest(other, node.directory) == node
        ]

    def _held(self, node: Node) -> Iterator[str]:
        aliases = self._graph.aliases[node]
        return (name for name in aliases if not name.startswith(TYPED) or node in self._holders(name))

    def _find_names(self, node: Node, own: bool, granting: bool) -> list[str]:
        names = self._held(node) if granting else self._graph.aliases[node]
        found = [name for name in names if own or name.startswith(TYPED)]
        return [*found, anyone_in(node.directory)] if self._graph.accounts[node].kind == "user" else found

    def _twins(self, node: Node, granting: bool) -> list[Node]:
        """The same person's accounts in other directories. For a deny, it is enough that they may be."""
        if len(self._graph.directories) == 1 or self._graph.accounts[node].kind != "user":
            return []
        logins = (name for name in self._held(node) if name.startswith("user:"))
        on_machine = [
            other
            for name in logins
            for other in self._holders(name)
            if (other.directory == MACHINE) != (node.directory == MACHINE)
        ]
        found = [*self._same_person(node), *on_machine]
        if granting:
            return list(filter(self._grants, found))
        matched = {other.directory for other in found}
        alike = (other for other in self._likeness(node) if other.directory not in matched)
        return found + [one for one in alike if node.directory not in {n.directory for n in self._same_person(one)}]

    def _with_twins(self, nodes: Iterable[Node]) -> set[Node]:
        return {one for node in nodes for one in (node, *self._twins(node, granting=True))}

    def _login(self, node: Node) -> str:
        account = self._graph.accounts[node]
        return f"{account.kind}:{fold(account.name)}"

    def _shown(self, node: Node) -> str:
        """One name for all of a person's accounts: the login, or the shortest other name where that is shared."""
        nodes = sorted(self._with_twins([node]), key=lambda one: (one.directory == MACHINE, len(self._login(one)), one))
        if nodes[0] in self._holders(login := self._login(nodes[0])):
            return login
        return min((name for name in self._held(node) if name.startswith(TYPED)), key=len, default=login)
