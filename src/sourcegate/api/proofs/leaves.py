"""What the tree commits to."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from pydantic_core import to_json

PARTS = ("query", "reply", "detail")
"""They lie outside the leaf, which holds their salted hashes, so each can be erased or disclosed on its own."""
LEAF = (
    "tenant",
    "seq",
    "receipt",
    "at",
    "action",
    "outcome",
    "user",
    "agent",
    "door",
    *(f"{part}_hash" for part in PARTS),
)
_SORTED = sorted(LEAF)


def leaf(entry: Mapping[Any, Any]) -> bytes:
    """Canonical JSON (RFC 8785)."""
    return to_json({name: entry[name] for name in _SORTED})


def salted(salt: bytes, text: str) -> str:
    return sha256(salt + text.encode()).hexdigest()
