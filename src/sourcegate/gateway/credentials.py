"""From a bearer credential to an identity. Nothing is cached, so a revoked key fails on its next use."""

import threading
import time
from collections.abc import Callable, Hashable
from functools import lru_cache

from sourcegate.api.errors import Forbidden, TooMany, Unauthenticated
from sourcegate.api.principals import bare, fold
from sourcegate.catalog import dates, keys
from sourcegate.catalog.encoding import load
from sourcegate.catalog.rows import Key
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity
from sourcegate.identity.oidc import Provider

USER_HEADER = "Sourcegate-User"


class Allowance:
    """A token bucket."""

    def __init__(self, rate: float, burst: int) -> None:
        self._rate, self._burst = rate, burst
        self._left, self._at = float(burst), time.monotonic()
        self._lock = threading.Lock()

    def spend(self) -> None:
        with self._lock:
            now = time.monotonic()
            self._left, self._at = min(self._burst, self._left + (now - self._at) * self._rate), now
            if self._left < 1:
                raise TooMany(f"This credential is over its limit of {self._rate:g} requests a second. Slow down.")
            self._left -= 1


@lru_cache(50_000)
def _allowance_of(holder: Hashable, rate: float, burst: int) -> Allowance:
    return Allowance(rate, burst)


def _no_header(_: str) -> None:
    return None


def authenticate(
    store: Store,
    provider: Provider | None,
    door: str,
    bearer: str | None,
    header: Callable[[str], str | None] = _no_header,
    reads: bool = True,
) -> Identity:
    """`header` reads the one in which an agent names whom it acts for. It need name nobody unless it `reads`."""
    if not bearer:
        raise Unauthenticated("No key was sent. Send `Authorization: Bearer KEY`; `sourcegate key create` makes one.")
    if provider and not bearer.startswith(keys.PREFIX):
        identity = provider.identity(bearer, door)
        # An agent that was given a key keeps that key's limits when it comes with a token.
        with store.catalog.read() as db:
            key = keys.latest_of_agent(db, identity.tenant, identity.agent) if identity.agent else None
        return _admitted(store, identity, key, _named(key, header), reads)
    with store.catalog.read() as db:
        key = keys.find(db, bearer)
    return of_key(store, door, key, _named(key, header), reads)


def _user_header(key: Key | None) -> str:
    return (key and key.user_header) or USER_HEADER


def _named(key: Key | None, header: Callable[[str], str | None]) -> str | None:
    """Only the key's own header counts: a host may pass on any other that its users send."""
    return bare("user", named) if (named := header(_user_header(key))) else None


def of_key(store: Store, door: str, key: Key | None, named: str | None = None, reads: bool = True) -> Identity:
    if key is None:
        raise Unauthenticated("This key is not known. Check it, or make one with `sourcegate key create`.")
    identity = Identity(key.tenant, door, key.role, key.user or named, key.agent, key.id, view_as=key.view_as)
    return _admitted(store, identity, key, named, reads)


def spend(store: Store, identity: Identity) -> None:
    _allowance_of(identity.holder, store.settings.rate_per_second, store.settings.rate_burst).spend()


def _admitted(store: Store, identity: Identity, key: Key | None, named: str | None, reads: bool) -> Identity:
    spend(store, identity)  # Before refusals are logged, so that a revoked key can't flood the log.
    with store.journal.refusals(identity, "authenticate"):
        if key and key.revoked is not None:
            raise Unauthenticated("The key was revoked. Ask an administrator for a new one.")
        if key and key.expires is not None and key.expires <= dates.now():
            raise Unauthenticated("The key has expired. Ask an administrator for a new one.")
        if identity.user is None and reads:
            raise Forbidden(f"An agent's key reads for a user. Name that user in the {_user_header(key)} header.")
        if named not in (None, fold(identity.user or "")):
            raise Forbidden(f"This credential is one user's own. Leave out the {_user_header(key)} header.")
    return _limited(identity, key) if key else identity


def viewing_as(store: Store, viewer: Identity, user: str, query: str | None) -> Identity:
    with store.journal.refusals(viewer, "view_as", query):
        if not viewer.view_as:
            raise Forbidden(
                f"Viewing as {user} takes a grant of its own. Sign in with a key made by "
                "`sourcegate key create --user NAME --view-as`, or as one of SOURCEGATE_CONSOLE_VIEW_AS."
            )
    # The viewer's limits stay. The groups and names that their provider gave them are not the other user's.
    limits = viewer._replace(groups=(), groups_claim="whole", aliases=(), view_as=False)
    return limits._replace(role="reader", user=user, agent=f"{viewer.door}:{viewer.user}")


def doubts_about(store: Store, viewer: Identity, user: str) -> list[str]:
    """A note if nothing has ever named the user, for one who may view as others."""
    from sourcegate.gateway.admin.names import Names

    with store.catalog.read() as db:
        return Names(db, viewer.tenant).unseen([f"user:{user}"]) if viewer.view_as else []


def _limited(identity: Identity, key: Key) -> Identity:
    return identity._replace(acts_for=tuple(load(key.acts_for)), ceiling=key.ceiling, paths=tuple(load(key.paths)))
