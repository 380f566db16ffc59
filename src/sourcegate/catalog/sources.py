"""Sources, their runs, and what is wrong in each."""

from collections.abc import Collection, Iterable

from sqlalchemy import ColumnElement, Connection, func, select

from sourcegate.catalog.rows import Failure, Run, Source
from sourcegate.catalog.sql import among, first, listed, rows, selecting, upsert
from sourcegate.catalog.tables.syncing import confirmations, failures, holds, runs, sources

PUT = ""
"""The location of a source whose records are put."""
RUNS_KEPT = 1000
"""For each source. A watched one runs every minute; those that changed anything are in the log for good."""

_ALL = selecting(Source, sources).order_by(sources.c.name)


def find(db: Connection, tenant: str, name: str) -> Source | None:
    return first(db, Source, _ALL.filter_by(tenant=tenant, name=name))


def of_tenant(db: Connection, tenant: str) -> list[Source]:
    return list(rows(db, Source, _ALL.filter_by(tenant=tenant)))


def synced(db: Connection, tenant: str) -> list[Source]:
    """Those that are kept in step with a location."""
    return [source for source in of_tenant(db, tenant) if source.location != PUT]


def save(db: Connection, tenant: str, source: Source) -> None:
    db.execute(upsert(sources, **source._asdict()), {"tenant": tenant, **source._asdict()})


def remove(db: Connection, tenant: str, name: str) -> None:
    db.execute(sources.delete().filter_by(tenant=tenant, name=name))
    for table in (runs, failures, confirmations, holds):
        db.execute(table.delete().filter_by(tenant=tenant, source=name))


def add_run(db: Connection, tenant: str, source: str, run: Run) -> None:
    """It takes the place of the row that said it had begun."""
    own = {"tenant": tenant, "source": source}
    db.execute(runs.delete().filter_by(**own, started=run.started, outcome="unfinished"))
    db.execute(runs.insert(), {**own, **run._asdict()})
    oldest = select(runs.c.id).filter_by(**own).order_by(runs.c.id.desc()).offset(RUNS_KEPT).limit(1)
    if (last := db.scalar(oldest)) is not None:
        db.execute(runs.delete().filter_by(**own).where(runs.c.id <= last))


def latest_runs(db: Connection, tenant: str, source: str, limit: int, offset: int = 0) -> list[Run]:
    """Newest first."""
    query = selecting(Run, runs).filter_by(tenant=tenant, source=source).order_by(runs.c.id.desc())
    return list(rows(db, Run, query.offset(offset).limit(limit)))


def count_runs(db: Connection, tenant: str, source: str) -> int:
    return db.scalars(select(func.count()).select_from(runs).filter_by(tenant=tenant, source=source)).one()


def _failing(tenant: str, source: str, like: int | None = None) -> list[ColumnElement[bool]]:
    own = [failures.c.tenant == tenant, failures.c.source == source]
    other = failures.alias()
    reason = select(other.c.reason).filter_by(id=like, tenant=tenant).scalar_subquery()
    return own if like is None else [*own, failures.c.reason == reason]


def failures_of(
    db: Connection, tenant: str, source: str, limit: int | None = None, offset: int = 0, like: int | None = None
) -> list[Failure]:
    """With `like`, only those that have the same reason as the one with that id."""
    query = selecting(Failure, failures).where(*_failing(tenant, source, like)).order_by(failures.c.id)
    return list(rows(db, Failure, query.offset(offset).limit(limit)))


def count_failures(db: Connection, tenant: str, source: str, like: int | None = None) -> int:
    return db.scalars(select(func.count()).where(*_failing(tenant, source, like))).one()


def causes(db: Connection, tenant: str, source: str, limit: int) -> list[tuple[int, str, int]]:
    """The reasons that several failures share, the commonest first: an id, the reason, and how many have it."""
    query = select(func.min(failures.c.id), failures.c.reason, func.count()).where(*_failing(tenant, source))
    shared = query.group_by(failures.c.reason).having(func.count() > 1).order_by(func.count().desc(), failures.c.reason)
    return [(id_, reason, count) for id_, reason, count in db.execute(shared.limit(limit))]


def run_failures(db: Connection, tenant: str, source: str) -> list[str]:
    """The reasons of those that are of a run or a folder."""
    return list(db.scalars(select(failures.c.reason).where(*_failing(tenant, source), failures.c.path.is_(None))))


def clear_failures(db: Connection, tenant: str, source: str, paths: Collection[str] | None = None) -> None:
    """With `paths`, only those of these entries and of runs as a whole."""
    chosen = failures.delete().filter_by(tenant=tenant, source=source)
    if paths is None:
        db.execute(chosen)
    else:
        db.execute(chosen.where(failures.c.path.is_(None) | among(failures.c.path, "paths")), {"paths": listed(paths)})


def add_failures(db: Connection, tenant: str, source: str, found: Iterable[Failure]) -> None:
    if added := [{"tenant": tenant, "source": source, **failure._asdict()} for failure in found]:
        db.execute(failures.insert(), added)


def forget_failures(db: Connection, tenant: str, source: str, path: str) -> None:
    db.execute(failures.delete().filter_by(tenant=tenant, source=source, path=path))
