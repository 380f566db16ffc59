"""Keeping a folder in step: an edit beside LlamaIndex, and whole runs at two sizes. All with the real model."""

import argparse
import os
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import common
from benchmarks.common import table, timed

WORDS_IN_100_PAGES = 40_000
EDIT = "The turbine inspection is due every eleven weeks."


def whole_runs(data, folder, count):
    docs = folder / f"docs{count}"
    for n, text in enumerate(common.passages(data, count)):
        (docs / f"part{n // 100}").mkdir(parents=True, exist_ok=True)
        (docs / f"part{n // 100}" / f"{n}.md").write_text(text, "utf-8")
    time.sleep(2)  # Until then, a file's times can't show that it is unchanged.
    store, start = folder / f"store{count}", time.perf_counter()
    arguments = [*common.COMMAND, "index", docs, "--allow", "everyone", "--store", store]
    _, status, usage = os.wait4(subprocess.Popen(arguments, stdout=subprocess.DEVNULL).pid, 0)
    first = time.perf_counter() - start
    assert status == 0
    unchanged, closed = (
        common.command(store, "index", docs, "--allow", readers) for readers in ("everyone", "group:board")
    )
    return (
        f"{count:,}",
        f"{first:.1f}",
        usage.ru_maxrss // 1024,
        f"{unchanged:.2f}",
        f"{closed:.2f} ({closed / first:.1%})",
    )


def an_edit(data, folder):
    from llama_index.core import Document

    from benchmarks.llama import Llama

    paragraphs, words = [], 0
    for text in filter(str.isascii, common.real_passages(data, 2000)):
        if words < WORDS_IN_100_PAGES:
            paragraphs.append(text)
            words += len(text.split())
    before = "\n\n".join(paragraphs)
    after = before.replace(paragraphs[len(paragraphs) // 2], f"{paragraphs[len(paragraphs) // 2]} {EDIT}")
    file, store = folder / "manual.md", folder / "edited"
    file.write_text(before)
    common.command(store, "index", file, "--allow", "everyone")
    file.write_text(after)
    ours = common.command(store, "index", file, "--allow", "everyone")
    pipeline = Llama().pipeline()
    pipeline.run(documents=[Document(text=before, id_="manual")])
    theirs = timed(pipeline.run, documents=[Document(text=after, id_="manual")])
    return f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.0f}x"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with TemporaryDirectory() as scratch:
        heads = ("Files", "First run, s", "Peak memory, MB", "Unchanged, s", "Closing the folder, s")
        table(heads, [whole_runs(data, Path(scratch), count) for count in (1000, 10_000)])
        table(("Sourcegate, a whole command, s", "LlamaIndex, in process, s", "Ratio"), [an_edit(data, Path(scratch))])


if __name__ == "__main__":
    main()
