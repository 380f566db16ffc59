"""What a provisioner's key may do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sourcegate.acl.accounts import SCIM
from sourcegate.api.errors import Forbidden
from sourcegate.catalog import dates, directories, directory
from sourcegate.catalog.rows import Directory, StoredAccount
from sourcegate.gateway.scim import pushes, queries
from sourcegate.gateway.scim.errors import ScimError
from sourcegate.gateway.scim.schema import GROUP, Document, Kind, protocol
from sourcegate.gateway.scim.stored import Stored
from sourcegate.gateway.store import Store
from sourcegate.identity.caller import check_enabled
from sourcegate.identity.identity import Identity


class Provisioner:
    """In each method, `parameters` are those of the URL."""

    def __init__(self, store: Store, identity: Identity, action: str, base: str) -> None:
        """Refuses any other key. `action` is what the log calls this request, and `base` is the endpoint's URL."""
        self._store, self._identity, self._action, self._base = store, identity, action, base
        with store.journal.refusals(identity, action), store.catalog.read() as db:
            if identity.role not in ("provisioner", "administrator"):
                raise Forbidden(
                    f"This takes the provisioner role, not that of {identity.role}. "
                    "Make a key with `sourcegate key create --user NAME --role provisioner`."
                )
            if identity.paths:
                raise Forbidden("This key is limited to some folders, and users are in none. Use another key.")
            check_enabled(db, identity)

    def search(self, kinds: tuple[Kind, ...], parameters: Document) -> Document:
        with self._reading() as stored:
            return queries.search(stored, kinds, parameters)

    def get(self, kind: Kind, key: str, parameters: Document) -> Document:
        with self._reading() as stored:
            return queries.shown(stored, kind, [stored.one(kind, key)], queries.selection_of(parameters))[0]

    def create(self, kind: Kind, body: Document, parameters: Document) -> Document:
        account = self._land(lambda stored: pushes.put(stored, kind, None, body))
        return self._shown(kind, account, _selection(parameters))

    def replace(self, kind: Kind, key: str, body: Document, parameters: Document) -> Document:
        account = self._land(lambda stored: pushes.put(stored, kind, stored.one(kind, key), body))
        return self._shown(kind, account, _selection(parameters))

    def patch(self, kind: Kind, key: str, body: Document, parameters: Document) -> Document | None:
        """A group is shown only if attributes are chosen, or each new member would be answered with all the others."""
        account = self._land(lambda stored: pushes.patch(stored, kind, stored.one(kind, key), body))
        selection = _selection(parameters)
        return None if kind is GROUP and not selection else self._shown(kind, account, selection)

    def delete(self, kind: Kind, key: str) -> None:
        self._land(lambda stored: pushes.delete(stored, stored.one(kind, key)))

    @contextmanager
    def _reading(self) -> Iterator[Stored]:
        with self._store.catalog.read() as db, protocol():
            yield Stored(db, self._identity.tenant, self._base)

    def _shown(self, kind: Kind, account: StoredAccount, selection: queries.Selection | None) -> Document:
        with self._reading() as stored:
            return queries.shown(stored, kind, [account], selection)[0]

    def _land(self, work_out: Callable[[Stored], pushes.Push]) -> StoredAccount:
        tenant = self._identity.tenant
        with self._store.catalog.write(tenant) as db:
            push = work_out(Stored(db, tenant, self._base))
            row = directories.find(db, tenant, SCIM) or Directory(SCIM, SCIM)
            directories.save(db, tenant, row._replace(confirmed=dates.now()))
            detail = push.difference.store(db, tenant)
            directory.access_changed(db, tenant)
            self._store.journal.record_change(db, self._identity, self._action, detail)
        if isinstance(flaw := push.flaw, ScimError):
            landed = "The removals were" if push.account.kind == "group" else "The deactivation was"
            raise ScimError(flaw.scim_type, f"{flaw} {landed} applied, and nothing else was.", flaw.status)
        if flaw:
            raise flaw
        return push.account


def _selection(parameters: Document) -> queries.Selection | None:
    """For a change that has landed, which a flaw in how to show it must not make look refused."""
    with suppress(ScimError), protocol():
        return queries.selection_of(parameters)
    return None
