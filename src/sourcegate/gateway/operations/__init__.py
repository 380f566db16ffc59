"""Every operation, once. The doors are made from this table, and all of them call `perform`."""

from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, cast

from pydantic import BaseModel

from sourcegate.api import admin, assembly
from sourcegate.api.errors import Forbidden, Invalid, TooLarge, sentence
from sourcegate.gateway.operations import auditing, content, owning, people, reading
from sourcegate.gateway.operations.operation import Operation as Operation
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity
from sourcegate.settings import Settings
from sourcegate.telemetry import observation

if TYPE_CHECKING:
    from sourcegate.gateway.reader import Reader

OPERATIONS = reading.OPERATIONS | owning.OPERATIONS | content.OPERATIONS | people.OPERATIONS | auditing.OPERATIONS
WITHIN_PATHS = (*content.WITHIN_PATHS, *people.WITHIN_PATHS)
"""All that an administrator's key may do if it is limited to folders. The rest would reach beyond them."""


def perform(store: Store, identity: Identity, name: str, request: BaseModel) -> Any:
    """Runs an operation here or in the process that owns the index: if it needs that index, or a command only reads."""
    operation = OPERATIONS[name]
    if seen := observation.current.get():
        seen.operation = seen.operation or name
    _check_size(request, store.settings)
    if store.settings.withhold_instructions:
        identity = identity._replace(withhold=True)

    def here() -> Any:
        return _run(store, identity, operation, request)

    def there() -> BaseModel | None:
        return store.index.ask_owner(
            identity._replace(address=store.address), operation.route, request, operation.reply
        )

    # A process that is already serving reads sooner than a command could load the catalog and the vocabulary.
    sooner = operation.role == "reader" and identity.door == "cli" and not store.index.ownership.is_held
    sooner &= not (name == "summarize" and store.settings.llm_url)  # The other process may have no model.
    if sooner and (reply := there()):
        return reply
    return store.index.in_turn(here, there) if operation.uses_index else here()


def refuse(store: Store, identity: Identity, name: str, body: object, error: Invalid) -> NoReturn:
    """For a request that is not valid. A put may have been meant to take access away, and that lands (law 12)."""
    if name in ("put_document", "put_documents") and identity.role == "administrator" and isinstance(body, dict):
        from sourcegate.gateway.admin import Admin

        service = cast(Admin, _service(store, identity, OPERATIONS[name]))
        records = body.get("documents") if name == "put_documents" else [body]
        if isinstance(records, list) and (closed := service.close_refused(body.get("source", "api"), records, error)):
            raise Invalid(
                f"{sentence(error)} Closed until sent again, as their readers were to change: {', '.join(closed[:20])}."
            )
    raise error


def check_role(identity: Identity, role: str) -> None:
    if identity.role not in (role, "owner"):
        raise Forbidden(f"This takes the {role} role, not that of {identity.role}. Use another key.")


def _check_size(request: BaseModel, settings: Settings) -> None:
    askings = request.searches if isinstance(request, assembly.Assemble) else [request]
    if any(len(getattr(asking, "query", None) or "") > settings.max_query_characters for asking in askings):
        raise TooLarge(f"The query is over the limit of {settings.max_query_characters:,} characters. Shorten it.")
    if isinstance(request, admin.DeleteDocuments | admin.PutDocuments):
        batch = request.id if isinstance(request, admin.DeleteDocuments) else request.documents
        if len(batch) > settings.max_batch:
            raise TooLarge(f"The batch is over the limit of {settings.max_batch:,} documents. Send fewer at a time.")


def _run(store: Store, identity: Identity, operation: Operation, request: BaseModel) -> Any:
    with store.journal.refusals(identity, operation.name, getattr(request, "query", None)):
        check_role(identity, operation.role)
        if operation.role == "administrator" and identity.paths and operation.name not in WITHIN_PATHS:
            raise Forbidden("This key is limited to some folders, and that would reach beyond them. Use another key.")
        return getattr(_service(store, identity, operation), operation.name)(request)


def reader_of(store: Store, identity: Identity) -> "Reader":
    from sourcegate.gateway.reader import Reader

    url = identity.address or store.address
    llm = partial(store.llm, identity)
    return Reader(identity, store.catalog, store.journal, store.scopes, store.models, store.index, url, llm)


def _service(store: Store, identity: Identity, operation: Operation) -> object:
    """Each is handed the parts that it needs, and imported only when it is."""
    if not operation.route:
        from sourcegate.gateway.owner import Owner

        return Owner(store, identity)
    if operation.role in ("reader", "owner"):
        return reader_of(store, identity)
    from sourcegate.identity.caller import check_enabled

    with store.catalog.read() as db:
        check_enabled(db, identity)
    if operation.role == "auditor":
        from sourcegate.gateway.audit.auditor import Auditor

        readers = partial(reader_of, store)
        return Auditor(identity, store.catalog, store.journal, store.models, lambda: store.scopes, readers)
    from sourcegate.gateway.admin import Admin
    from sourcegate.gateway.upkeep import upkeep_of

    return Admin(
        identity, store.catalog, store.journal, upkeep_of(store, identity), store.settings, partial(store.llm, identity)
    )
