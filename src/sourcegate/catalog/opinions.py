"""What language models have said of pairs of passages. Only the list of conflicts reads it: no search does."""

from sqlalchemy import Connection, select

from sourcegate.catalog.sql import insert_new
from sourcegate.catalog.tables.review import opinions

Keys = tuple[str, str]
"""Of two chunks' vectors, the lower first."""

_KEYS = select(opinions.c.first_key, opinions.c.second_key)


def given(db: Connection, tenant: str, llm: str) -> set[Keys]:
    return {(first, second) for first, second in db.execute(_KEYS.filter_by(tenant=tenant, llm=llm))}


def disagreeing(db: Connection, tenant: str) -> list[Keys]:
    return sorted({(first, second) for first, second in db.execute(_KEYS.filter_by(tenant=tenant, disagree=True))})


def add(db: Connection, tenant: str, llm: str, keys: Keys, disagree: bool) -> None:
    row = {"tenant": tenant, "llm": llm, "first_key": keys[0], "second_key": keys[1], "disagree": disagree}
    db.execute(insert_new(opinions), row)
