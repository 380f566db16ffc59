"""From a bearer credential to an identity. Nothing is cached, so a revoked key fails on its next use."""

from sourcegate.acl.principals import bare
from sourcegate.catalog import dates, keys
from sourcegate.catalog.database import Record
from sourcegate.catalog.encoding import load
from sourcegate.errors import Forbidden, Unauthenticated
from sourcegate.gateway.identity import Identity
from sourcegate.gateway.store import Store

USER_HEADER = "Sourcegate-User"


def authenticate(store: Store, door: str, bearer: str | None, named_user: str | None) -> Identity:
    """`named_user` is the header in which an agent names whom it acts for."""
    if not bearer:
        raise Unauthenticated("No key was sent. Send `Authorization: Bearer KEY`; `sourcegate key create` makes one.")
    with store.catalog.read() as db:
        key = keys.find(db, bearer)
    if key is None:
        raise Unauthenticated("This key is not known. Check it, or make one with `sourcegate key create`.")
    named = bare("user", named_user) if named_user else None
    identity = _limited(Identity(key.tenant, door, key.role, key.user or named, key.agent, key.id), key)
    with store.logging_refusals(identity, "authenticate"):
        if key.revoked is not None:
            raise Unauthenticated("This key was revoked. Ask an administrator for a new one.")
        if key.expires is not None and key.expires <= dates.now():
            raise Unauthenticated("This key has expired. Ask an administrator for a new one.")
        if identity.user is None:
            raise Forbidden(f"An agent's key reads for a user. Name that user in the {USER_HEADER} header.")
        if named not in (None, identity.user):
            raise Forbidden(f"This credential is one user's own. Leave out the {USER_HEADER} header.")
    return identity


def _limited(identity: Identity, key: Record) -> Identity:
    return identity._replace(acts_for=tuple(load(key.acts_for)), ceiling=key.ceiling, paths=tuple(load(key.paths)))
