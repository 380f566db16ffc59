"""The administrator's glossary. An entry is a term and the phrases that mean the same, each in a row of its own."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from sqlalchemy import Connection, Select, String, bindparam, func, select

from sourcegate.catalog.sql import among, listed
from sourcegate.catalog.tables.content import glossary
from sourcegate.text.scripts import folded

_OWN = glossary.c.tenant == bindparam("tenant")
_ALL = select(glossary.c.term, glossary.c.written).where(_OWN).order_by(glossary.c.term, glossary.c.position)
_TEXT = bindparam("text", type_=String)
_OCCURS = func.replace(_TEXT, glossary.c.phrase, "") != _TEXT  # The two databases name no search function alike.
_WITHIN = _ALL.where(glossary.c.term.in_(select(glossary.c.term).where(_OWN, _OCCURS).correlate(None)))


def entries(db: Connection, tenant: str) -> list[list[str]]:
    """Each as it was written, its term first."""
    return _grouped(db, _ALL, tenant=tenant)


def within(db: Connection, tenant: str, text: str) -> list[list[str]]:
    """The entries of which some phrase occurs in the text, if only as a part of a word."""
    return _grouped(db, _WITHIN, tenant=tenant, text=folded(text).replace("\0", " "))


def _grouped(db: Connection, query: Select[str, str], **given: str) -> list[list[str]]:
    return [[row.written for row in own] for _, own in groupby(db.execute(query, given), key=lambda row: row.term)]


def save(db: Connection, tenant: str, meanings: Mapping[str, Sequence[str]]) -> None:
    """Replaces what these terms meant."""
    remove(db, tenant, meanings)
    rows = [
        {"tenant": tenant, "term": key, "position": position, "phrase": folded(written), "written": written}
        for key, term in {folded(term): term for term in meanings}.items()
        for position, written in enumerate((term, *meanings[term]))
    ]
    if rows:
        db.execute(glossary.insert(), rows)


def remove(db: Connection, tenant: str, terms: Iterable[str]) -> bool:
    chosen = glossary.delete().where(_OWN, among(glossary.c.term, "terms"))
    return db.execute(chosen, {"tenant": tenant, "terms": listed(map(folded, terms))}).rowcount > 0
