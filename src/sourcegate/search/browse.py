"""One folder of what a caller may read, by numbered pages."""

from collections import Counter

from natsort import natsorted

from sourcegate.api.errors import NotFound
from sourcegate.api.reading import Browse, Folder, Folders
from sourcegate.catalog.database import Connection
from sourcegate.catalog.versions import briefs_under
from sourcegate.identity.scope import Scope
from sourcegate.prompt import render
from sourcegate.prompt.tokens import count
from sourcegate.search import naming, titles
from sourcegate.search.listing import described

MOST_SORTED_AS_NUMBERS = 5000
"""It takes 10 ms for each thousand names. A larger folder is in the order of its code points."""


def browse(db: Connection, scope: Scope, request: Browse, now: int) -> Folders:
    path, sizes = _folder(db, scope, request.path) if request.path else "", Counter[str]()
    if request.query:
        ids = titles.matching(db, scope, request.query, [path] if path else None)
    else:
        admits, start = scope.admitting(), f"{path}/" if path else ""
        inside = {row.document for row in scope.shelf.rows(db) if row.document.startswith(start) and admits(row)}
        cuts = {document: document.find("/", len(start) + 1) for document in inside}
        sizes.update(document[:cut] for document, cut in cuts.items() if cut > 0)
        ids = _in_order([document for document, cut in cuts.items() if cut < 0])
    folders = _in_order(list(sizes))
    total = len(folders) + len(ids)
    pages = max(1, -(-total // request.limit))
    page = min(request.page, pages)
    first, last = (page - 1) * request.limit, page * request.limit
    listed = list(described(db, scope, ids[max(0, first - len(folders)) : max(0, last - len(folders))], now))
    context = render.listing(listed, None)
    return Folders(
        path=path,
        folders=[Folder(path=one, documents=sizes[one]) for one in folders[first:last]],
        documents=listed,
        total=total,
        page=page,
        pages=pages,
        context=context,
        tokens=count(context),
    )


def _folder(db: Connection, scope: Scope, typed: str) -> str:
    """Folders are those of ids. A name may also mean one of a source's, where its files have ids of their own."""
    for place in naming.places(db, scope, typed):
        if any(
            one.document != place and scope.admits_part(one) for one in briefs_under(db, scope.audience.tenant, place)
        ):
            return place
    raise NotFound("This user may read nothing in a folder of that name. Check it, or start from the top.")


def _in_order(names: list[str]) -> list[str]:
    plain = sorted(names)
    return natsorted(plain, key=str.casefold) if len(plain) <= MOST_SORTED_AS_NUMBERS else plain
