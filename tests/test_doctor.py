"""`sourcegate doctor`, on services that are sound and on some that are not."""

import os
import threading
from contextlib import nullcontext
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import psycopg
import pytest

from sourcegate.catalog.backends import Postgres
from tests.gateway.test_oidc import provider, sign_in
from tests.servers.qdrant import shard
from tests.servers.qdrant.cluster import Failure

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def prepared(site):
    site.ok("prepare")


def amiss(site, *args):
    """By check, what did not pass."""
    result = site.run("doctor", "--json", *args)
    found = {one["check"]: f"{one['outcome']}: {one['detail']}" for one in result.json["checks"]}
    assert result.status == any(one.startswith("failed") for one in found.values())
    assert "hunter2" not in result.out and "qdrant-secret" not in result.out
    return {
        check: said for check, said in found.items() if not said.startswith("passed") and "--token-file" not in said
    }


def contents(url):
    with psycopg.connect(url) as db:
        tables = db.execute("SELECT schemaname, tablename FROM pg_tables WHERE schemaname !~ '^(pg_|information)'")
        rows = {name: db.execute('SELECT * FROM {}."{}"'.format(*name)).fetchall() for name in tables.fetchall()}
        return rows, db.execute("SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_'").fetchall()


def test_the_embedded_parts_are_checked_and_no_store_is_made(site):
    assert list(amiss(site)) == ["The store's catalog is sound"]
    assert not site.store.exists()
    site.ok("group", "add", "staff", "user:ann")
    assert "passed   Hidden passages move no score" in site.run("doctor").out
    assert not list(site.store.glob(".sourcegate-*"))
    (site.store / "catalog.sqlite3").write_bytes(b"x" * 8192)
    assert "sourcegate restore" in amiss(site)["The store's catalog is sound"]


def test_sound_services_pass_and_are_left_as_they_were(site, scale_out, qdrant, monkeypatch):
    scale_out()
    monkeypatch.setenv("SOURCEGATE_QDRANT_REPLICAS", "2")
    site.publish({"pay.md": "The salary is 90,000."})
    before = contents(url := os.environ["SOURCEGATE_DATABASE_URL"]), list(qdrant.collections)
    assert amiss(site) == {}
    assert (contents(url), list(qdrant.collections)) == before


def test_what_is_wrong_with_qdrant_is_named(site, qdrant, monkeypatch):
    monkeypatch.setenv("SOURCEGATE_QDRANT_URL", qdrant.url)
    assert "SOURCEGATE_QDRANT_API_KEY" in amiss(site)["It can be reached"]
    monkeypatch.setenv("SOURCEGATE_QDRANT_API_KEY", qdrant.api_key)
    site.publish({"pay.md": "The salary is 90,000."})
    qdrant.max_request_bytes, convert = 2**20, shard._filter
    monkeypatch.setattr(shard, "_filter", lambda given: convert(given and {**given, "must_not": []}))
    found = amiss(site)
    assert "found [1, 4, 5, 6], not [1, 6]" in found["Every search obeys every part of the filter"]
    assert found["A large request passes"].startswith("warning: A request of 8 MB")
    for whose in ("A store's", "A new"):
        assert "SOURCEGATE_QDRANT_REPLICAS=2" in found[f"{whose} collection has its replicas"]
    monkeypatch.setenv("SOURCEGATE_QDRANT_REPLICAS", "5")
    monkeypatch.setenv("SOURCEGATE_QDRANT_API_KEY", f"{qdrant.api_key}\n")
    assert "Qdrant made 3" in amiss(site)["A new collection has its replicas"]

    def refuse_indexes(route, body):
        if route == "PUT index":
            raise Failure(403, "Forbidden")

    qdrant.before = refuse_indexes
    assert "may manage collections" in amiss(site)["The checks that remain"]
    assert len(qdrant.collections) == 1


