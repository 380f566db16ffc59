"""The log gets tallies, and indexes that answer a selection without reading the entries."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import orjson
import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

HOUR, DAY = 3_600_000, 86_400_000
BATCH = 20_000
TYPES: dict[str, Any] = dict.fromkeys(("hour", "day", "times", "last", "seq", "version"), sa.BigInteger)
TYPES["viewed"] = sa.Boolean


def upgrade() -> None:
    _create("log_count", ("tenant", "hour", "action", "outcome"), ("times",))
    _create("log_served", ("tenant", "day", "document"), ("times", "last"))
    _create("log_delivery", ("tenant", "version", "user", "agent", "viewed", "seq"), ("passages",))
    selectable = ["tenant", "seq", "at", "action", "outcome"]
    op.create_index("ix_entry_selection", "log_entry", selectable)
    op.create_index("ix_entry_action", "log_entry", ["action", "tenant", "seq", "at", "outcome"])
    for name in ("user", "agent"):
        op.drop_index(f"ix_entry_{name}", "log_entry")
        only = sa.text("agent IS NOT NULL") if name == "agent" else None
        op.create_index(f"ix_entry_{name}", "log_entry", [name, *selectable], sqlite_where=only, postgresql_where=only)
    op.execute(
        f"INSERT INTO log_count SELECT tenant, at / {HOUR}, action, outcome, count(*) "
        "FROM log_entry GROUP BY 1, 2, 3, 4"
    )
    # Sorted afterwards: putting millions of rows into their places one by one takes several times as long.
    op.execute("CREATE TEMPORARY TABLE unsorted AS SELECT * FROM log_delivery")
    db = op.get_bind()
    for tenant in db.scalars(sa.text("SELECT tenant FROM log_head")).all():
        for batch in _replies(db, tenant):
            _tally(db, tenant, batch)
    op.execute("INSERT INTO log_delivery SELECT * FROM unsorted ORDER BY 1, 2, 3, 4, 5, 6")
    op.execute("DROP TABLE unsorted")
    if db.dialect.name == "postgresql":  # New entries are deflated.
        retyped = (f"ALTER {name} TYPE bytea USING convert_to({name}, 'UTF8')" for name in ("reply", "detail"))
        op.execute(f"ALTER TABLE log_entry {', '.join(retyped)}")


def _create(table: str, key: Sequence[str], rest: Sequence[str]) -> None:
    columns = (sa.Column(name, TYPES.get(name, sa.String), nullable=False) for name in (*key, *rest))
    op.create_table(table, *columns, sa.PrimaryKeyConstraint(*key), sqlite_with_rowid=False)


def _replies(db: sa.Connection, tenant: str) -> Iterator[Sequence[Any]]:
    query = sa.text(
        'SELECT seq, at, "user", agent, door, reply FROM log_entry '
        f"WHERE tenant = :tenant AND seq > :after AND reply IS NOT NULL ORDER BY seq LIMIT {BATCH}"
    )
    after = -1
    while batch := db.execute(query, {"tenant": tenant, "after": after}).all():
        yield batch
        after = batch[-1].seq


def _tally(db: sa.Connection, tenant: str, batch: Sequence[Any]) -> None:
    times: Counter[tuple[int, str]] = Counter()
    last, given = {}, []
    for seq, at, user, agent, door, reply in batch:
        # A reply that was tampered with must not keep the store shut: verification is what reports it.
        with suppress(ValueError, KeyError, TypeError):
            served = orjson.loads(reply)["served"]
            viewed = door == "console" and (agent or "").startswith("console:") and agent != f"console:{user}"
            passages: dict[int, list[list[object]]] = {}
            for one in served:
                passage = [one["citation"], one["chunk"], *one.get("further", ())]
                passages.setdefault(one["version_id"], []).append(passage)
            for version, own in passages.items():
                given.append((tenant, version, user or "", agent or "", viewed, seq, orjson.dumps(own).decode()))
            for document in () if viewed else {one["document"] for one in served}:
                times[at // DAY, document] += 1
                last[at // DAY, document] = at
    _insert(db, "unsorted", given)
    _insert(
        db,
        "log_served",
        [(tenant, *key, times[key], at) for key, at in last.items()],
        "ON CONFLICT (tenant, day, document) DO UPDATE SET times = log_served.times + excluded.times, "
        "last = excluded.last",
    )


def _insert(db: sa.Connection, table: str, rows: Sequence[tuple[Any, ...]], conflict: str = "") -> None:
    if rows:
        marks = ", ".join(["?" if db.dialect.name == "sqlite" else "%s"] * len(rows[0]))
        db.exec_driver_sql(f"INSERT INTO {table} VALUES ({marks}) {conflict}", list(rows))
