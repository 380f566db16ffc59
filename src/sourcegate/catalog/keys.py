"""API keys. Only a hash is stored: a key has 256 random bits, so a slow hash would add nothing."""

import secrets

from sqlalchemy import Connection, bindparam, select

from sourcegate.catalog.encoding import sha256
from sourcegate.catalog.rows import Key
from sourcegate.catalog.sql import first, rows, selecting
from sourcegate.catalog.tables.content import stores
from sourcegate.catalog.tables.people import keys

PREFIX = "sg_"
_KEYS = selecting(Key, keys)
_BY_HASH = _KEYS.where(keys.c.sha256 == bindparam("sha256"))


def create(db: Connection, **columns: object) -> tuple[str, Key]:
    key_id = secrets.token_hex(6)
    secret = f"{PREFIX}{key_id}_{secrets.token_urlsafe(32)}"
    row = {"id": key_id, "sha256": sha256(secret), "revoked": None, **columns}
    return secret, Key._make(db.execute(keys.insert().returning(*_KEYS.selected_columns), row).one())


def find(db: Connection, secret: str) -> Key | None:
    return first(db, Key, _BY_HASH, sha256=sha256(secret))


def with_id(db: Connection, tenant: str, key_id: str) -> Key | None:
    return first(db, Key, _KEYS.filter_by(tenant=tenant, id=key_id))


def latest_of_agent(db: Connection, tenant: str, agent: str) -> Key | None:
    """Its newest key that isn't revoked, if it has one."""
    own = _KEYS.filter_by(tenant=tenant, agent=agent)
    return first(db, Key, own.order_by(keys.c.revoked.is_not(None), keys.c.created.desc()).limit(1))


def of_tenant(db: Connection, tenant: str) -> list[Key]:
    return list(rows(db, Key, _KEYS.filter_by(tenant=tenant).order_by(keys.c.created)))


def users(db: Connection, tenant: str) -> list[str]:
    """Those who have one that isn't revoked."""
    query = select(keys.c.user).where(keys.c.tenant == tenant, keys.c.user.is_not(None), keys.c.revoked.is_(None))
    return list(db.scalars(query).all())


def revoke(db: Connection, tenant: str, key_id: str, now: int) -> Key | None:
    """The key as it was before."""
    if key := with_id(db, tenant, key_id):
        db.execute(keys.update().filter_by(id=key.id).values(revoked=key.revoked or now))
    return key


def id_of(key_or_id: str) -> str:
    return key_or_id.strip().removeprefix(PREFIX).partition("_")[0]


def awaits_confirmation(db: Connection, key: str | None) -> bool:
    """Whether the store was restored from a backup alone since this key was made. None stands for a token."""
    restored = db.scalar(select(stores.c.unconfirmed))
    return restored is not None and (db.scalar(select(keys.c.created).filter_by(id=key)) or 0) <= restored
