"""Rebuilding what a log entry served."""

from datetime import tzinfo
from typing import Any, NamedTuple

from sourcegate.api.audit import Replayed
from sourcegate.api.errors import tampered
from sourcegate.api.reading import Evidence
from sourcegate.catalog import chunks, versions
from sourcegate.catalog.database import Connection
from sourcegate.catalog.encoding import load, sha256
from sourcegate.catalog.rows import Chunk
from sourcegate.identity.scope import Scope
from sourcegate.prompt import frames
from sourcegate.provenance.derived import chunks_of
from sourcegate.search import passages


class Rebuilt(NamedTuple):
    passages: list[Replayed]
    verified: bool = False
    context: str | None = None


def rebuild(db: Connection, scope: Scope | None, detail: dict[str, Any], zone: tzinfo, now: int) -> Rebuilt:
    """Each passage, checked against its hash, and the whole context if nothing in it has been erased.

    A passage's text is left out unless `scope` may read it, and the context unless it may read all that that names.
    """
    replayed, evidence = [], []
    states = versions.with_ids(db, {served["version_id"] for served in detail.get("served", ())})
    for served in detail.get("served", ()):
        version, text = states[served["version_id"]], None
        # A removed version's tags are kept up to date, so they hold what has been restricted since.
        if run := chunks.logged(db, chunks_of(served)):
            evidence.append(_as_served(db, run, served, zone, now))
            text = evidence[-1].text if scope and all(map(scope.admits, run)) and not version.draft else None
        state = "withdrawn" if version.removed in ("vanished", "deleted") else version.removed or "live"
        replayed.append(Replayed.model_validate({**served, "state": state, "text": text}))
    counted = detail.get("sections", ())
    under = {chunk.id: chunk for chunk in chunks.logged(db, [chunk for chunk, _ in counted])}
    if "frame" not in detail or len(evidence) < len(replayed) or any(chunk not in under for chunk, _ in counted):
        return Rebuilt(replayed)
    sections = [(under[chunk].caption, load(under[chunk].headings)[:depth]) for chunk, depth in counted]
    context = frames.fill(detail["frame"], evidence, sections)
    if sha256(context) != detail["context_sha256"]:
        raise tampered("the stored titles or headings no longer give the context that was served")
    drafted = any(one.draft for one in versions.with_ids(db, {chunk.version for chunk in under.values()}).values())
    is_readable = all(one.text for one in replayed) and all(scope and scope.admits(one) for one in under.values())
    return Rebuilt(replayed, True, context if is_readable and not drafted else None)


def _as_served(db: Connection, run: list[Chunk], served: dict[str, Any], zone: tzinfo, now: int) -> Evidence:
    body = versions.body(db, run[0].version)
    quote = passages.span(served["start"], body[served["start"] : served["end"]])
    if quote.sha256 != served["sha256"]:
        raise tampered(f"the stored text of {served['citation']} is not what was served")
    header = served["header"] and passages.span(served["header"][0], body[slice(*served["header"])])
    return passages.evidence(run, 0, zone, now, now).model_copy(update={**vars(quote), "header": header})
