"""The passages that IDF is counted over: all that the caller may read or, where those are many, a fixed sample.

Qdrant visits every point of that corpus in every search, which at a million points is 40 ms. Each level of sampling
keeps a quarter of the one before. A passage's own citation decides which levels hold it, and the number of readable
passages decides which level is used, so hidden text has no part in either.
"""

from collections.abc import Callable, Collection, Iterable
from zlib import crc32

LEVELS = 8
SMALLEST = 2500
"""The coarsest level is used that holds about this many passages."""
CENSUS = 3
"""The level that is counted to estimate the size of the others."""


def depth_of(citation: str) -> int:
    """How many levels hold the passage."""
    drawn = crc32(citation.encode())
    return sum(drawn % 4**level == 0 for level in range(LEVELS))


def marks(keys: Collection[int], levels: Iterable[int]) -> list[int]:
    """One number for a key at a level, so that one look-up finds a caller's sample."""
    return [key * LEVELS + level for level in levels for key in keys]


def level_for(count: Callable[[int], int]) -> int:
    """`count` gives the number of readable passages at a level."""
    readable = count(CENSUS) * 4**CENSUS
    return sum(readable >= SMALLEST * 4**level for level in range(1, LEVELS))
