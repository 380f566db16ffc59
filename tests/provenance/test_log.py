"""The tree, the notes, and each kind of tampering."""

import json
import shutil
import sqlite3
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sourcegate.api.proofs.leaves import LEAF, leaf
from sourcegate.api.proofs.merkle import Tree, inclusion_path, leaf_hash, root_from_path
from sourcegate.catalog.backends import Sqlite
from sourcegate.catalog.database import Catalog
from sourcegate.provenance.log import Event, Log
from sourcegate.provenance.verifier import Verifier
from sourcegate.provenance.verify import verify
from tests.support import Site

# The reference vectors of Certificate Transparency.
CT_LEAVES = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657", "606162636465666768696a6b6c6d6e6f"]
CT_ROOTS = {
    0: "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    1: "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d",
    3: "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77",
    7: "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c",
    8: "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328",
}
CT_PATH_5_OF_8 = [
    "bc1a0643b12e4d2d7c77918f44e0f4f79a838b6cf9ec5b5c283e1f4d88599e6b",
    "ca854ea128ed050b41b35ffc1b87b8eb2bde461e9e3b5596ece6b9d5975a0ae0",
    "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
]


def test_the_published_tree_vectors():
    tree, completed, roots = Tree(), [], {0: Tree().root().hex()}
    for written in CT_LEAVES:
        tree = Tree(tree.size, tree.peaks)
        completed.append(tree.append(leaf_hash(bytes.fromhex(written))))
        roots[tree.size] = tree.root().hex()
    assert CT_ROOTS.items() <= roots.items()
    assert [sibling.hex() for sibling in inclusion_path(completed.__getitem__, 5, 8)] == CT_PATH_5_OF_8


def test_every_leaf_is_proved_in_every_tree():
    tree, completed = Tree(), []
    for size in range(1, 40):
        completed.append(tree.append(leaf_hash(bytes([size]))))
        for index in range(size):
            path = inclusion_path(completed.__getitem__, index, size)
            assert root_from_path(completed[index][:32], index, size, path) == tree.root()
            assert root_from_path(leaf_hash(b"other"), index, size, path) != tree.root()


def test_the_published_note_vector():
    """The test key of Go's sumdb/note, the reference implementation."""
    key = Ed25519PrivateKey.from_private_bytes(b64decode("AYEKFALVFGyNhPJEMzD1QIDr+Y7hfZx09iUvxdXHKDFz")[1:])
    verifier = Verifier("PeterNeumann", key.public_key().public_bytes_raw())
    assert Verifier.parse("PeterNeumann+c74f20a3+ARpc2QcUPDhMQegwxbzhKqiBfsVkmqq/LDE4izWy10TW") == verifier
    text = "If you think cryptography is the answer to your problem,\nthen you don't know what your problem is.\n"
    signed = "x08go/ZJkuBS9UG/SffcvIAQxVBtiFupLLr8pAcElZInNIuGUgYN1FFYC2pZSNXgKvqfqdngotpRZb6KE6RyyBwJnAM="
    assert verifier.note(text, key.sign(text.encode())) == f"{text}\n— PeterNeumann {signed}\n"


def test_a_leaf_is_canonical_json():
    entry = {**dict.fromkeys(LEAF), "user": '李"\\\n\x7f\u2028😀', "seq": 7}
    assert leaf(entry) == rfc8785.dumps(entry)


def test_concurrent_entries_verify_and_keep_queries_out_of_leaves(tmp_path):
    catalog = Catalog(Sqlite(tmp_path / "catalog.sqlite3"), "model", lambda: "UTC")
    log = Log(catalog, tmp_path / "log.key")
    events = [Event("ab"[n % 2], "search", "found", f"u{n}", None, "cli", {"n": n}, f"secret {n}") for n in range(80)]
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(log.record, events))) == 80
    with catalog.read() as db:
        assert [verify(db, log, tenant).size for tenant in "ab"] == [40, 40]
        assert not any(b"secret" in leaf(row) for row in db.exec_driver_sql("SELECT * FROM log_entry").mappings())


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("log"))
    site.publish({"pay.md": "# Pay\nThe salary is 90,000."})
    with site.serving_here():
        for _ in range(9):
            site.search("salary")
    shutil.rmtree(site.store / "qdrant")
    return site


@pytest.fixture
def copy(sound, site):
    shutil.copytree(sound.store, site.store)
    return site


