"""A whole HTTP search at a million chunks beside one at 100,000, with the dense leg's recall."""

import argparse
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import common, corpus
from benchmarks.common import milliseconds, timed
from sourcegate.catalog import dates
from sourcegate.retrieval.hybrid import Matches, retrieve
from sourcegate.retrieval.index import Where
from sourcegate.search.pool import DEPTH

SIZES = (100_000, 1_000_000)
WARM_UP, TIMED, COMPARED = 100, 200, 60


def recalls(folder, queries):
    with (
        closing(common.open_store(folder)) as store,
        store.index.ownership.attempt(),
        store.index.searching() as (db, index),
    ):
        model, now = store.catalog.model, dates.now()
        vectors = [store.models.encoder(model).query(query).tolist() for query in queries]
        for share in corpus.SHARES:
            where = Where(store.scopes.of(db, common.OWNER._replace(user=f"u{share}"), now).audience, now)
            found = (
                retrieve(index, where, one.copy, Matches({}, 0), DEPTH, store.models.scale(model)) for one in vectors
            )
            exact = (index.nearest(where, one, 10).keys() for one in vectors)
            yield np.mean(
                [len(best & {hit.id for hit in hits}) / len(best) for hits, best in zip(found, exact, strict=True)]
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="as for benchmarks.peers")
    args = parser.parse_args()
    queries, rows = common.questions(args.data, WARM_UP + TIMED), []
    with TemporaryDirectory() as scratch:
        folders = [(args.keep or Path(scratch)) / str(size) for size in SIZES]
        keys = [corpus.build(args.data, folder, size) for folder, size in zip(folders, SIZES, strict=True)]
        recalled = list(recalls(folders[-1] / "store", queries[:COMPARED]))
        with ExitStack() as serving:
            clients = [serving.enter_context(common.gateway(folder / "store")) for folder in folders]
            for share, recall in zip(corpus.SHARES, recalled, strict=True):
                small, large = (
                    milliseconds([timed(client, "POST /v1/search", own[share], query=one) for one in queries][WARM_UP:])
                    for client, own in zip(clients, keys, strict=True)
                )
                cells = ("{:.1f} / {:.1f}".format(*own) for own in (small, large, large / small))
                rows.append((f"{share:.1%}", *cells, f"{recall:.3f}"))
    common.table(("Visible", *(f"{size:,} chunks" for size in SIZES), "Ratio", "Recall@10 at a million"), rows)


if __name__ == "__main__":
    main()
