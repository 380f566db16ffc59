"""The catalog's vectors: each text is embedded once for each model."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from sourcegate.catalog import store, vectors
from sourcegate.catalog.database import Catalog, Connection, batches
from sourcegate.catalog.encoding import load
from sourcegate.catalog.rows import as_shown

if TYPE_CHECKING:
    from sourcegate.retrieval.encoder import Encoder
from sourcegate.text.chunking import with_context

BATCH = 128
"""Chunks to a transaction: few enough that a revocation never waits long, and that a crash loses little work."""


def embed(
    catalog: Catalog, model: str, encoder: Callable[[str], "Encoder"], inputs: dict[str, str]
) -> Iterator[tuple[int, float]]:
    """Stores the vectors that are missing as it goes. Yields how many were made, and the share that is done."""
    with catalog.read() as db:
        known = vectors.known(db, model, inputs)
    missing = [key for key in inputs if key not in known]
    done = 0
    for keys in batches(missing, BATCH):
        made = encoder(model).passages([inputs[key] for key in keys]).astype("<f4")
        with catalog.write_unordered() as db:
            vectors.add(db, model, {key: vector.tobytes() for key, vector in zip(keys, made, strict=True)})
        done += len(keys)
        yield len(keys), done / len(missing)


def embed_all(
    catalog: Catalog, model: str, encoder: Callable[[str], "Encoder"], progress: Callable[[int, int], None]
) -> None:
    """Gives every live chunk a vector of another model, while the store goes on with its own."""
    with catalog.read() as db:
        total = vectors.count_lacking(db, model)
    done = last = 0
    while True:
        with catalog.read() as db:
            rows = vectors.lacking(db, model, last, BATCH)
        if not rows:
            return
        inputs = {row.vector: with_context(row.title, load(row.headings), *as_shown(*row[-5:])) for row in rows}
        list(embed(catalog, model, encoder, inputs))
        done, last = done + len(rows), rows[-1].id
        progress(done, max(done, total))


def adopt(db: Connection, model: str) -> bool:
    """Makes it the store's model, unless some chunk has arrived that it has not embedded."""
    if vectors.lacking(db, model, 0, 1):
        return False
    store.set_model(db, model)
    vectors.keep_only(db, model)
    store.next_revision(db)
    return True
