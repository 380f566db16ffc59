"""`sourcegate doctor`, on services that are sound and on some that are not."""

import os
from contextlib import nullcontext

import psycopg
import pytest

from sourcegate.catalog.backends import Postgres
from tests.gateway.test_oidc import provider, sign_in
from tests.servers.qdrant import shard
from tests.servers.qdrant.cluster import Failure

pytestmark = pytest.mark.filterwarnings("ignore")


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
    assert "SOURCEGATE_QDRANT_REPLICAS=2" in found["A store's collection has its replicas"]

    def refuse_indexes(route, body):
        if route == "PUT index":
            raise Failure(403, "Forbidden")

    qdrant.before = refuse_indexes
    assert "may manage collections" in amiss(site)["The checks that remain"]
    assert len(qdrant.collections) == 1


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
            (file := site.root / "token").write_text(f"{token}\n")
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
