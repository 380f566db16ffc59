"""A log of a million entries: those of the workplace questions' real searches, by 5,000 users."""

import argparse
import resource
from contextlib import closing
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from benchmarks import common, organisation
from benchmarks.common import timed
from sourcegate.catalog.tallies import most_served


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--entries", type=int, default=1_000_000)
    args = parser.parse_args()
    with TemporaryDirectory() as scratch, closing(common.open_store(Path(scratch) / "store")) as store:
        common.fill(store, args.data / "workplace/docs", allow=["everyone"])
        queries = [one["query"] for one in common.jsonl(args.data / "workplace/questions.jsonl")]
        stream, catalog = organisation.searches(store, queries), store.folder / "catalog.sqlite3"
        empty = catalog.stat().st_size
        for _ in range(args.entries // 5000):
            batch = [next(stream) for _ in range(5000)]
            with store.catalog.write() as db:
                store.journal.log.append(db, *batch)
        later = [next(stream) for _ in range(500)]
        record = median(timed(store.journal.log.record, event) for event in later)
        proof = median(timed(common.do, store, "proof", event.user, receipt=event.receipt) for event in batch[::50])
        with store.catalog.read() as db:
            often = most_served(db, "default", 0, 1)[0]
        exposure = timed(common.do, store, "exposure", document=often.document, limit=50)
        passages = mean(len(event.reply["served"]) for event in batch)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        verification = timed(common.do, store, "verify_log")
        grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024
        size = catalog.stat().st_size - empty
    common.table(
        (f"With {args.entries:,} entries", "Measured"),
        (
            ("Recording a search, with its fsync", f"{record * 1000:.2f} ms"),
            ("A proof", f"{proof * 1000:.1f} ms"),
            (
                f"Exposure of a document that was served {often.times:,} times",
                f"{exposure * 1000:.0f} ms",
            ),
            ("Verification", f"{args.entries / verification:,.0f} entries a second; peak memory grew {grown} MB"),
            ("On disk", f"{size / args.entries / 1000:.1f} KB an entry, with {passages:.1f} passages"),
        ),
    )


if __name__ == "__main__":
    main()
