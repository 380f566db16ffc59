"""The console's sessions. As with keys, only a hash of each token is stored."""

import secrets
from typing import NamedTuple

from sqlalchemy import Connection, bindparam

from sourcegate.catalog.encoding import sha256
from sourcegate.catalog.sql import first, selecting
from sourcegate.catalog.tables.sessions import sessions


class Session(NamedTuple):
    expires: int
    is_ticket: bool
    """It opens no page, and is exchanged, once, for a session that does."""
    credentials: str
    notice: str | None
    """What the last action did, until a page has said so."""


_OWN = sessions.c.sha256 == bindparam("hashed")
_LIVE = selecting(Session, sessions).where(_OWN, sessions.c.expires > bindparam("now"))


def create(db: Connection, session: Session, now: int) -> str:
    """Returns its token."""
    token = secrets.token_urlsafe(32)
    db.execute(sessions.delete().where(sessions.c.expires <= now))
    db.execute(sessions.insert(), {"sha256": sha256(token), **session._asdict()})
    return token


def find(db: Connection, token: str, now: int) -> Session | None:
    return first(db, Session, _LIVE, hashed=sha256(token), now=now)


def update(db: Connection, token: str, **columns: object) -> None:
    db.execute(sessions.update().where(_OWN).values(**columns), {"hashed": sha256(token)})


def remove(db: Connection, token: str) -> None:
    db.execute(sessions.delete().where(_OWN), {"hashed": sha256(token)})
