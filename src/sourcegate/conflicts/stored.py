"""A chunk's statements as bytes: a line that says enough to pass over most chunks, and then the statements, as JSON."""

from typing import NamedTuple
from zlib import crc32

import orjson

from sourcegate.conflicts.amounts.quantity import Quantity
from sourcegate.conflicts.statement import Amount, Statement, statements

FORMAT = 2
"""Raise it whenever `analyse` would give other bytes, with a migration that marks the store as `unanalysed`."""
_PREFIX = b"[%d," % FORMAT


class Summary(NamedTuple):
    units: list[str]
    wordings: list[int]
    """For each statement, a hash of its words in any order."""
    claims: list[int]
    """For each, a hash of what it claims. Statements with the same wording and claim agree."""


def analyse(text: str, header: str | None = None) -> bytes:
    """`header` is the table header or the list's lead-in that the chunk is parted from."""
    found = [one for one in statements(text, header) if one.amounts or one.forces]
    summary = Summary(
        sorted({amount.quantity.unit for one in found for amount in one.amounts}),
        [_hash(sorted(set(one.words))) for one in found],
        [_hash([one.words, one.forces, [amount.quantity[2:] for amount in one.amounts]]) for one in found],
    )
    return b"\n".join(orjson.dumps(part, default=tuple) for part in ([FORMAT, *summary], found))


def is_current(stored: bytes) -> bool:
    return stored.startswith(_PREFIX)


def summary(stored: bytes) -> Summary:
    return Summary._make(orjson.loads(stored[: stored.index(b"\n")])[1:])


def restored(stored: bytes) -> list[Statement]:
    return [
        Statement._make((*row[:-2], [Amount(Quantity._make(quantity), *rest) for quantity, *rest in row[-2]], row[-1]))
        for row in orjson.loads(stored[stored.index(b"\n") :])
    ]


def _hash(value: object) -> int:
    return crc32(orjson.dumps(value))
