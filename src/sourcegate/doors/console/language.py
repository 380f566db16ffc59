"""The console's two languages, and the choice between them."""

import re
import tomllib
from importlib.resources import files

LANGUAGES = ("en", "zh")
# Read as one document, so that a key which two files define is an error.
STRINGS: dict[str, list[str]] = tomllib.loads(
    "\n".join(file.read_text("utf-8") for file in (files(__package__) / "strings").iterdir())
)
_RANGE = re.compile(r"\s*(en|zh)(?:-[\w-]+)?\s*(?:;\s*q=([01](?:\.\d*)?))?\s*", re.IGNORECASE | re.ASCII)


def choose(chosen: str | None, accept_language: str) -> str:
    if chosen in LANGUAGES:
        return chosen
    ranges = filter(None, map(_RANGE.fullmatch, accept_language.split(",")))
    accepted = [(weight, found[1].lower()) for found in ranges if (weight := float(found[2] or 1))]
    return max(accepted, key=lambda pair: pair[0])[1] if accepted else LANGUAGES[0]


def translate(language: str, key: str, /, **values: object) -> str:
    return STRINGS[key][LANGUAGES.index(language)].format(**values)


def term(language: str, code: str) -> str:
    """A code from a reply, in words. The log's codes are an open set, so an unknown one is shown as it is."""
    return translate(language, f"term_{code}") if f"term_{code}" in STRINGS else code
