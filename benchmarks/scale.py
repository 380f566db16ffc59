"""The index alone, as it grows: the time of both legs, and the graph's recall against an exact search.

Vectors are blended from real ones, and each point has the terms of a real passage. Questions are real.
"""

import argparse
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import common, corpus
from benchmarks.common import milliseconds, timed
from sourcegate.gateway.search.shortlist import DEPTH
from sourcegate.retrieval import sampling
from sourcegate.retrieval.edge import EdgeIndex
from sourcegate.retrieval.hybrid import retrieve
from sourcegate.retrieval.index import Audience, Point, Where
from sourcegate.retrieval.terms import passage_weights, query_weights


def tag_of(number):
    return number * 7919 // 10 % corpus.GROUPS


def measure(folder, size, real, blended, asked):
    weights = [passage_weights(text) for text in real]
    with closing(EdgeIndex(folder, "benchmark", "model")) as index:
        for start in range(0, size, 1000):
            numbers = range(start, start + 1000)
            vectors = blended.passages([f"{real[n % len(real)][:40]}{n}" for n in numbers]).tolist()
            # Copies of one passage get slightly different weights, as they would with different lengths.
            points = (
                Point(
                    n,
                    vector,
                    {term: weight / (1 + n // len(real) / 50) for term, weight in weights[n % len(real)].items()},
                    {
                        "tenant": "t",
                        "tag": tag_of(n),
                        "counted": sampling.marks([tag_of(n)], range(sampling.depth_of(str(n)))),
                        "starts": 0,
                        "ends": 9,
                    },
                )
                for n, vector in zip(numbers, vectors, strict=True)
            )
            index.upsert(list(points))
        index.optimise()
        for share in corpus.SHARES:
            where = Where(Audience("t", frozenset(corpus.groups_of(share))), 5)
            seconds = [timed(retrieve, index, where, vector.copy, terms, DEPTH) for vector, terms in asked * 2][
                len(asked) :
            ]
            pairs = (
                (list(index.nearest(where, vector, DEPTH + 1))[:10], index.nearest(where, vector, 10, exact=True))
                for vector, _ in asked
            )
            recall = np.mean([len(exact.keys() & found) / len(exact) for found, exact in pairs if exact])
            yield f"{milliseconds(seconds)[0]:.1f} ms, {recall:.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 10_000, 100_000, 1_000_000])
    args = parser.parse_args()
    with TemporaryDirectory() as scratch, closing(common.open_store(Path(scratch) / "store")) as store:
        real = common.real_passages(args.data, 2500)
        blended = common.Blended(store.encoder, real)
        asked = [(store.encoder.query(text).tolist(), query_weights(text)) for text in common.questions(args.data, 60)]
        rows = ((f"{size:,}", *measure(Path(scratch) / str(size), size, real, blended, asked)) for size in args.sizes)
        common.table(("Points", *(f"{share:.1%} visible" for share in corpus.SHARES)), rows)


if __name__ == "__main__":
    main()
