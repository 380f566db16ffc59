"""One corpus in Sourcegate and in LanceDB, with each document's chunks open to one of 1,000 groups."""

import json
from contextlib import closing

import numpy as np

from benchmarks import common

GROUPS = 1000
SHARES = (0.001, 0.01, 0.1, 0.5, 1.0)
MOST_EMBEDDED = 2000
LARGEST_FOR_PEERS = 100_000


def groups_of(share):
    return range(round(share * GROUPS))


def build(data, folder, size):
    """Returns a key for each share. A folder that was built before is used as it is."""
    if not (folder / "keys.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        texts, each = common.passages(data, size), min(10, size // GROUPS)
        with closing(common.open_store(folder / "store")) as store:
            encoder = (
                store.models.encoder(store.catalog.model)
                if size <= MOST_EMBEDDED
                else common.Blended(store.models.encoder(store.catalog.model), common.real_passages(data, size))
            )
            records = (
                {"id": f"d{n}", "text": "\n\n".join(texts[at : at + each]), "allow": [f"group:g{n % GROUPS}"]}
                for n, at in enumerate(range(0, size, each))
            )
            common.fill(store, common.write_jsonl(folder / "corpus.jsonl", records), encoder)
            if size <= LARGEST_FOR_PEERS:
                from benchmarks.lance import Lance

                np.save(folder / "vectors.npy", vectors := encoder.passages(texts))
                Lance(folder / "lance").build(texts, vectors, [at // each % GROUPS for at in range(size)])
            members = {f"g{n}": [f"user:u{share}" for share in SHARES if n in groups_of(share)] for n in range(GROUPS)}
            common.do(store, "group_load", groups=members)
            keys = [common.do(store, "key_create", user=f"u{share}").key for share in SHARES]
        (folder / "keys.json").write_text(json.dumps(keys))
    return dict(zip(SHARES, json.loads((folder / "keys.json").read_text()), strict=True))
