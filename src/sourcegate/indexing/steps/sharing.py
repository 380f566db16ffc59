"""A run holds one or two versions of every entry, and they say mostly the same. Equal values are kept once."""

from collections.abc import Iterable
from sys import intern
from typing import Any

from sourcegate.catalog.rows import Version


def compact(version: Version, like: Version | None = None) -> Version:
    """An equal version, made of the other's values wherever those are the same."""
    own: Iterable[Any] = version
    values: list[Any] = [same if same == one else one for same, one in zip(like or version, own, strict=True)]
    for at in _REPEATED:
        values[at] = intern(values[at])
    return Version._make(values)


_REPEATED = [Version._fields.index(name) for name in ("attributes", "rules", "path_rules", "run", "tags")]
"""Many versions have these alike without being neighbours, and a source's own permissions make long ones."""
