"""What a document is called: its title, its file's name and folders, and the keywords that its author gave it."""

import posixpath
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from sourcegate.retrieval.terms import Sparse, hashed, terms
from sourcegate.text.scripts import folded

WEIGHT = 0.7
"""In the question and in the point, so a word in a name counts for half of one in the text."""
KEYWORD_FIELDS = ("keywords", "tags", "aliases")
MOST_KEYWORDS = 2000
"""In characters."""

_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,7}\b(?![./])", re.IGNORECASE)
_BRACKETED = re.compile(r"[(（][^()（）]*[)）]")
_ASKING = re.compile(
    r"\b(?:open|show|find|read|get|give|pull up|bring up|please|full|whole|text|called|named|titled"
    r"|pages?|docs?|documents?|files?|pdf)\b"
    r"|请|帮我|给我|打开|查看|看一下|看看|找一下|一下|的?[全原]文|[这那][个份篇]|文[档件]|页面|中华人民共和国",
    re.IGNORECASE,
)
"""Words with which people ask for a document. They are passed over in its name too."""


class Names(NamedTuple):
    words: str
    """For matching one at a time."""
    keys: frozenset[str]
    """Whole names, as `key` gives them, and the file's as it is spelt."""


@lru_cache(maxsize=16384)
def names(document: str, source: str, path: str, title: str) -> Names:
    """The source's name is left out: all of its documents would share it."""
    paths = dict.fromkeys((path, document.removeprefix(f"{source}/")))
    files = [posixpath.basename(one) for one in paths]
    whole = {title, *files, *(_BRACKETED.sub("", one) for one in (title, *files))}
    return Names(" ".join(map(_spaced, paths)), frozenset(filter(None, (*map(key, whole), *map(folded, files)))))


def keywords(metadata: Mapping[str, object]) -> str:
    given = (metadata.get(field) for field in KEYWORD_FIELDS)
    items = (item for one in given for item in (one if isinstance(one, list) else [one]))
    # A docs site's `aliases` are its former addresses.
    return " ".join(item for item in items if isinstance(item, str) and not item.startswith("/"))[:MOST_KEYWORDS]


def key(name: str) -> str:
    """Equal for the ways in which people type one name. A path stands for its last part."""
    last = " ".join(posixpath.basename(word) if _EXTENSION.search(word) else word for word in name.split())
    return " ".join(sorted(set(terms(without_asking(last), compounds=False))))


def asked_for(query: str) -> list[str]:
    """The keys of the document that it would be the name of, the surest first."""
    files = [folded(posixpath.basename(word.strip("\"'“”`?"))) for word in query.split() if _EXTENSION.search(word)]
    return [*files[:1], key(query)] if files and key(files[0]) == key(query) else [key(query)]


def is_request(query: str) -> bool:
    """It asks for a document, and doesn't just happen to be the name of one."""
    return bool(_EXTENSION.search(query) or _ASKING.search(query) or "《" in query)


def without_asking(name: str) -> str:
    return _ASKING.sub(" ", _spaced(name))


def _spaced(name: str) -> str:
    return re.sub(r"[-_/]", " ", _EXTENSION.sub("", name))


@lru_cache(maxsize=256)
def name_weights(words: str, keys: frozenset[str], title: str = "") -> Sparse:
    """Terms of their own, so that a folder called `travel` doesn't make that word common in the text.

    The title is matched with the text, so its words don't count again here.
    """
    own = set(terms(words, compounds=False)).difference(terms(title))
    return dict.fromkeys((hashed(f"name:{term}") for term in own), WEIGHT) | {hashed(f"key:{one}"): 1.0 for one in keys}
