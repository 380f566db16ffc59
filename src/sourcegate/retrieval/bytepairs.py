"""A tokenizer that starts at once, for the models that it can stand in for."""

import hashlib
import heapq
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer


class BytePairs:
    """Byte-level BPE over memory-mapped tables, because parsing a large vocabulary would be most of a cold start.

    The tokenizer passed to `encode` only splits the text: it knows the special tokens, and calls every word `WORD`.
    """

    WORD = 2**31 - 1

    def __init__(self, folder: Path, byte_ids: list[int | None], limit: int, closing: int) -> None:
        self._byte_ids, self._limit, self._closing = byte_ids, limit, closing
        self._words, self._word_ids = (row.data for row in np.load(folder / "words.npy", mmap_mode="r"))
        self._pairs, self._ranks, self._merged = (row.data for row in np.load(folder / "pairs.npy", mmap_mode="r"))

    @staticmethod
    def word_key(word: bytes) -> int:
        return int.from_bytes(hashlib.blake2b(word, digest_size=8).digest())

    @staticmethod
    def pair_key(left: int, right: int) -> int:
        return left << 32 | right

    def encode(self, splitter: Tokenizer, text: str) -> list[int]:
        [pieces] = splitter.encode_batch([text])  # unlike `encode`, it releases the GIL
        kinds = pieces.ids
        end, room = len(kinds) - self._closing, self._limit - self._closing
        ids: list[int] = []
        for kind, (start, stop) in zip(kinds[:end], pieces.offsets, strict=False):
            ids += self._word(text[start:stop].encode()) if kind == self.WORD else [kind]
            if len(ids) >= room:
                break
        return [*ids[:room], *kinds[end:]]

    def _word(self, word: bytes) -> list[int]:
        if (row := _find(self._words, self.word_key(word))) is not None:
            return [self._word_ids[row]]
        # A linked list of tokens and a heap of possible merges, lowest rank and then leftmost first.
        gone = self.WORD
        ids = [gone, *(token for byte in word if (token := self._byte_ids[byte]) is not None), gone]
        before, after = list(range(-1, len(ids) - 1)), list(range(1, len(ids) + 1))
        merges: list[tuple[int, int, int, int, int]] = []

        def offer(at: int) -> None:
            left, right = ids[at], ids[after[at]]
            if (row := _find(self._pairs, self.pair_key(left, right))) is not None:
                heapq.heappush(merges, (self._ranks[row], at, left, right, self._merged[row]))

        for at in range(1, len(ids) - 2):
            offer(at)
        while merges:
            _, at, left, right, merged = heapq.heappop(merges)
            if ids[at] == left and ids[after[at]] == right:
                ids[at], ids[after[at]] = merged, gone
                after[at] = after[after[at]]
                before[after[at]] = at
                offer(before[at])
                offer(at)
        return [token for token in ids if token != gone]


def _find(keys: Sequence[int], key: int) -> int | None:
    row = bisect_left(keys, key)
    return row if row < len(keys) and keys[row] == key else None