def tamper(site, script):
    with closing(sqlite3.connect(site.store / "catalog.sqlite3")) as raw:
        raw.executescript(script)


COPY_OF_2 = "CREATE TEMP TABLE t AS SELECT * FROM log_entry WHERE seq = 2; UPDATE t SET receipt = 'x', seq = {};"
SHIFT = "UPDATE log_entry SET seq = -seq - 1 WHERE seq >= 4; UPDATE log_entry SET seq = -seq WHERE seq < 0;"


@pytest.mark.parametrize(
    ("tampering", "finding"),
    [
        ("UPDATE log_entry SET user = 'x' WHERE seq = 3", "entry 3 was changed"),
        ("UPDATE log_entry SET query = 'x' WHERE seq = 4", "query of entry 4 was changed"),
        ("UPDATE log_entry SET query = NULL WHERE seq = 4", "query of entry 4, or a later one"),
        ("UPDATE log_entry SET reply = substr(reply, 1, 40) WHERE seq = 5", "reply of entry 5"),
        ("UPDATE log_entry SET reply = x'01ffff' WHERE seq = 5", "reply of entry 5"),
        ("UPDATE log_entry SET detail = '{}' WHERE seq = 5", "detail of entry 5"),
        ("DELETE FROM log_entry WHERE seq = 6", "entry 6 is missing"),
        (
            "UPDATE log_entry SET seq = -seq WHERE seq IN (7, 8); UPDATE log_entry SET seq = 15 + seq WHERE seq < 0",
            "entry 7 was",
        ),
        (
            COPY_OF_2.format(4) + SHIFT + "INSERT INTO log_entry SELECT * FROM t",
            "entry 4 was changed, moved or inserted",
        ),
        ("DELETE FROM log_entry WHERE seq > 7", "holds 8 entries, and its signed head counts 10"),
        ("DELETE FROM log_entry WHERE seq > 7; UPDATE log_head SET size = 8", "head was signed for"),
        ("DELETE FROM log_mention WHERE seq = 2", "which entries name which documents"),
        ("UPDATE chunk SET text = replace(text, '90', '10')", 'stored text of "docs/pay.md"'),
        (
            "UPDATE chunk SET text = replace(text, '90', '10'); UPDATE body SET text = replace(text, '90', '10')",
            "docs/pay.md",
        ),
        ("DELETE FROM chunk; DELETE FROM body; DELETE FROM version", "version row 1 was removed"),
    ],
    ids=lambda value: value[:40],
)
def test_tampering_is_found_and_located(copy, tampering, finding):
    copy.ok("audit", "verify")
    tamper(copy, tampering)
    result = copy.run("audit", "verify")
    assert result.status == 1
    assert finding in result.err


def test_an_entry_rewritten_with_its_hash_is_found_by_its_subtree(copy):
    with closing(sqlite3.connect(copy.store / "catalog.sqlite3")) as raw, raw:
        raw.row_factory = sqlite3.Row
        forged = {**raw.execute("SELECT * FROM log_entry WHERE seq = 4").fetchone(), "user": "x"}
        raw.execute("UPDATE log_entry SET user = 'x', hashes = ? WHERE seq = 4", [leaf_hash(leaf(forged))])
    assert "one of entries 4 to 5" in copy.run("audit", "verify").err


def test_nothing_is_signed_on_top_of_an_altered_head(copy):
    tamper(copy, "DELETE FROM log_entry WHERE seq > 7; UPDATE log_head SET size = 8")
    assert "doesn't match its signature" in copy.run("list", "--as", "ann").err


def test_a_checkpoint_shows_a_rollback_and_a_fork(sound, copy):
    kept = copy.root / "checkpoint"
    copy.listed("ann")
    kept.write_bytes(copy.run("audit", "checkpoint").out.replace("\n", "\r\n").encode("utf-16"))
    copy.listed("ann")
    assert copy.ok("audit", "verify", "--since", kept)["size"] == 12
    shutil.rmtree(copy.store)
    shutil.copytree(sound.store, copy.store)
    assert "the checkpoint counts 11" in copy.run("audit", "verify", "--since", kept).err
    copy.listed("bob")
    copy.ok("audit", "verify")
    assert "forked" in copy.run("audit", "verify", "--since", kept).err
    kept.write_text(json.dumps(copy.ok("audit", "checkpoint")).replace("\\n11\\n", "\\n9\\n"))
    assert "does not match its own signature" in copy.run("audit", "verify", "--since", kept).err
