"""Finding documents by the words of their titles and ids."""

from collections import Counter
from collections.abc import Collection
from heapq import nsmallest

from rapidfuzz import fuzz, process

from sourcegate.catalog.database import Connection
from sourcegate.catalog.shelf import Shelved
from sourcegate.identity.scope import Scope
from sourcegate.retrieval import names
from sourcegate.retrieval.terms import Keywords, has_word
from sourcegate.text.scripts import folded
from sourcegate.text.stems import beginning

MISTYPED = 80
"""The percentage of their letters that a word and a slip for it share."""
ENOUGH, MOST_PARTIAL = 0.5, 10
"""A name must hold over this share of the words. If none does, so many of the closest are given."""
MOST_WORDS = 32
SHORTEST = 100
"""A name that is just the query is among so many of the shortest that hold all of it."""


def matching(db: Connection, scope: Scope, query: str, within: Collection[str] | None = None) -> list[str]:
    """The ids of readable documents, the best first. Any of a document's readable titles finds it."""
    key = names.key(query)
    words = Keywords(names.without_asking(query) if key else query).words
    words = [word for word in words if len(word) > 1 or not word.isascii() or word.isdigit()][:MOST_WORDS]
    rows = list(filter(scope.admitting(within), scope.shelf.rows(db)))
    held, in_title = Counter[int](), Counter[int]()
    for word in words:
        found: set[int] = set()
        for spelling in (word, *_slips(word, scope.shelf.stems)):
            holding = [at for at, row in enumerate(rows) if spelling in row.name]
            found.update(at for at in holding if not spelling.isascii() or has_word(rows[at].name, spelling))
        held.update(found)
        in_title.update(at for at in found if word in _title(rows[at]))
    whole, size = folded(query), len(words) or 1
    shares = {**held, **{at: size for at, row in enumerate(rows) if whole in row.name}}
    enough = [at for at, share in shares.items() if share > ENOUGH * size]
    named = _named(key, [rows[at] for at in enough if shares[at] == size])

    def rank(at: int) -> tuple[int, bool, int, int, str]:
        row = rows[at]
        return -shares[at], row.document not in named, -in_title[at], row.name.index("\n"), row.document

    best = sorted(enough, key=rank) or nsmallest(MOST_PARTIAL, shares, key=rank)
    return list(dict.fromkeys(rows[at].document for at in best))


def _title(row: Shelved) -> str:
    return row.name.partition("\n")[0]


def _slips(word: str, stems: list[str]) -> list[str]:
    if len(word) <= 4 or not word.isascii():
        return []
    close = process.extract(word, stems, scorer=fuzz.ratio, score_cutoff=MISTYPED, limit=None)
    return [beginning(stem) for stem, _, _ in close if not stem.startswith(word)]


def _named(key: str, rows: list[Shelved]) -> set[str]:
    by_title = nsmallest(SHORTEST, rows, key=lambda row: (row.name.index("\n"), row.document))
    by_file = nsmallest(SHORTEST, rows, key=lambda row: (len(row.document.rpartition("/")[2]), row.document))
    own = ((row, names.names(row.document, row.source, row.document, _title(row))) for row in (*by_title, *by_file))
    return {row.document for row, its in own if key in its.keys}
