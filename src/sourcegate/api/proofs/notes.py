"""Checkpoints as signed notes: c2sp.org/tlog-checkpoint and c2sp.org/signed-note, with Ed25519."""

from abc import ABC, abstractmethod
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple, Self

from ..errors import Invalid, tampered

_ED25519 = b"\x01"
KEY_ID_SIZE = 4


class Checkpoint(NamedTuple):
    origin: str
    size: int
    root: bytes

    def text(self) -> str:
        return f"{self.origin}\n{self.size}\n{b64encode(self.root).decode()}\n"


@dataclass(frozen=True)
class Verifier(ABC):
    """A log's name and public key."""

    name: str
    key: bytes

    @classmethod
    def parse(cls, written: str) -> Self:
        with suppress(ValueError):
            name, _, key = written.strip().split("+", 2)
            verifier = cls(name, b64decode(key, validate=True)[1:])
            if str(verifier) == written.strip() and len(verifier.key) == 32:
                return verifier
        raise Invalid("That is not a public key. Pass the `public_key` that `sourcegate audit checkpoint` prints.")

    def __str__(self) -> str:
        return f"{self.name}+{self.key_id().hex()}+{b64encode(_ED25519 + self.key).decode()}"

    def key_id(self) -> bytes:
        return sha256(f"{self.name}\n".encode() + _ED25519 + self.key).digest()[:KEY_ID_SIZE]

    def note(self, text: str, signature: bytes) -> str:
        return f"{text}\n— {self.name} {b64encode(self.key_id() + signature).decode()}\n"

    @abstractmethod
    def signs(self, text: str, signature: bytes) -> bool:
        """By Ed25519. The gateway has a library for that, and the client has none."""

    def open(self, note: str) -> Checkpoint:
        """The checkpoint in a note that this key has signed. A witness's signature is passed over."""
        body, _, signatures = note.strip().rpartition("\n\n")
        with suppress(ValueError):
            origin, size, root, *_ = body.split("\n")
            for line in signatures.split("\n"):
                _, name, signed = line.split(" ")
                key_id, signature = b64decode(signed)[:KEY_ID_SIZE], b64decode(signed)[KEY_ID_SIZE:]
                if (origin, name, key_id) == (self.name, self.name, self.key_id()) and self.signs(
                    f"{body}\n", signature
                ):
                    return Checkpoint(origin, int(size), b64decode(root))
        raise tampered(f"the checkpoint is not one that {self.name} signed with this key")
