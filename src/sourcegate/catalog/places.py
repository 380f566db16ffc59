"""Places: the names by which a block, a credential's path or a filter can mean a version."""

from functools import lru_cache

from sourcegate.acl.rules import Places, ancestors
from sourcegate.api.base import place_name
from sourcegate.catalog.rows import Chunk, ChunkBrief, Tagged, Version, VersionBrief

_NOWHERE = Places()


@lru_cache(maxsize=4096)
def places(document: str, source: str, path: str, self_named: bool = False) -> Places:
    """Its id, its file, and their folders."""
    by_id, by_file = (frozenset(ancestors(place_name(name))) for name in (document, f"{source}/{path}"))
    return Places(by_id | by_file, by_id - by_file if self_named else frozenset())


def places_of(version: Version | VersionBrief | Chunk | ChunkBrief) -> Places:
    return places(version.document, version.source, version.path, version.self_named)


def places_among(version: Tagged, named: frozenset[str]) -> Places:
    """Only those of its places that are `named`, so that versions which fare alike compare equal."""
    if not named:
        return _NOWHERE
    own = places(version.document, version.source, version.path, version.self_named)
    return Places(own.names & named, own.self_given & named)
