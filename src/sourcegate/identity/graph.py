"""Memberships and accounts within one snapshot of the catalog, fetched in batches and only once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from sourcegate.acl.accounts import MACHINE, SCIM
from sourcegate.catalog import accounts, directories, directory
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load
from sourcegate.catalog.rows import StoredAccount

K = TypeVar("K")
V = TypeVar("V")
MANY = 2000


class Node(NamedTuple):
    """An account, by what it is known by."""

    directory: str
    id: str


class Supposed(NamedTuple):
    """Changes that have not been made. They show in what a name counts as, and not in who is within one."""

    joined: frozenset[tuple[str, str]] = frozenset()
    """Pairs of a member and an administrator's group."""
    left: frozenset[tuple[str, str]] = frozenset()
    enabled: frozenset[str] = frozenset()
    forgotten: frozenset[Node] = frozenset()


AS_IT_IS = Supposed()


class _Batched(Generic[K, V]):
    def __init__(self, fetch: Callable[[set[K]], Iterable[tuple[K, V]]]) -> None:
        self._fetch = fetch
        self._known: dict[K, list[V]] = {}

    def load(self, keys: Iterable[K]) -> None:
        if missing := {key for key in keys if key not in self._known}:
            found: dict[K, list[V]] = {key: [] for key in missing}
            for key, value in self._fetch(missing):
                found[key].append(value)
            self._known |= found

    def know(self, found: Iterable[tuple[K, list[V]]]) -> None:
        self._known.update(found)

    def __getitem__(self, key: K) -> list[V]:
        if key not in self._known:
            self.load([key])
        return self._known[key]


class Graph:
    def __init__(self, db: Connection, tenant: str, supposed: Supposed = AS_IT_IS) -> None:
        self._db, self._tenant, self.supposed = db, tenant, supposed
        self._joining = defaultdict(list)
        for member, group in sorted(supposed.joined):
            self._joining[member].append((member, group))
        self.directories = {one.name: one for one in directories.of_tenant(db, tenant)}
        self.accounts: dict[Node, StoredAccount] = {}
        self.aliases: dict[Node, dict[str, int]] = {}
        """Of each account that has been fetched, with their ranks."""
        self.named = _Batched(self._named)
        """By principal: the accounts that have it as an alias."""
        self.parents = _Batched(self._parents)
        """By principal: the groups that an administrator has put it in."""
        self.groups = _Batched(self._groups)
        """By account: those that its directory has it in."""

    def _keep(self, found: Iterable[StoredAccount]) -> list[Node]:
        nodes = []
        for account in found:
            nodes.append(node := Node(account.directory, account.id))
            if node not in self.accounts:
                self.accounts[node], self.aliases[node] = (
                    account._replace(resource=None) if account.resource else account,
                    load(account.aliases),
                )
        return nodes

    def _parents(self, members: set[str]) -> Iterable[tuple[str, str]]:
        stored = directory.memberships_of(self._db, self._tenant, members)
        yield from (pair for pair in stored if tuple(pair) not in self.supposed.left)
        yield from (pair for member in members for pair in self._joining.get(member, ()))

    def _named(self, principals: set[str]) -> Iterable[tuple[str, Node]]:
        found = self._keep(accounts.with_aliases(self._db, self._tenant, principals)) if self.directories else []
        found = sorted(node for node in found if node not in self.supposed.forgotten)
        return ((alias, node) for node in found for alias in self.aliases[node] if alias in principals)

    def _fetch(self, name: str, ids: Iterable[str]) -> None:
        if missing := {one for one in ids if (name, one) not in self.accounts}:
            self._keep(accounts.with_ids(self._db, self._tenant, name, missing))

    def _groups(self, members: set[Node]) -> Iterable[tuple[Node, Node]]:
        for name, ids in _by_directory(members).items():
            for home, asked in self._knowing(name, ids):
                links = [tuple(link) for link in accounts.links_above(self._db, self._tenant, home, asked)]
                if home == name:
                    links += [(one, up) for one in ids if (up := self.accounts[Node(name, one)].primary_group)]
                self._fetch(home, (parent for _, parent in links))
                yield from ((Node(name, one), Node(home, up)) for one, up in links if (home, up) in self.accounts)

    def _knowing(self, name: str, ids: Collection[str]) -> Iterator[tuple[str, Collection[str]]]:
        """The directories in which these ids of one have a meaning. A domain's group may hold another's SIDs."""
        yield name, ids
        if others := self.directories.keys() - {name, MACHINE, SCIM}:
            sids = [one for one in ids if one.startswith("S-1-5-21-")]
            yield from ((other, sids) for other in sorted(others) if sids)

    def members(self, groups: Iterable[Node]) -> set[Node]:
        """The direct ones of any of these."""
        found: set[Node] = set()
        for name, ids in _by_directory(groups).items():
            listed = {member for member, _ in self.links_below(Node(name, one) for one in ids)}
            for home, asked in self._knowing(name, listed):
                self._fetch(home, asked)
                found.update(Node(home, one) for one in asked if (home, one) in self.accounts)
            found.update(self._keep(accounts.with_primary_groups(self._db, self._tenant, name, ids)))
        return found

    def load_aliases(self, nodes: Collection[Node]) -> None:
        """Finds who else has each alias of these. Of many, it is quicker to learn which few are shared."""
        if len(nodes) > MANY:
            for node in nodes:
                self.named.know((alias, [node]) for alias in self.aliases[node] if alias not in self.shared)
        self.named.load(alias for node in nodes for alias in self.aliases[node])

    @cached_property
    def shared(self) -> set[str]:
        return accounts.shared_aliases(self._db, self._tenant)

    def links_below(self, groups: Iterable[Node]) -> Iterator[tuple[str, Node]]:
        """The id of each member that these groups list, with its group."""
        for name, ids in _by_directory(groups).items():
            yield from ((one, Node(name, up)) for one, up in accounts.links_below(self._db, self._tenant, name, ids))

    def users(self, name: str) -> list[Node]:
        return self._keep(one for one in accounts.of_directory(self._db, self._tenant, name) if one.kind == "user")


def _by_directory(nodes: Iterable[Node]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name, one in nodes:
        found[name].append(one)
    return found
