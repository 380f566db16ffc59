"""What the last conflict scan found. It holds no text, and a finding is shown only while both its sides are served."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Select, case, func, select

from sourcegate.api.review import Resolution
from sourcegate.catalog.rows import Chunk
from sourcegate.catalog.rulings import WITHHELD
from sourcegate.catalog.sql import first, rows, selecting
from sourcegate.catalog.tables.content import chunks, versions
from sourcegate.catalog.tables.review import conflict_scans, findings

Verdict = Literal["first", "second", "dismissed"]
"""An administrator's: the side that wins, or that there is no conflict."""
JUDGED = "judged"
"""The kind of one that only a language model has found. It has no winner until an administrator names one."""


class Scan(NamedTuple):
    started: int
    finished: int
    revision: int
    passages: int


class Finding(NamedTuple):
    first: int
    second: int
    """The ids of two chunks, the lower first."""
    first_version: int
    second_version: int
    spans: str
    """Where the sentences that disagree start and end, in each."""
    kind: str
    verdict: Verdict | None = None


_FIRST, _SECOND = versions.alias(), versions.alias()
_RESOLUTION = case(
    (findings.c.verdict == "dismissed", "dismissed"),
    (findings.c.verdict.is_not(None), "settled"),
    ((findings.c.kind == JUDGED) | (_FIRST.c.authority == _SECOND.c.authority), "unresolved"),
    else_="authority",
)


def winner(sides: Sequence[Chunk], verdict: Verdict | None) -> int | None:
    """Its place in `sides`."""
    if verdict:
        return {"first": 0, "second": 1}.get(verdict)
    first, second = sides
    return None if first.authority == second.authority else int(second.authority > first.authority)


def resolution(sides: Sequence[Chunk], verdict: Verdict | None) -> Literal["authority", "unresolved", "settled"]:
    return "settled" if verdict else "unresolved" if winner(sides, verdict) is None else "authority"


def last_scan(db: Connection, tenant: str) -> Scan | None:
    return first(db, Scan, selecting(Scan, conflict_scans).filter_by(tenant=tenant))


def is_behind(db: Connection, tenant: str, scan: Scan) -> bool:
    """Whether a document has changed since it began."""
    own = select(versions.c.id).where(versions.c.tenant + "" == tenant, versions.c.changed > scan.revision)
    return db.execute(own.limit(1)).first() is not None


def keep(db: Connection, tenant: str, scan: Scan, found: Iterable[Finding]) -> None:
    for table in (findings, conflict_scans):
        db.execute(table.delete().filter_by(tenant=tenant))
    db.execute(conflict_scans.insert(), {"tenant": tenant, **scan._asdict()})
    if added := [{"tenant": tenant, **one._asdict()} for one in found]:
        db.execute(findings.insert(), added)


def judge(db: Connection, tenant: str, declared: Iterable[Finding]) -> None:
    """Replaces all verdicts. Each of these gives its own to its pair, and is kept itself if the scan found nothing."""
    db.execute(findings.delete().filter_by(tenant=tenant, kind="declared"))
    db.execute(findings.update().filter_by(tenant=tenant).where(findings.c.verdict.is_not(None)).values(verdict=None))
    for one in declared:
        pair = findings.update().filter_by(tenant=tenant, first=one.first, second=one.second)
        if not db.execute(pair.values(verdict=one.verdict)).rowcount:
            db.execute(findings.insert(), {"tenant": tenant, **one._asdict()})


def _standing(query: Select[*tuple[Any, ...]], tenant: str, now: int) -> Select[*tuple[Any, ...]]:
    query = query.select_from(findings).where(findings.c.tenant == tenant)
    withheld = select(chunks.c.id).where(WITHHELD)
    for name, side in (("first", _FIRST), ("second", _SECOND)):
        query = query.join(side, side.c.id == findings.c[f"{name}_version"]).where(
            func.coalesce(side.c.removed, "-") == "-",
            ~side.c.draft,
            side.c.starts <= now,
            side.c.ends > now,
            findings.c[name].not_in(withheld),
        )
    return query


def counts(db: Connection, tenant: str, now: int) -> Mapping[Resolution, int]:
    each = _standing(select(_RESOLUTION.label("resolution")), tenant, now).subquery()
    return dict(db.execute(select(each.c.resolution, func.count()).group_by(each.c.resolution)).all())


def page(db: Connection, tenant: str, now: int, wanted: Resolution, offset: int, limit: int) -> list[Finding]:
    """Editions that merely differ come last."""
    query = _standing(selecting(Finding, findings), tenant, now).where(_RESOLUTION.in_([wanted]))
    order = findings.c.kind == "edition", findings.c.first, findings.c.second, findings.c.spans
    return list(rows(db, Finding, query.order_by(*order).offset(offset).limit(limit)))
