"""What a reader means by an id, a path or a folder. Whatever a reply has shown works, and only readable names count."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sourcegate.api.base import place_name
from sourcegate.api.errors import NotFound
from sourcegate.api.filters import Filter
from sourcegate.catalog import sources, versions
from sourcegate.catalog.database import Connection
from sourcegate.catalog.places import places_of
from sourcegate.catalog.rows import VersionBrief
from sourcegate.identity.scope import Scope
from sourcegate.prompt.inert import quoted
from sourcegate.retrieval import names
from sourcegate.search import editions, titles
from sourcegate.search.passages import names_of
from sourcegate.text.scripts import folded

MOST_LOOSE = 20
"""Names of one filter that are looked for in other spellings. That goes through every document."""
MOST_SUGGESTED = 5


def places(db: Connection, scope: Scope, typed: str) -> list[str]:
    """The readable documents or folders that it names: one, unless several sources or folders hold that path."""
    return _exact(db, scope, typed) or _loose(db, scope, [typed])[typed]


def _exact(db: Connection, scope: Scope, typed: str) -> list[str]:
    """An id or a folder of ids; else the id before a move; else a path, with or without its source."""
    tenant, name = scope.audience.tenant, place_name(typed)

    def holds(found: Iterable[VersionBrief]) -> bool:
        return any(map(scope.admits_part, found))

    if holds(versions.briefs_under(db, tenant, name)):
        return [name]
    if moved := list(editions.with_moved(db, scope, {typed, name})):
        return moved
    at = [(one.name, name) for one in sources.of_tenant(db, tenant)] + [name.partition("/")[::2]]
    return [f"{source}/{path}" for source, path in at if path and holds(versions.briefs_at(db, tenant, source, path))]


def _loose(db: Connection, scope: Scope, typed: list[str]) -> dict[str, list[str]]:
    """As a label spells it, in another case, or without the folders above it."""
    wanted = {one: _spelling(one.removeprefix("./")) for one in typed}
    found: dict[str, set[str]] = {one: set() for one in typed}
    seen: set[str] = set()
    for own in editions.of(db, scope, _holding(db, scope, wanted.values())).values() if typed else ():
        for name in {name for version in own for name in places_of(version).names} - seen:
            seen.add(name)
            spelt = _spelling(name)
            for one, ending in wanted.items():
                if spelt.endswith(ending):
                    found[one].add(name)
    return {one: sorted(own) for one, own in found.items()}


def _holding(db: Connection, scope: Scope, endings: Iterable[str]) -> set[str]:
    """The readable documents that could have a name with one of these endings, by its longest word."""
    words = [max(re.findall(r"[^\W_]+", ending.replace("&lt;", " ")), key=len, default="") for ending in endings]
    admits, holds = scope.admitting(), re.compile("|".join(words)).search
    rows = filter(admits, scope.shelf.rows(db))
    return {row.document for row in rows if holds(row.name) or (row.own[1] != row.own[0] and holds(folded(row.own[1])))}


def _spelling(name: str) -> str:
    plain = name if name.isascii() and name.replace("/", "").replace(".", "").isalnum() else quoted(name)[1:-1]
    return "/" + folded(plain).replace("\\", "/").strip("/")


class Resolved(NamedTuple):
    filter: Filter | None
    unknown: list[str]
    """The paths in it that name nothing."""


def resolved(db: Connection, scope: Scope, given: Filter | None) -> Resolved:
    if given is None or not given.path:
        return Resolved(given, [])
    found = {typed: _exact(db, scope, typed) for typed in given.path}
    found |= _loose(db, scope, [typed for typed, own in found.items() if not own][:MOST_LOOSE])
    paths = [name for typed, own in found.items() for name in own or [typed]]
    return Resolved(given.model_copy(update={"path": paths}), [typed for typed, own in found.items() if not own])


def document(db: Connection, scope: Scope, typed: str) -> list[VersionBrief]:
    """Its readable versions, oldest first. Its title will do, if it has that alone."""
    if exact := editions.of(db, scope, {typed, place_name(typed)}):
        return next(iter(exact.values()))
    named = places(db, scope, typed)
    found = editions.of(db, scope, {*named, *_held_in(db, scope, named)})
    if not named and (key := names.key(typed)):
        alike = editions.of(db, scope, titles.matching(db, scope, typed)[: 2 * titles.SHORTEST])
        found = {id_: own for id_, own in alike.items() if any(key in names_of(one).keys for one in own)}
    if len(found) == 1:
        return next(iter(found.values()))
    if found:
        ids = ", ".join(map(quoted, sorted(found)[:MOST_SUGGESTED]))
        raise NotFound(f"Several documents have that name. Give a whole id, such as {ids}.")
    if named:
        raise NotFound("That is a folder. `list` with it as `path` shows the ids of its documents.")
    raise NotFound("This user may read no document with that id. `list` shows the ids, and finds a title.")


def _held_in(db: Connection, scope: Scope, files: list[str]) -> Iterator[str]:
    """The documents of these files, whose ids may be other than their paths."""
    for source, _, path in (name.partition("/") for name in files):
        found = versions.briefs_at(db, scope.audience.tenant, source, path)
        yield from (one.document for one in found if one.path == path and scope.admits_part(one))