@pytest.mark.parametrize("page", ["<html>Welcome</html>", '{"status": "ok"}', ""])
def test_a_server_that_is_not_qdrant_is_named(site, monkeypatch, page):
    (site.root / "index.html").write_text(page)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site.root)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        monkeypatch.setenv("SOURCEGATE_QDRANT_URL", f"http://127.0.0.1:{other.server_port}")
        assert "is not Qdrant" in amiss(site)["It can be reached"]
        other.shutdown()


def test_the_encoder_is_checked_and_not_downloaded(site, monkeypatch):
    check = "The encoder is whole, and embeds a passage"
    monkeypatch.setenv("SOURCEGATE_DEVICE", "cuda")
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert amiss(site)[check].startswith("failed: SOURCEGATE_DEVICE=cuda needs the extra")
    monkeypatch.setenv("SOURCEGATE_CACHE", str(site.root / "cache"))
    assert (amiss(site)[check].startswith("skipped"), (site.root / "cache").exists()) == (True, False)


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_in_another_encoding_is_refused(site, postgres, monkeypatch, encoding):
    url = postgres.new_database(f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    monkeypatch.setenv("SOURCEGATE_DATABASE_URL", url)
    assert f"encoding is {encoding}" in amiss(site)["It can be reached"]
    assert f"encoding is {encoding}" in site.run("status").err


def test_what_is_wrong_with_postgresql_is_named(site, postgres, monkeypatch):
    def with_url(url):
        monkeypatch.setenv("SOURCEGATE_DATABASE_URL", url)
        return amiss(site)

    url = postgres.new_database()
    assert "does not exist" in with_url(f"{url}_gone")["It can be reached"]
    assert "primary" in with_url(f"{url}?options=-cdefault_transaction_read_only=on")["It takes Sourcegate's writes"]
    with psycopg.connect(url, autocommit=True) as db:
        db.execute(f"CREATE ROLE {(guest := db.info.dbname)} LOGIN")
    assert "GRANT CREATE ON DATABASE" in with_url(url.replace("test:", f"{guest}:"))["The checks that remain"]
    monkeypatch.setattr(Postgres, "lock", lambda self, name: nullcontext())  # As behind a pooler.
    found = with_url(f"{url}?options=-csynchronous_commit=off")
    assert ("is off" in found["A commit is durable"], "pooler" in found["A lock has one holder, and is freed"]) == (
        True,
        True,
    )
    assert contents(url)[0] == {}


def test_the_identity_provider_and_a_token_are_checked(site, monkeypatch):
    def found(token=None, **settings):
        with monkeypatch.context() as patched:
            for name, value in settings.items():
                patched.setenv(f"SOURCEGATE_OIDC_{name.upper()}", value)
            (file := site.root / "token").write_text(f"Bearer {token}\r\n", "utf-16")  # As PowerShell saves a header.
            own = amiss(site, *(["--token-file", file] if token else []))
        assert str(token) not in str(own)
        return " ".join(said for check, said in own.items() if "catalog" not in check)

    monkeypatch.setattr("sourcegate.retrieval.conformance.CHECKS", {})
    monkeypatch.setattr("sourcegate.catalog.conformance._in_scratch", lambda backend: ())
    with provider() as issuer:
        for name, value in {"ISSUER": issuer, "AUDIENCE": "sourcegate", "CLIENT_ID": "sourcegate"}.items():
            monkeypatch.setenv(f"SOURCEGATE_OIDC_{name}", value)
        token = sign_in(issuer, "ann", groups=["staff"])
        assert found(token, accept_id_tokens="true") == ""
        assert "failed: This is an ID token" in found(token)
        assert "does not list their groups" in found(token, accept_id_tokens="true", groups_claim="roles")
        assert "exactly the `iss`" in found(issuer=f"{issuer}/")
        assert "SOURCEGATE_OIDC_ALGORITHMS" in found(algorithms="ES256")
        assert "status 404" in found(issuer=f"{issuer}/realms/gone")
    assert "ConnectError" in found()
