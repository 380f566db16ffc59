"""Several workers on one PostgreSQL and one shared index."""

import pytest
from sqlalchemy import text

from sourcegate.api.errors import Unavailable
from sourcegate.catalog.backends import Postgres
from sourcegate.catalog.database import Catalog
from sourcegate.telemetry.logs import JsonFormatter
from tests import soak_workers
from tests.support import Site, comparable

SEARCH = "POST /v1/search"
PAY = "The salary is 90,000."


@pytest.fixture
def scaled(site, scale_out):
    scale_out()
    site.publish({"pay.md": PAY})
    return site


def test_a_revocation_through_one_worker_holds_on_the_other_and_the_log_is_one(scaled, monkeypatch):
    other = Site(scaled.root / "other")
    assert "SOURCEGATE_LOG_KEY_FILE" in other.run("list", "--as", "ann").err
    monkeypatch.setenv("SOURCEGATE_LOG_KEY_FILE", str(scaled.store / "log.key"))
    monkeypatch.setenv("SOURCEGATE_PUBLIC_URL", "https://docs.example.com")
    key, admin = scaled.key("--user", "ann"), scaled.key("--user", "root", "--role", "admin")
    with scaled.serving_here() as first, other.serving_here() as second:
        assert comparable(first.ok(SEARCH, key, query="salary")) == comparable(second.ok(SEARCH, key, query="salary"))
        for allow in (["user:ann"], ["user:bob"], ["user:ann"]):
            first.ok("PUT /v1/documents", admin, id="n", text="Lunch\0 is at \uffff0 noon.", allow=allow)
            found = [one["text"] for one in second.ok(SEARCH, key, query="lunch")["evidence"]]
            assert found == ["Lunch\0 is at \uffff0 noon."] * (allow == ["user:ann"])
        second.ok("PUT /v1/blocks", admin, principal="user:ann", document="docs")
        assert first.ok(SEARCH, key, query="salary")["status"] == "not_found"
        assert first.call("POST /v1/history", key, document="a\0b").status_code in (404, 422)
    other.ok("erase", "n", "--yes")
    assert (scaled.texts("lunch"), other.ok("audit", "verify")["size"] > 10) == ([], True)


def test_an_outage_is_a_503_and_service_returns_by_itself(scaled, postgres, qdrant):
    key = scaled.key("--user", "ann")
    with scaled.serving_here() as server:
        for stop, start in ((postgres.crash, postgres.start), (qdrant.stop, qdrant.start)):
            stop()
            try:
                down = server.call(SEARCH, key, query="salary")
                assert [down.status_code, *(server.get(path).status_code for path in ("/readyz", "/healthz"))] == [
                    503,
                    503,
                    200,
                ]
                assert "hunter2" not in down.text
            finally:
                start()
            assert PAY in server.ok(SEARCH, key, query="salary")["context"]
        qdrant.forget()
        assert server.call(SEARCH, key, query="salary").status_code == 503
        assert PAY in server.ok(SEARCH, key, query="salary")["context"]


def test_the_cluster_settings_reach_the_server(site, scale_out, qdrant, monkeypatch):
    scale_out()
    monkeypatch.setenv("SOURCEGATE_QDRANT_SHARDS", "6")
    monkeypatch.setenv("SOURCEGATE_QDRANT_REPLICAS", "2")
    site.publish({"pay.md": PAY})
    (made,) = qdrant.created
    assert (made.shard_number, made.replication_factor, made.write_consistency_factor) == (6, 2, 1)
    assert made.hnsw_config.payload_m == 0
    site.ok("reindex")
    assert (len(qdrant.created), len(qdrant.collections), site.texts("salary")) == (2, 1, [PAY])
    qdrant.version = "1.18.2"
    assert "Upgrade it to 1.19" in site.run("search", "salary", "--as", "ann").err
    qdrant.version = "1.19.0"
    monkeypatch.setenv("SOURCEGATE_QDRANT_API_KEY", "wrong")
    assert "status 401" in site.run("search", "salary", "--as", "ann").err


def test_a_short_soak(postgres, qdrant, tmp_path):
    assert soak_workers.soak(20, tmp_path, postgres, qdrant)["kills"] >= 2


def test_a_database_that_dies_under_a_streamed_read_is_an_outage_and_logs_no_stack(postgres, caplog):
    catalog = Catalog(Postgres(postgres.new_database()), "model", lambda: "UTC")
    try:
        with pytest.raises(Unavailable), catalog.read() as db:
            rows = db.execute(text("SELECT generate_series(1, 100)").execution_options(yield_per=1))
            postgres.crash()
            rows.close()
    finally:
        postgres.start()
        catalog.close()
    logged = [JsonFormatter().format(record) for record in caplog.records]
    assert logged and "Traceback" not in "".join(logged)
