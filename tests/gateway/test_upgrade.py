"""A store and a backup of format 0001, in which that release had wrongly reopened text in seven ways.

Its key signs nothing else, and the reader's key opens nothing else.
"""

import lzma
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import create_engine

from sourcegate.gateway.store import Store
from sourcegate.settings import load_settings
from tests.store_formats import fill_format, rewind
from tests.support import comparable

FIXTURE = Path(__file__).with_name("reopened")
ANNS_KEY = "sg_c8beeac16a72_K373ZYxVmlr_6PpCWjWH0M5PHbOIFZXloLzVSFyoghE"
NOW = {"for all.", "with its own readers.", "about rooms.", "about the trip to the coast.", "about loans: 5 books."}


def unpack(name, folder):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(lzma.decompress((FIXTURE / f"{name}.xz").read_bytes()))
    return folder / name


def into_postgresql(catalog):
    source = create_engine(f"sqlite:///{catalog}")
    target = create_engine(os.environ["SOURCEGATE_DATABASE_URL"].replace("postgresql:", "postgresql+psycopg:"))
    with source.connect() as old, target.begin() as db:
        fill_format(db, "0001", lambda table: old.execute(table.select()).mappings().all())
    source.dispose()
    target.dispose()


def notices(site, user, *args):
    return {text.removeprefix("A notice ") for text in site.texts("notice", user, "--limit", 50, *args)}


@pytest.mark.parametrize("way", ["opened", "restored", "restored over itself"])
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_it_opens_whole_and_what_had_reopened_is_closed(site, way, database, request, monkeypatch):
    if database == "postgresql":
        request.getfixturevalue("scale_out")()
    monkeypatch.delattr("sourcegate.retrieval.encoder.Encoder.passages")
    if way != "restored":
        unpack("log.key", site.store)
        catalog = unpack("catalog.sqlite3", site.store if database == "sqlite" else site.root)
        if database == "postgresql":
            into_postgresql(catalog)
    if way != "opened":
        site.ok("restore", unpack("backup", site.root), "--yes", "--confirm")
    assert notices(site, "ann") == NOW
    assert notices(site, "hal") - NOW == {
        "in a record, today.",
        "that nothing is planned.",
        "about old fees.",
        "about the merger, which is to be signed in spring.",
        "about keys.",
    }
    earlier = [notices(site, user, "--as-of", "2020-06-01") for user in ("ann", "hal")]
    assert ["about salaries." in seen for seen in earlier] == [False, True]
    assert "about loans: 3 books." in earlier[0]
    site.ok("audit", "verify", "--since", FIXTURE / "checkpoint")
    with site.serving_here() as server:
        assert server.ok("POST /v1/fetch", ANNS_KEY, citation="jexplmszp2kf")["text"].endswith("5 books.")
    folder, records = site.ok("status")["sources"]
    assert (folder["closed"], records["allow"]) == (["h/failing.md", "h/toml.md"], ["user:hal"])
    assert "Keys" not in str(site.ok("access", "explain", "ann", "h/rooms.md"))
    assert site.ok("audit", "exposure", "h/old/moved.md")["document"] == "h/moved.md"


def test_a_migration_that_is_cut_short_leaves_the_old_format(site, monkeypatch):
    unpack("log.key", site.store)
    catalog = unpack("catalog.sqlite3", site.store)
    with closing(sqlite3.connect(catalog)) as raw, raw:
        raw.execute("CREATE TRIGGER full BEFORE UPDATE ON store BEGIN SELECT abs(-9223372036854775808); END")
    assert site.run("status").status == 1
    with closing(sqlite3.connect(catalog)) as raw, raw:
        assert raw.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]
        raw.execute("DROP TRIGGER full")
    with monkeypatch.context() as patch:
        patch.setattr("sourcegate.catalog.store.mark_upgraded", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        assert site.run("status").status == 130
    assert notices(site, "ann") == NOW


def test_chunks_of_format_0002_learn_their_places(either_site):
    site, filler = either_site, "This holds for every cluster that the team runs, in each region and at any hour. " * 3
    text = f"# Nodes\r\nStop it.\0\uffff {filler}\r\n \r\nWait. {filler}\n\n<!-- a remark -->\n\nPrune it. {filler}"
    site.records({"id": "nodes", "text": text})
    before = comparable(site.ok("read", "nodes", "--as", "ann"))
    assert [one["text"][:5] for one in before["evidence"]] == ["Stop ", "Prune"]
    with closing(Store(load_settings(str(site.store)))) as store, store.catalog.write() as db:
        rewind(db, "0002")
    assert comparable(site.ok("read", "nodes", "--as", "ann")) == before
    site.ok("audit", "verify")
