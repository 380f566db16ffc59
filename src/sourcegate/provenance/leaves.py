"""What the tree commits to."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import orjson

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


def leaf(entry: Mapping[Any, Any]) -> bytes:
    """Canonical JSON (RFC 8785)."""
    return orjson.dumps({name: entry[name] for name in LEAF}, option=orjson.OPT_SORT_KEYS)


def salted(salt: bytes, text: str) -> str:
    return sha256(salt + text.encode()).hexdigest()


def documents_of(reply: str | None, detail: str) -> set[str]:
    """Those that an entry served or changed."""
    if reply is None:
        return set(orjson.loads(detail).get("documents", ()))
    return {served["document"] for served in orjson.loads(reply)["served"]}
