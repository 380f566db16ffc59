"""Embedding and search, side by side with LanceDB + sentence-transformers: same model, chunks and permissions."""

import argparse
import os
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import common
from benchmarks.common import milliseconds, table, timed
from benchmarks.lance import Lance, reference_model

GROUPS = 1000
SHARES = (0.001, 0.01, 0.1, 0.5, 1.0)


def embedding(data, store, model):
    texts = common.real_passages(data, 300)
    store.encoder.passages(texts[:8])
    model.encode(texts[:8])
    seconds = {
        f"sentence-transformers, batches of {size}": timed(model.encode, texts, batch_size=size) for size in (32, 4)
    }
    ours = timed(store.encoder.passages, texts)
    table(
        ("Embedding", "Chunks a second", "Sourcegate is"),
        [
            ("Sourcegate", f"{len(texts) / ours:.0f}", ""),
            *((name, f"{len(texts) / own:.0f}", f"{own / ours:.1f}x") for name, own in seconds.items()),
        ],
    )


def build(data, folder, store, size):
    """Both stores, with each document's chunks open to one of 1,000 groups. Returns a key for each share."""
    texts = common.passages(data, size)
    each = min(10, size // GROUPS)
    encoder = store.encoder if size <= 2000 else common.Blended(store.encoder, common.real_passages(data, size))
    documents = [texts[at : at + each] for at in range(0, size, each)]
    records = (
        {"id": f"d{n}", "text": "\n\n".join(parts), "allow": [f"group:g{n % GROUPS}"]}
        for n, parts in enumerate(documents)
    )
    common.fill(store, common.write_jsonl(folder / "corpus.jsonl", records), encoder)
    Lance(folder / "lance").build(texts, encoder.passages(texts), [at // each % GROUPS for at in range(size)])
    members = {f"g{n}": [f"user:u{share}" for share in SHARES if n < share * GROUPS] for n in range(GROUPS)}
    common.do(store, "group_load", groups=members)
    return {share: common.do(store, "key_create", user=f"u{share}").key for share in SHARES}


def searches(data, folder, store, model, keys):
    lance, queries = Lance(folder / "lance"), common.questions(data, 130)
    with common.gateway(store.folder) as client:
        for share, key in keys.items():
            groups = range(round(share * GROUPS))
            systems = (
                lambda query, key=key: client("POST /v1/search", key, query=query),
                lambda query, groups=groups: lance.search(query, model.encode(query), groups),
                lambda query, groups=groups: lance.search(query, store.encoder.query(query), groups),
            )
            # The first ten warm each system up.
            ours, *peers = (milliseconds([timed(system, query) for query in queries][10:]) for system in systems)
            cells = (
                f"{peer[0]:.1f} / {peer[1]:.1f} ({peer[0] / ours[0]:.1f}x / {peer[1] / ours[1]:.1f}x)" for peer in peers
            )
            yield f"{share:.1%}", f"{ours[0]:.1f} / {ours[1]:.1f}", *cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 100_000])
    args = parser.parse_args()
    os.environ["LANCE_LOG"] = "error"
    model = reference_model()
    for size in args.sizes:
        with TemporaryDirectory() as scratch, closing(common.open_store(Path(scratch) / "store")) as store:
            if size == args.sizes[0]:
                embedding(args.data, store, model)
            keys = build(args.data, Path(scratch), store, size)
            heads = (
                f"Visible of {size:,} chunks",
                "Sourcegate over HTTP, p50 / p95 ms",
                "LanceDB + sentence-transformers",
            )
            table((*heads, "LanceDB + our encoder"), searches(args.data, Path(scratch), store, model, keys))


if __name__ == "__main__":
    main()
