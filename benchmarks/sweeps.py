"""Whole syncs of a large folder with its own permissions, and searches among tags that nothing uses any longer."""

import argparse
import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile

from benchmarks import common

WORDINGS = 2000
"""Files repeat these, since it is the sweep that is measured and not the encoder."""

TELLING = """
import os, resource, runpy
from sourcegate.gateway.upkeep import Upkeep

def told(*args, reindex=Upkeep.reindex, **options):
    os.write(int(os.environ["TELL"]), b"%d" % resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    reindex(*args, **options)

Upkeep.reindex = told
runpy.run_module("sourcegate", run_name="__main__")
"""
"""The command line, which also tells its peak memory when the run is over and the index has yet to be opened."""


def measured(store, *args):
    """Seconds, and the peak memory in MB of the run alone and with the index."""
    with TemporaryFile() as told:
        start, environment = time.perf_counter(), os.environ | {"TELL": str(told.fileno())}
        command = [sys.executable, "-c", TELLING, *args, "--store", store]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment, pass_fds=[told.fileno()])
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        assert status == 0
        told.seek(0)
        peaks = int(told.read() or usage.ru_maxrss), usage.ru_maxrss
    return f"{seconds:.1f}", *(f"{peak / 1024:,.0f}" for peak in peaks)


def sweeps(data, folder, count):
    docs, store, texts = folder / "docs", folder / "store", common.real_passages(data, WORDINGS)
    for n in range(count):
        (file := docs / f"team{n // 1000}/part{n // 100}/note{n}.md").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(texts[n % WORDINGS])
        os.chown(file, 1000 + n % 97, 2000 + n // 1000)
        file.chmod(0o640)
    time.sleep(2)
    common.command(store, "source", "add", "s", docs, "--permissions", "source")
    yield "The first sync", *measured(store, "sync")
    yield "Nothing has changed", *measured(store, "sync")
    (docs / "team0").chmod(0o700)
    yield "A folder of 1,000 is closed", *measured(store, "sync")
    docs.chmod(0o700)
    yield "All is closed", *measured(store, "sync")


def churn(data, folder, documents=2000, rounds=50):
    """Each round gives every document other readers, among whom the caller stays."""
    texts, queries = common.real_passages(data, documents), common.questions(data, 200)
    for turn in range(rounds + 1):
        records = (
            {"id": f"d{n}", "text": text, "allow": ["user:ann", f"user:u{turn}-{n}"]} for n, text in enumerate(texts)
        )
        with closing(common.open_store(folder / "churn")) as store:
            common.fill(store, common.write_jsonl(folder / "corpus.jsonl", records))
            key = common.do(store, "key_create", user="ann").key
        if turn in (0, rounds):
            with common.gateway(folder / "churn") as client:
                first, *rest = (common.timed(client, "POST /v1/search", key, query=query) for query in queries)
            yield f"{turn * documents:,}", f"{first * 1000:.0f}", f"{median(rest) * 1000:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--files", type=int, nargs="*", default=[10_000, 100_000])
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for count in args.files:
            heads = f"{count:,} files", "Seconds", "Peak MB of the run", "With the embedded index"
            common.table(heads, sweeps(args.data, Path(scratch, str(count)), count))
        common.table(("Unused tags", "First search, ms", "Median, ms"), churn(args.data, Path(scratch)))


if __name__ == "__main__":
    main()
