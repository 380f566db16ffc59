"""Which of a document's chunks an administrator's rulings reach.

A passage is known by the key of its vector, which hashes its text and all that it stands under. No id is part of it, so
a ruling holds wherever the passage turns up: after a move, in a copy, or in a restored backup.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sourcegate.catalog.encoding import sha256
from sourcegate.catalog.lifecycle.restrictions import telling
from sourcegate.catalog.rows import ChunkAccess, Version


class Rulings(NamedTuple):
    """Each by key, with the store revision that made it."""

    withheld: dict[str, int]
    released: dict[str, int]
    """Passages that only repeat a withheld one, and are served all the same."""
    cleared: dict[str, int]
    """By `flag_key`."""


def flag_key(vector: str, caption: str) -> str:
    """A file's name can be the instruction, and is no part of the vector."""
    return f"{vector}:{sha256(caption)[:16]}"


def withheld(rulings: Rulings, chunks: Mapping[int, Sequence[ChunkAccess]]) -> Iterator[tuple[int, int]]:
    """Of one document's chunks, with their text and by version: the version and position of each that is withheld."""
    keys = {version: {chunk.vector for chunk in own} for version, own in chunks.items()}
    named = {one.vector: one for own in chunks.values() for one in own if one.vector in rulings.withheld}
    said = {key: telling(one.text) for key, one in named.items()}
    for version, own in chunks.items() if named else ():
        # Where the passage itself stands, a sentence that it shares with another is that one's own too.
        elsewhere = named.keys() - keys[version]
        for at, chunk in enumerate(own):
            sentences = telling(chunk.text) if elsewhere else set()
            header = telling(chunk.header) if chunk.header else set()
            if chunk.vector in named or any(
                rulings.withheld[key] > rulings.released.get(chunk.vector, 0)
                for key in named
                if header & said[key]
                or (chunk.header and chunk.header in named[key].text)
                or (key in elsewhere and sentences & said[key] and not _stood_beside(chunk, key, keys))
            ):
                yield version, at


def _stood_beside(chunk: ChunkAccess, key: str, keys: Mapping[int, set[str]]) -> bool:
    return any(key in own and chunk.vector in own for own in keys.values())


def flagged(rulings: Rulings, version: Version, chunk: ChunkAccess) -> ChunkAccess:
    """With its flag raised or cleared, if it reads like an instruction."""
    if not (chunk.instruction_like or chunk.cleared):
        return chunk
    cleared = flag_key(chunk.vector, version.caption) in rulings.cleared
    return chunk._replace(instruction_like=not cleared, cleared=cleared)
