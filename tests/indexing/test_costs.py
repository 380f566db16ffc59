"""What a run may hold and do, beside what it is there for."""

import threading
import tracemalloc
from contextlib import closing
from sqlite3 import connect

from sourcegate import conflicts
from sourcegate.catalog import accounts
from sourcegate.indexing import directories, run
from sourcegate.retrieval.encoder import Encoder
from sourcegate.sources import folder
from tests.support import front

LOANS = "A student may borrow 5 books."


def test_a_sweep_holds_little_for_each_file(site, monkeypatch):
    monkeypatch.setattr(folder, "SETTLED_NS", 0)
    count, begin, told, peaks = 300, run._begin, run._told, []
    site.publish({f"part{n // 100}/note{n}.md": LOANS for n in range(count)})
    site.index()  # So that what is only loaded once is not counted.
    monkeypatch.setattr(run, "_begin", lambda *args: (tracemalloc.start(), begin(*args))[1])
    monkeypatch.setattr(run, "_told", lambda *args: (peaks.append(tracemalloc.get_traced_memory()[1]), told(*args))[1])
    try:
        assert site.index()["unchanged"] == count
    finally:
        tracemalloc.stop()
    assert peaks[0] / count < 3000


def test_statements_are_found_while_the_encoder_runs_and_are_stored(site, monkeypatch):
    embedding, analyse, passages = threading.Event(), conflicts.analyse, Encoder.passages
    monkeypatch.setattr(Encoder, "passages", lambda *args: (embedding.set(), passages(*args))[1])
    monkeypatch.setattr(conflicts, "analyse", lambda *args: analyse(*args) if embedding.wait(30) else b"too early")
    site.publish({"a.md": LOANS})
    with closing(connect(site.store / "catalog.sqlite3")) as db:
        assert db.execute("SELECT statements FROM chunk").fetchall() == [(analyse(LOANS),)]


def test_a_run_looks_up_only_the_groups_that_are_denied(site, monkeypatch):
    site.ok("group", "add", "temps", "user:bob")
    monkeypatch.delattr(accounts, "group_aliases")
    site.write({"a.md": front(LOANS, deny=["group:temps"]), "b.md": front(LOANS, deny=["group:tmps"])})
    assert list(site.failures("--allow", "everyone")) == ["b.md"]


def test_syncing_every_source_reads_the_machines_accounts_once(site, monkeypatch):
    site.write({"a/a.md": LOANS, "b/b.md": LOANS})
    for name in "ab":
        site.ok("source", "add", name, site.docs / name, "--permissions", "source")
    read, sync = [], directories.sync
    monkeypatch.setattr(directories, "sync", lambda *args: (read.append(args[1]), sync(*args))[1])
    site.ok("sync")
    site.ok("sync", "a")
    assert read == ["machine", "machine"]
