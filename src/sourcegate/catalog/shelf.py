"""The names of a tenant's published versions, kept in memory: browsing and finding by title go through them all."""

import re
import threading
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from sourcegate.api.base import place_name
from sourcegate.catalog import store
from sourcegate.catalog.encoding import load
from sourcegate.catalog.tables.content import versions
from sourcegate.catalog.versions import OWN, PUBLISHED
from sourcegate.text.scripts import folded
from sourcegate.text.stems import stems

_WORD = re.compile(r"[a-z]{4,}")
_COLUMNS = ("id", "document", "source", "path", "self_named", "tags", "caption")
_CHANGED = select(PUBLISHED, *(versions.c[name] for name in _COLUMNS)).where(
    OWN, versions.c.changed > bindparam("since")
)


class Shelved(NamedTuple):
    document: str
    source: str
    path: str
    self_named: bool
    own: tuple[str, str]
    """The places that are its alone: its id, and its file."""
    folders: tuple[str, str, bool]
    """Equal for those whose other places are."""
    tags: frozenset[int]
    name: str
    """Its title and its id, folded, on a line each."""


class Shelf:
    """With no regard to who asks. `Scope.admitting` says which rows a caller may know of."""

    def __init__(self, tenant: str) -> None:
        self._tenant, self._revision, self._lock = tenant, -1, threading.Lock()
        self._by_id: dict[int, Shelved] = {}
        self._rows: list[Shelved] = []
        self.stems: list[str] = []
        """Of the longer English words that any name has held."""

    def rows(self, db: Connection) -> list[Shelved]:
        """One for each version, at least as new as the snapshot."""
        revision = store.state(db).revision
        with self._lock:
            if revision > self._revision:
                self._catch_up(db)
                self._revision = revision
            return self._rows

    def _catch_up(self, db: Connection) -> None:
        tags_of, words = lru_cache(None)(lambda stored: frozenset(load(stored))), set()
        shared = lru_cache(None)(lambda value: value)
        changed = db.execute(_CHANGED, {"tenant": self._tenant, "since": self._revision})
        for is_published, version, document, source, path, self_named, tags, title in changed:
            if is_published:
                name = f"{folded(title).replace(chr(10), ' ')}\n{folded(document)}"
                own, file = place_name(document), place_name(f"{source}/{path}")
                above = shared((own.rpartition("/")[0], file.rpartition("/")[0], self_named))
                at = document, shared(source), path, self_named, (own, own if own == file else file), above
                self._by_id[version] = Shelved(*at, tags_of(tags), name)
                words.update(_WORD.findall(name))
            else:
                self._by_id.pop(version, None)
        self._rows, self.stems = list(self._by_id.values()), list({*self.stems, *stems(words)})
