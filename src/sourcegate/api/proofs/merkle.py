"""The Merkle tree of RFC 9162, section 2.1."""

from collections.abc import Callable, Sequence
from functools import reduce
from hashlib import sha256

HASH_SIZE = 32

Completed = Callable[[int], bytes]
"""For a leaf's index, what `Tree.append` returned for it."""


def leaf_hash(leaf: bytes) -> bytes:
    return sha256(b"\x00" + leaf).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Tree:
    """Only the roots of its complete subtrees, which are all that an append needs."""

    def __init__(self, size: int = 0, peaks: bytes = b"") -> None:
        self.size = size
        self._peaks = [peaks[at : at + HASH_SIZE] for at in range(0, len(peaks), HASH_SIZE)]

    @property
    def peaks(self) -> bytes:
        return b"".join(self._peaks)

    def append(self, hashed: bytes) -> bytes:
        """Returns the leaf's hash and those of the subtrees that it completes. Kept, they make proofs cheap."""
        completed = hashed
        # As in adding one to a binary number, each trailing 1 is a subtree that the new leaf completes.
        carry = self.size
        while carry & 1:
            hashed = node_hash(self._peaks.pop(), hashed)
            completed += hashed
            carry >>= 1
        self._peaks.append(hashed)
        self.size += 1
        return completed

    def root(self) -> bytes:
        return (
            reduce(lambda right, left: node_hash(left, right), self._peaks[::-1]) if self._peaks else sha256().digest()
        )


def _split(size: int) -> int:
    """The largest power of two below it."""
    return 1 << (size - 1).bit_length() - 1


def _subtree(completed: Completed, start: int, end: int) -> bytes:
    size = end - start
    if size & (size - 1):
        middle = start + _split(size)
        return node_hash(_subtree(completed, start, middle), _subtree(completed, middle, end))
    level = size.bit_length() - 1
    return completed(end - 1)[level * HASH_SIZE :][:HASH_SIZE]


def _siblings(index: int, size: int) -> list[tuple[int, int]]:
    """The ranges of leaves beside a leaf's way to the root, lowest first."""
    start, end, ranges = 0, size, []
    while end - start > 1:
        middle = start + _split(end - start)
        ranges.append((middle, end) if index < middle else (start, middle))
        start, end = (start, middle) if index < middle else (middle, end)
    return ranges[::-1]


def inclusion_path(completed: Completed, index: int, size: int) -> list[bytes]:
    return [_subtree(completed, *sibling) for sibling in _siblings(index, size)]


def root_from_path(hashed: bytes, index: int, size: int, path: Sequence[bytes]) -> bytes:
    """Raises ValueError if the path can't be that of this leaf in a tree of this size."""
    if not 0 <= index < size:
        raise ValueError("the leaf lies outside the tree")
    for (start, _), sibling in zip(_siblings(index, size), path, strict=True):
        hashed = node_hash(hashed, sibling) if start > index else node_hash(sibling, hashed)
    return hashed
