"""Making Qdrant match the catalog: after a write, after a crash, and from nothing."""

from collections import defaultdict
from typing import Any

import numpy as np

from sourcegate.acl.tags import grantees
from sourcegate.catalog import points, store
from sourcegate.catalog.database import Connection, batches
from sourcegate.catalog.encoding import load, load_rules
from sourcegate.catalog.facets import facets_of, grantee
from sourcegate.catalog.points import Standing
from sourcegate.catalog.rows import Chunk
from sourcegate.retrieval import sampling
from sourcegate.retrieval.acronyms import defining_weights, definitions
from sourcegate.retrieval.edge import EdgeIndex
from sourcegate.retrieval.index import Point, Writable
from sourcegate.retrieval.names import keywords, name_weights, names
from sourcegate.retrieval.terms import passage_weights
from sourcegate.text.chunking import with_context

BATCH = 500


def reconcile(db: Connection, index: EdgeIndex, check: bool = False) -> int:
    """Applies every version that is dirty for this index, as `db` sees them, and returns how many points changed.

    It embeds nothing, and doing any part of it twice is harmless. With `check`, an index that then holds
    the wrong number of points is built again.
    """
    state = store.state(db)
    revision, purged = state.revision, state.purged
    # Something was erased, which would stay on Edge's disk, or the catalog was put back from a copy.
    if index.revision < purged or index.revision > revision:
        index.clear()
    count = 0 if index.revision == revision else apply(db, index, index.revision, index.model)
    if check and index.count() != points.count(db):
        index.clear()
        count = apply(db, index, 0, index.model)
    index.revision = revision
    return count


def apply(db: Connection, index: Writable, since: int, model: str) -> int:
    gone = points.removed(db, since)
    for batch in batches(gone):
        index.delete(batch)
    alike: defaultdict[tuple[int, Standing], list[int]] = defaultdict(list)
    for point, citation, standing in points.amended(db, since):
        alike[sampling.depth_of(citation), standing].append(point)
    for values, ids in alike.items():
        for batch in batches(ids):
            index.set_payload(batch, _payload(*values))
    count = len(gone) + sum(map(len, alike.values()))
    for rows in points.written(db, since, model, BATCH):
        index.upsert([point_of(*row) for row in rows])
        count += len(rows)
    return count


def _payload(depth: int, standing: Standing) -> dict[str, Any]:
    """The part that can change while the text stays."""
    tag, tenant, rules, held, starts, ends = standing
    keys = [tag, *(grantee(tenant, principal) for principal in grantees(load_rules(rules)))]
    counted = sampling.marks(keys, range(depth if held else 0))
    return {"tag": tag, "keys": keys, "counted": counted, "starts": starts, "ends": ends}


def payload_of(chunk: Chunk, standing: Standing) -> dict[str, Any]:
    changing = _payload(sampling.depth_of(chunk.citation), standing)
    return {"tenant": standing.tenant, "facets": list(facets_of(chunk)), **changing}


def point_of(chunk: Chunk, standing: Standing, vector: bytes) -> Point:
    headings = load(chunk.headings)
    words, keys = names(chunk.document, chunk.source, chunk.path, chunk.caption)
    weights = passage_weights(with_context(chunk.caption, headings, *chunk.shown))
    weights |= name_weights(f"{words} {keywords(load(chunk.attributes))}", keys, chunk.caption)
    weights |= defining_weights(definitions(chunk.text, (chunk.caption, *headings)))
    return Point(chunk.id, np.frombuffer(vector, dtype="<f4").tolist(), weights, payload_of(chunk, standing))
