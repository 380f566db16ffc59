"""Sources and directories."""

from collections.abc import Iterator

from sourcegate.api import syncing
from sourcegate.doors.cli.show.layout import lines, some, table
from sourcegate.doors.cli.terminal import line


@lines.register
def _(status: syncing.Status) -> Iterator[str]:
    yield f"{status.store}: {status.documents} documents, {status.chunks} chunks, {status.log_entries} log entries"
    yield f"Model {status.model}; time zone {status.timezone}"
    index, since = status.index, f" since {status.index.failing_since}" * bool(status.index.failing_since)
    yield line(f"Search index: {index.state}{since}. {index.cause or ''}".strip())
    yield from (line(f"Not all of it can be found until Qdrant takes it: {document}") for document in index.unwritten)
    yield ""
    yield from lines(syncing.Sources(sources=status.sources))
    if status.directories:
        yield ""
        yield from lines(syncing.Directories(directories=status.directories, unmatched=[]))


@lines.register
def _(found: syncing.Sources) -> Iterator[str]:
    yield from table(
        ("SOURCE", "DOCUMENTS", "VERSIONS", "FAILED", "CLOSED", "LAST SYNC", "OUTCOME", "EVERY", "LOCATION", "RULES"),
        (
            (
                *(one.name, one.documents, one.versions, one.failures),
                *("stale" if one.state == "stale" else one.closed_documents, one.last_sync),
                *(_outcome(one), one.every, one.location),
                some([*["its own"] * (one.permissions == "source"), *filter(None, [one.rules]), *one.allow]),
            )
            for one in found.sources
        ),
    )
    for source in found.sources:
        yield from map(line, source.warnings)
        yield from (line(": ".join(dict.fromkeys((source.name, one.path, one.reason)))) for one in source.failed)
        yield from (line(f"Closed to everyone until its failure is mended: {document}") for document in source.closed)


def _outcome(source: syncing.SourceStatus) -> str | None:
    if source.running:
        return "running" + ("" if source.running.share is None else f" {source.running.share:.0%}")
    return source.runs[0].outcome if source.runs else None


@lines.register
def _(detail: syncing.SourceDetail) -> Iterator[str]:
    yield from lines(syncing.Sources(sources=[detail.source]))
    yield from (line(f"{one.count} times: {one.reason}") for one in detail.causes)
    yield from (line(f"{one.path}: {one.reason}") for one in detail.failures)
    yield from map(line, detail.documents)
    if detail.runs:
        counts = ("added", "updated", "unchanged", "withdrawn", "failed")
        yield from table(
            ("STARTED", "OUTCOME", *map(str.upper, counts)),
            ((run.started, run.outcome, *map(run.counts.get, counts)) for run in detail.runs),
        )
    yield f"{detail.total} in all. Page {detail.page}."


@lines.register
def _(found: syncing.Directories) -> Iterator[str]:
    yield from table(
        ("DIRECTORY", "USERS", "DISABLED", "GROUPS", "CONFIRMED", "STATE", "EVERY", "MAX AGE", "URL"),
        (
            (d.name, d.users, d.disabled, d.groups, d.confirmed, d.state, d.every, d.max_age, d.url)
            for d in found.directories
        ),
    )
    for one in found.directories:
        yield from map(line, [*one.warnings, *([f"{one.name}: {one.error}"] if one.error else [])])
    if found.unmatched:
        yield line(f"Grants that match nobody ({len(found.unmatched)}): {', '.join(found.unmatched)}")


@lines.register
def _(synced: syncing.DirectoriesSynced) -> Iterator[str]:
    for run in synced.runs:
        yield line(
            f"{run.directory}: {run.added} users and groups added, {run.updated} updated, {run.removed} removed; "
            f"{run.joined} memberships added, {run.left} removed."
        )
    yield from map(line, synced.notes)


@lines.register
def _(checked: syncing.Checked) -> Iterator[str]:
    if checked.disagreements:
        yield from table(("PATH", "USER", "DISAGREEMENT"), ((d.path, d.user, d.reason) for d in checked.disagreements))
    yield from map(line, checked.notes)
    asked = f", opened as {some(checked.users)}" if checked.users else ""
    yield line(f"{checked.source}: {checked.files} files{asked}. {len(checked.disagreements)} disagreements.")
