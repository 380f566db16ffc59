"""Relevance with default settings, by `sourcegate eval`'s own measure: each set, across languages, and off topic."""

import argparse
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import common
from sourcegate.gateway.admin import Admin
from sourcegate.gateway.evaluation.cases import beir
from sourcegate.gateway.evaluation.measure import measure
from sourcegate.indexing.source import put_records

EVERY = {"cranfield": 1, "stard": 3, "cmrc2018": 10, "xquad-en": 3, "xquad-zh": 3}
UNRELATED = (("cranfield", "xquad-en"), ("xquad-en", "cranfield"), ("stard", "cmrc2018"), ("xquad-zh", "stard"))
UNRELATED += (("cmrc2018", "stard"), ("cranfield", "stard"), ("stard", "cranfield"), ("xquad-zh", "cranfield"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--thorough", type=int, metavar="N", help="also rerank every Nth of those questions")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch, closing(common.open_store(scratch)) as store, store.ownership.attempt():
        cases = {}
        for name, step in EVERY.items():
            records, asked = beir(args.data / "retrieval" / name)
            put_records(Admin(store, common.OWNER._replace(tenant=name)).indexer("put"), name, records)
            cases[name] = asked[::step]

        def scores(corpus, asked, step=1, **options):
            return measure(store, common.OWNER._replace(tenant=corpus), cases[asked][::step], lambda: None, **options)

        def row(corpus, asked):
            whole, dense = scores(corpus, asked), scores(corpus, asked, without="bm25")
            return (
                corpus,
                asked,
                whole.questions,
                f"{whole.ndcg_at_10:.3f}",
                f"{dense.ndcg_at_10:.3f}",
                f"{whole.not_found:.1%}",
            )

        pairs = [*((name, name) for name in EVERY), ("xquad-en", "xquad-zh"), ("xquad-zh", "xquad-en")]
        common.table(
            ("Corpus", "Questions", "Count", "nDCG@10", "Without BM25", "not_found"), (row(*pair) for pair in pairs)
        )
        off_topic = ((*pair, f"{scores(*pair, step=2).not_found:.0%}") for pair in UNRELATED)
        common.table(("Corpus", "Unrelated questions", "not_found"), off_topic)
        if args.thorough:
            both = (
                [scores(name, name, args.thorough, effort=effort) for effort in ("normal", "thorough")]
                for name in ("stard", "cranfield")
            )
            rows = (
                (name, plain.questions, f"{plain.ndcg_at_10:.3f}", f"{slow.ndcg_at_10:.3f}")
                for name, (plain, slow) in zip(("stard", "cranfield"), both, strict=True)
            )
            common.table(("Set", "Count", "nDCG@10", "With thorough"), rows)


if __name__ == "__main__":
    main()
