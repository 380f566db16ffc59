"""Which of a document's chunks an administrator's rulings reach.

A passage is known by the key of its vector, which hashes its text and all that it stands under. No id is part of it, so
a ruling holds wherever the passage turns up: after a move, in a copy, or in a restored backup.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sourcegate.api.principals import fold
from sourcegate.catalog.encoding import sha256
from sourcegate.catalog.lifecycle.restrictions import telling
from sourcegate.catalog.rows import ChunkAccess, Version

RUN, SAME_READING = 8, 0.3
"""Two readings are of one passage if they share more than this much of their runs of so many letters."""


class Rulings(NamedTuple):
    """Each by key, with the store revision that made it."""

    withheld: dict[str, int]
    released: dict[str, int]
    """Passages that only repeat a withheld one, and are served all the same."""
    cleared: dict[str, int]
    """By `flag_key`."""


class _Named(NamedTuple):
    text: str
    sentences: set[str]
    revision: int


def flag_key(vector: str, caption: str) -> str:
    """A file's name can be the instruction, and is no part of the vector."""
    return f"{vector}:{sha256(caption)[:16]}"


def withheld(rulings: Rulings, chunks: Mapping[Version, Sequence[ChunkAccess]]) -> Iterator[tuple[int, int]]:
    """Of one document's chunks, with their text: the version's id and the position of each that is withheld."""
    keys = {version: {chunk.vector for chunk in own} for version, own in chunks.items()}
    named = {
        one.vector: _Named(one.text, _sentences(one.text), rulings.withheld[one.vector])
        for own in chunks.values()
        for one in own
        if one.vector in rulings.withheld
    }
    named = dict(_read_otherwise(rulings, named, chunks, keys)) | named
    beside = {key: set().union(*(own for own in keys.values() if key in own)) for key in named}
    for version, own in chunks.items() if named else ():
        # Where the passage itself stands, a sentence that it shares with another is that one's own too.
        elsewhere = named.keys() - keys[version]
        for at, chunk in enumerate(own):
            sentences, header = _sentences(chunk.text if elsewhere else ""), _sentences(chunk.header or "")
            if chunk.vector in named or any(
                one.revision > rulings.released.get(chunk.vector, 0)
                for key, one in named.items()
                if (chunk.header and (chunk.header in one.text or header & one.sentences))
                or (key in elsewhere and sentences & one.sentences and chunk.vector not in beside[key])
            ):
                yield version.id, at


def _read_otherwise(
    rulings: Rulings,
    named: Mapping[str, _Named],
    chunks: Mapping[Version, Sequence[ChunkAccess]],
    keys: Mapping[Version, set[str]],
) -> Iterator[tuple[str, _Named]]:
    """The same passages as another extractor read them from the same file, which may spell any sentence otherwise."""
    for key, one in named.items():
        holders = [version for version, own in keys.items() if key in own]
        files, known = {version.file_sha256 for version in holders}, set().union(*map(keys.__getitem__, holders))
        runs = _runs(one.text)
        for chunk in (chunk for version, own in chunks.items() if version.file_sha256 in files for chunk in own):
            if chunk.vector not in known and one.revision > rulings.released.get(chunk.vector, 0):
                own = _runs(chunk.text)
                if len(own & runs) > SAME_READING * min(len(own), len(runs)):
                    yield chunk.vector, _Named(chunk.text, _sentences(chunk.text), one.revision)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def _sentences(text: str) -> set[str]:
    """By their letters and digits, so that no change of emphasis or punctuation frees one."""
    return set(map(_letters, telling(text))) - {""}


def _runs(text: str) -> set[str]:
    letters = _letters(text)
    return {letters[at : at + RUN] for at in range(max(1, len(letters) - RUN + 1))}


def flagged(rulings: Rulings, version: Version, chunk: ChunkAccess) -> ChunkAccess:
    """With its flag raised or cleared, if it reads like an instruction."""
    if not (chunk.instruction_like or chunk.cleared):
        return chunk
    cleared = flag_key(chunk.vector, version.caption) in rulings.cleared
    return chunk._replace(instruction_like=not cleared, cleared=cleared)
