"""Sources, their runs, and what is wrong in each."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, select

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


def latest_runs(db: Connection, tenant: str, source: str, limit: int) -> list[Run]:
    """Newest first."""
    query = selecting(Run, runs).filter_by(tenant=tenant, source=source).order_by(runs.c.id.desc()).limit(limit)
    return list(rows(db, Run, query))


def failures_of(db: Connection, tenant: str, source: str) -> list[Failure]:
    query = selecting(Failure, failures).filter_by(tenant=tenant, source=source).order_by(failures.c.id)
    return list(rows(db, Failure, query))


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
