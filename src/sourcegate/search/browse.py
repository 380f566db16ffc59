"""One folder of what a caller may read, by numbered pages."""

from collections import Counter

from natsort import natsorted

from sourcegate.api.errors import NotFound
from sourcegate.api.reading import Browse, Folder, Folders
from sourcegate.catalog.database import Connection
from sourcegate.identity.scope import Scope
from sourcegate.prompt import render
from sourcegate.prompt.tokens import count
from sourcegate.search import naming, titles
from sourcegate.search.listing import described

MOST_SORTED_AS_NUMBERS = 5000
"""It takes 10 ms for each thousand names. A larger folder is in the order of its code points."""


def browse(db: Connection, scope: Scope, request: Browse, now: int) -> Folders:
    within = None if request.path is None else naming.places(db, scope, request.path)[:1]
    if within == []:
        raise NotFound("This user may read nothing in a folder of that name. Check it, or start from the top.")
    path, sizes = within[0] if within else "", Counter[str]()
    if request.query:
        ids = titles.matching(db, scope, request.query, within)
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


def _in_order(names: list[str]) -> list[str]:
    plain = sorted(names)
    return natsorted(plain, key=str.casefold) if len(plain) <= MOST_SORTED_AS_NUMBERS else plain
