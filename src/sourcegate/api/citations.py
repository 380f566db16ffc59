"""How a citation is spelt: its first chunk's code, then its extent if it spans more, then an excerpt's offsets."""

import re
from string import ascii_lowercase
from typing import NamedTuple

PATTERN = (
    r"(?P<code>[a-z2-7]{12})(?:\.(?P<count>\d{1,4})(?P<check>[a-z]{4}))?(?:\.(?P<start>\d{1,7})-(?P<end>\d{1,7}))?"
)
MOST_CHUNKS = 9999


class Cited(NamedTuple):
    code: str
    chunks: int = 1
    check: str | None = None
    part: tuple[int, int] | None = None


def parse(typed: str) -> Cited:
    plain = typed.rpartition("/cite/")[2].strip("[]").lower().removeprefix("cite=")
    if not (found := re.fullmatch(PATTERN, plain)):
        return Cited(plain)
    part = (int(found["start"]), int(found["end"])) if found["start"] else None
    return Cited(found["code"], max(1, int(found["count"] or 1)), found["check"], part)


def check_of(sha256: str) -> str:
    """From the hash of a span's text. An edit may leave its first chunk as it was, and must not pass unnoticed."""
    return "".join(ascii_lowercase[int(sha256[at : at + 4], 16) % 26] for at in range(0, 16, 4))


def of_span(code: str, chunks: int, sha256: str) -> str:
    return code if chunks == 1 else f"{code}.{chunks}{check_of(sha256)}"


def of_excerpt(citation: str, start: int, end: int) -> str:
    return f"{citation}.{start}-{end}"


def stands_for(typed: str, served: str) -> bool:
    """A model may drop what follows a dot."""
    return served == typed or served.startswith(f"{typed}.")
