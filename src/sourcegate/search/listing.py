"""The documents that a caller may read: by id, or by how well their names match some words."""

from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice

from sourcegate.api.errors import Invalid
from sourcegate.api.reading import ListDocuments, Listed, Listing
from sourcegate.catalog.database import Connection, batches
from sourcegate.catalog.lifecycle.timeline import current, in_force
from sourcegate.catalog.places import places_of
from sourcegate.catalog.rows import VersionBrief
from sourcegate.identity.scope import Scope
from sourcegate.prompt import render
from sourcegate.prompt.inert import quoted
from sourcegate.prompt.tokens import count
from sourcegate.search import editions, naming, titles

BATCH = 200


def listing(db: Connection, scope: Scope, request: ListDocuments, now: int) -> Listing:
    within = None if request.path is None else naming.places(db, scope, request.path)
    if request.query:
        ids = iter(titles.matching(db, scope, request.query, within))
        if request.after:
            ids = islice(dropwhile(lambda one: request.after not in (one, quoted(one)[1:-1]), ids), 1, None)
        rows = described(db, scope, ids, now)
    else:
        rows = _by_id(db, scope, within, request.after or "", now)
    unknown = [request.path] if request.path and not within else None
    note = render.unknown_filter(unknown)
    listed: list[Listed] = []
    following, room = None, request.budget - count(render.listing([], "more") + note)
    for row in rows:
        room -= count(render.listed(row))
        if len(listed) == request.limit or room < 0:
            if not listed:
                raise Invalid(f"The first document takes {request.budget - room} tokens. Raise the budget.")
            following = listed[-1].document
            break
        listed.append(row)
    context = render.listing(listed, following) + note
    return Listing(documents=listed, unknown=unknown, next=following, context=context, tokens=count(context))


def described(db: Connection, scope: Scope, ids: Iterable[str], now: int) -> Iterator[Listed]:
    """Those that the catalog itself lets the caller read, in the order given."""
    for batch in batches(ids, BATCH):
        readable = editions.of(db, scope, batch)
        yield from (_listed(readable[document], now) for document in batch if document in readable)


def _by_id(db: Connection, scope: Scope, within: list[str] | None, after: str, now: int) -> Iterator[Listed]:
    for _, readable in editions.after(db, scope, after) if within != [] else ():
        if within is None or not places_of(current(readable, now)).names.isdisjoint(within):
            yield _listed(readable, now)


def _listed(readable: list[VersionBrief], now: int) -> Listed:
    shown = current(readable, now)
    return Listed(
        document=shown.document,
        title=shown.caption,
        source=shown.source,
        version=shown.label,
        valid_from=shown.valid_from,
        in_force=in_force(shown.starts, shown.ends, now),
        versions=len(readable),
    )
