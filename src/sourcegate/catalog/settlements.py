"""What administrators have said of pairs of passages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from sqlalchemy import Connection, bindparam, select

from sourcegate.catalog import documents
from sourcegate.catalog.chunks import in_force_with_keys
from sourcegate.catalog.rows import Chunk, Settlement
from sourcegate.catalog.sql import all_rows, among, listed, selecting
from sourcegate.catalog.tables.review import settlements

_OF_KEYS = selecting(Settlement, settlements).where(
    settlements.c.tenant == bindparam("tenant"), among(settlements.c.first_key, "keys")
)


def between(db: Connection, tenant: str, chunks: Sequence[Chunk]) -> Iterator[tuple[Chunk, Chunk, Settlement]]:
    """Those that hold between two of these chunks, each with its first side and its second."""
    by_key = defaultdict(list)
    for chunk in chunks:
        by_key[chunk.vector].append(chunk)
    found = [
        one
        for one in all_rows(db, Settlement, _OF_KEYS, tenant=tenant, keys=listed(by_key))
        if one.second_key in by_key
    ]
    named = {chunk.document for one in found for key in one[:2] for chunk in by_key[key]}
    former = documents.former(db, tenant, named) if found else {}

    def sides(key: str, document: str) -> list[Chunk]:
        return [chunk for chunk in by_key[key] if document in (chunk.document, *former.get(chunk.document, ()))]

    for one in sorted(found):
        pairs = product(sides(one.first_key, one.first_document), sides(one.second_key, one.second_document))
        yield from ((first, second, one) for first, second in pairs)


def sides_in_force(db: Connection, tenant: str, now: int) -> list[Chunk]:
    """All the chunks that any may hold between."""
    pairs = db.execute(select(settlements.c.first_key, settlements.c.second_key).filter_by(tenant=tenant))
    return in_force_with_keys(db, tenant, now, {key for pair in pairs for key in pair})


def remove(db: Connection, tenant: str, first: Chunk, second: Chunk) -> list[tuple[Chunk, Chunk, Settlement]]:
    found = list(between(db, tenant, [first, second]))
    for *_, one in found:
        db.execute(settlements.delete().filter_by(tenant=tenant, **one._asdict()))
    return found


def add(db: Connection, tenant: str, first: Chunk, second: Chunk, first_wins: bool) -> None:
    row = Settlement(first.vector, second.vector, first.document, second.document, first_wins)
    db.execute(settlements.insert(), {"tenant": tenant, **row._asdict()})
