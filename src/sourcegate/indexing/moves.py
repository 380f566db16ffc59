"""A block follows a document that moves.

A move shows as one version withdrawn and a new document that holds most of its text, perhaps a run or a source apart.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, select

from sourcegate.catalog import directory
from sourcegate.catalog.database import Record
from sourcegate.catalog.documents import places_of
from sourcegate.catalog.tables import blocks, chunks, versions
from sourcegate.retrieval.terms import terms

SHARED = 0.5
"""The share of a withdrawn version's word triples that a new document must hold to count as the same."""


def carry_blocks(db: Connection, tenant: str, arrived: Sequence[Record]) -> None:
    blocked = defaultdict(set)
    for principal, place in directory.all_blocks(db, tenant) if arrived else ():
        blocked[place].add(principal)
    if not blocked:
        return
    kept_from: dict[int, tuple[set[str], int]] = {}
    holders = defaultdict(list)
    gone = select(versions.c.id, versions.c.document, versions.c.source, versions.c.path)
    for old in db.execute(gone.filter_by(tenant=tenant, removed="withdrawn", head=True)).all():
        if principals := {principal for place in places_of(old) for principal in blocked.get(place, ())}:
            triples = _triples(db, old.id)
            kept_from[old.id] = principals, len(triples)
            for triple in triples:
                holders[triple].append(old.id)
    for new in arrived if holders else ():
        already = {principal for place in places_of(new) for principal in blocked.get(place, ())}
        shared = Counter(old for triple in _triples(db, new.id) for old in holders.get(triple, ()))
        for old, count in shared.items():
            principals, total = kept_from[old]
            for principal in principals - already if count >= SHARED * total else ():
                directory.add(db, blocks, tenant=tenant, principal=principal, place=new.document)
                directory.access_changed(db, tenant)


def _triples(db: Connection, version: int) -> set[int]:
    found = set()
    for text in db.scalars(select(chunks.c.text).where(chunks.c.version == version)):
        words = terms(text)
        found |= set(map(hash, zip(words, words[1:], words[2:], strict=False))) or {hash(text)}
    return found
