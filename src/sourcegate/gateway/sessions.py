"""Signing in to the console. A session names credentials, and each is checked again on every request."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sourcegate.api.errors import Forbidden, Unauthenticated
from sourcegate.catalog import dates, keys, sessions
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import dump, load
from sourcegate.gateway.credentials import authenticate, of_key, spend
from sourcegate.gateway.store import Store
from sourcegate.identity.caller import Obstacles, caller_of, check_enabled
from sourcegate.identity.identity import Identity
from sourcegate.identity.people import People

DOOR = "console"
Role = Literal["reader", "administrator", "auditor"]
ROLES: tuple[Role, ...] = ("reader", "administrator", "auditor")
MINUTE = 60_000
PROVIDER_MINUTES = 60
"""A session holds a copy of the groups that the provider stated, so it lasts no longer than a usual token does."""
TICKET_MINUTES = 5
_SESSIONS = ""
"""In place of a tenant, whose turn it would be: signing in must not wait for indexing."""


class Credential(NamedTuple):
    kind: Literal["key", "provider", "owner"]
    identity: Identity


@dataclass
class Session:
    """Nobody is signed in while it has no token."""

    store: Store
    token: str | None = None
    expires: int = 0
    credentials: list[Credential] = field(default_factory=list)
    roles: dict[str, Identity] = field(default_factory=dict)
    """Who acts in each role that the credentials give."""
    lapsed: list[str] = field(default_factory=list)
    """Why a credential was dropped during this request."""
    notice: str | None = None

    def resume(self, token: str) -> None:
        with self.store.catalog.read() as db:
            stored = sessions.find(db, token, dates.now())
        if stored is None or stored.is_ticket:
            return
        self.token, self.expires, self.notice = token, stored.expires, stored.notice
        for credential in _loaded(stored.credentials):
            try:
                self._hold(credential)
            except (Unauthenticated, Forbidden) as error:
                self.lapsed.append(str(error))
        if self.lapsed:
            with self.store.catalog.write(_SESSIONS) as db:
                self._save(db)

    def sign_in_with_key(self, secret: str) -> None:
        """A key has one role, so it joins the session's other keys."""
        identity = authenticate(self.store, None, DOOR, secret)
        if identity.role not in ROLES:
            raise Forbidden("This key is for provisioning, and opens no page. Use another key.")
        if any(held.tenant != identity.tenant for held in self.roles.values()):
            raise Forbidden("This key is for another tenant than the one that you signed in to. Sign out first.")
        replaced = [one for one in self.credentials if one.kind == "key" and one.identity.role == identity.role]
        self._sign_in(Credential("key", identity), [one for one in self.credentials if one not in replaced])

    def sign_in_with_provider(self, identity: Identity) -> None:
        self._sign_in(Credential("provider", identity), [])

    def sign_in_with_ticket(self, ticket: str) -> None:
        with self.store.catalog.write(_SESSIONS) as db:
            stored = sessions.find(db, ticket, dates.now())
            if stored is None or not stored.is_ticket:
                raise Unauthenticated("This link has been used, or has expired. Run `sourcegate console` again.")
            sessions.remove(db, ticket)
        self._sign_in(_loaded(stored.credentials)[0], [])

    def sign_out(self, key: str | None = None) -> None:
        """Of one key, by its id, or else of everything."""
        leaving = [one for one in self.credentials if key in (None, one.identity.key)]
        self.credentials = [one for one in self.credentials if one not in leaving]
        with self.store.catalog.write(_SESSIONS) as db:
            for one in leaving:
                self.store.journal.record_change(db, one.identity, "sign_out", {})
            self._save(db)

    def leave_notice(self, notice: str | None) -> None:
        with self.store.catalog.write(_SESSIONS) as db:
            sessions.update(db, self.token or "", notice=notice)

    def _sign_in(self, credential: Credential, kept: list[Credential]) -> None:
        """The token is always new, so that one which someone else planted gains nothing."""
        new, now = Session(self.store), dates.now()
        for one in (*kept, credential):
            new._hold(one)
        minutes = self.store.settings.session_minutes
        minutes = min(minutes, PROVIDER_MINUTES) if credential.kind == "provider" else minutes
        expires = self.expires if kept else now + minutes * MINUTE
        with self.store.catalog.write(_SESSIONS) as db:
            sessions.remove(db, self.token or "")
            token = sessions.create(db, sessions.Session(expires, False, _dumped(new.credentials), None), now)
            detail = {"with": credential.kind, "credential": credential.identity.limits()}
            self.store.journal.record_change(db, credential.identity, "sign_in", detail)
        self.token, self.expires, self.credentials, self.roles = token, expires, new.credentials, new.roles

    def _save(self, db: Connection) -> None:
        if self.credentials:
            sessions.update(db, self.token or "", credentials=_dumped(self.credentials))
        else:
            sessions.remove(db, self.token or "")
            self.token, self.roles = None, {}

    def _hold(self, credential: Credential) -> None:
        identity, settings = credential.identity, self.store.settings
        roles: list[Identity]
        if credential.kind == "key":
            with self.store.catalog.read() as db:
                key = keys.with_id(db, identity.tenant, identity.key or "")
            identity = of_key(self.store, DOOR, key)
        else:
            spend(self.store, identity)
        with self._checked(identity) as people:
            if credential.kind == "key":
                roles = [identity]
            elif credential.kind == "owner":
                roles = [identity._replace(role=role, view_as=True) for role in ROLES]
            else:
                own = caller_of(people, Obstacles(people), identity).principals
                identity = identity._replace(view_as=not own.isdisjoint(settings.console_view_as))
                granted = zip(ROLES[1:], (settings.console_administrators, settings.console_auditors), strict=True)
                roles = [identity, *(identity._replace(role=role) for role, to in granted if not own.isdisjoint(to))]
        self.credentials.append(credential)
        self.roles |= {one.role: one for one in roles}

    @contextmanager
    def _checked(self, identity: Identity) -> Iterator[People]:
        with self.store.journal.refusals(identity, "authenticate"), self.store.catalog.read() as db:
            check_enabled(db, identity, people := People(db, identity.tenant, dates.now()))
            yield people


def ticket_for(store: Store, owner: Identity) -> str:
    """For whoever can open the store's files. It signs one browser in, with every role."""
    credentials, now = _dumped([Credential("owner", owner._replace(door=DOOR, role="reader"))]), dates.now()
    with store.catalog.write(_SESSIONS) as db:
        return sessions.create(db, sessions.Session(now + TICKET_MINUTES * MINUTE, True, credentials, None), now)


def _dumped(credentials: list[Credential]) -> str:
    return dump([(one.kind, one.identity.stated()) for one in credentials])


def _loaded(stored: str) -> list[Credential]:
    return [Credential(kind, Identity.of(fields)) for kind, fields in load(stored)]
