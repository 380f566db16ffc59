import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from hashlib import sha256

import pytest
import rfc8785

from sourcegate.catalog.database import Catalog
from sourcegate.provenance.log import LEAF, Event, Log, leaf
from sourcegate.provenance.merkle import Tree, leaf_hash
from sourcegate.provenance.verify import Tampered, verify


def by_the_rfc(leaves):
    if len(leaves) < 2:
        return sha256(b"\0" + leaves[0] if leaves else b"").digest()
    split = 1 << (len(leaves) - 1).bit_length() - 1
    return sha256(b"\1" + by_the_rfc(leaves[:split]) + by_the_rfc(leaves[split:])).digest()


def test_the_root_is_that_of_rfc_9162():
    tree, leaves = Tree(), []
    for number in range(70):
        assert tree.root() == by_the_rfc(leaves)
        leaves.append(bytes([number]))
        tree = Tree(tree.size, tree.peaks)
        tree.append(leaf_hash(leaves[-1]))


def test_a_leaf_is_canonical_json():
    entry = {**dict.fromkeys(LEAF), "user": '李"\\\n\x7f\u2028😀', "seq": 7}
    assert leaf(entry) == rfc8785.dumps(entry)


@pytest.fixture
def logged(tmp_path):
    catalog = Catalog(tmp_path / "catalog.sqlite3", "model", lambda: "UTC")
    log = Log(catalog, tmp_path / "log.key")
    events = [Event("t", "search", "found", f"u{n}", None, "cli", {"n": n}, f"secret {n}") for n in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(log.record, events))) == 40
    return catalog, log


def test_concurrent_entries_verify_and_keep_queries_out_of_leaves(logged):
    catalog, log = logged
    with catalog.read() as db:
        assert verify(db, log, "t").size == 40
        assert not any(b"secret" in leaf(row) for row in db.exec_driver_sql("SELECT * FROM log_entry").mappings())


@pytest.mark.parametrize(
    ("tampering", "finding"),
    [
        ("UPDATE log_entry SET user = 'x' WHERE seq = 3", "entry 3 was changed"),
        ("UPDATE log_entry SET query = 'x' WHERE seq = 4", "query of entry 4"),
        ("UPDATE log_entry SET detail = '{}' WHERE seq = 5", "detail of entry 5"),
        ("DELETE FROM log_entry WHERE seq = 6", "entry 6 is missing"),
        (
            "UPDATE log_entry SET seq = -seq WHERE seq IN (7, 8); UPDATE log_entry SET seq = 15 + seq WHERE seq < 0",
            "entry 7 was changed or moved",
        ),
        ("DELETE FROM log_entry WHERE seq > 30", "holds 31 entries"),
        ("DELETE FROM log_entry WHERE seq > 30; UPDATE log_head SET size = 31", "head was signed for"),
    ],
)
def test_tampering_is_found_and_located(logged, tampering, finding):
    catalog, log = logged
    with closing(sqlite3.connect(catalog.file)) as raw:
        raw.executescript(tampering)
    with catalog.read() as db, pytest.raises(Tampered, match=finding):
        verify(db, log, "t")
