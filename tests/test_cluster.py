"""A Qdrant cluster that fails as Qdrant does. The catalog is SQLite here, and PostgreSQL in `test_scale_out`."""

import re
import shutil
import threading
import time

import pytest
from qdrant_client import QdrantClient

from sourcegate.indexing.qdrant import errand, following
from sourcegate.retrieval.server import collection as writing
from tests.servers.qdrant.cluster import Failure
from tests.servers.qdrant.rest import WRITES
from tests.servers.qdrant.shard import Update, upsert
from tests.support import Site, eventually, put

SEARCH, PUT = "POST /v1/search", "PUT /v1/documents"
PAY, LUNCH = "The salary is 90,000.", "Lunch is at noon."
TOKEN = "a-token-for-the-metrics"


@pytest.fixture
def clustered(site, qdrant, monkeypatch):
    monkeypatch.setenv("SOURCEGATE_QDRANT_URL", qdrant.url)
    monkeypatch.setenv("SOURCEGATE_QDRANT_API_KEY", qdrant.api_key)
    monkeypatch.setenv("SOURCEGATE_QDRANT_REPLICAS", "3")
    monkeypatch.setenv("SOURCEGATE_METRICS_TOKEN", TOKEN)
    return site


@pytest.fixture
def hasty(monkeypatch):
    """Tries come as often, with less of a pause between them."""
    monkeypatch.setattr("random.uniform", lambda low, high: low / 50)


def failing(qdrant, status, when=lambda body: True, times=10**9, **headers):
    left = iter(range(times))

    def before(route, body):
        if route in WRITES and when(body) and next(left, None) is not None:
            raise Failure(status, "It failed", **headers)

    qdrant.before = before


def mend(qdrant):
    qdrant.before = lambda route, body: None


def holds(point):
    return lambda body: any(isinstance(one, dict) and one["id"] == point for one in body["points"])


def notes(count, **more):
    return [{"id": f"n{n}", "text": f"Note {n} is about shelf {n % 7}.", **more} for n in range(count)]


def texts(server, key, query):
    return [one["text"] for one in server.ok(SEARCH, key, query=query)["evidence"]]


def metric(server, name):
    scraped = server.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
    return float(re.search(rf"^sourcegate_{re.escape(name)} (\S+)", scraped, re.MULTILINE)[1])


def scores(site, *queries):
    return [[(one["text"], one["score"]) for one in site.search(query)["evidence"]] for query in queries]


def held(qdrant):
    """How many passages the one collection has."""
    (collection,) = qdrant.collections.values()
    passages = {"filter": {"must": [{"key": "tenant", "match": {"value": "default"}}]}}
    return sum(shard.count(passages) for shard in collection.readers(qdrant.nodes[0]))


def test_an_edit_lands_while_a_node_is_down_and_the_node_catches_up(clustered, qdrant):
    clustered.publish({"pay.md": PAY})
    qdrant.fail(0)
    put(clustered, {"id": "lunch", "text": LUNCH})
    assert (clustered.texts("salary"), clustered.texts("lunch")) == ([PAY], [LUNCH])
    qdrant.recover()
    qdrant.fail(1), qdrant.fail(2)
    assert clustered.texts("lunch") == [LUNCH]


QUESTIONS = ("red fox", "grey wolf den", "fox river", "wollf")
VISIBLE = [
    {"id": f"v{n}", "text": f"A {colour} {animal} lives by the {place}."}
    for n, (colour, animal, place) in enumerate(
        (colour, animal, place)
        for colour in ("red", "grey")
        for animal, places in (("fox", ("den", "river", "old river den")), ("wolf", ("hill", "den")))
        for place in places
    )
]


def test_hidden_means_absent_on_many_shards_and_scores_are_the_embedded_ones(site, request):
    alone = Site(site.root / "embedded")
    put(alone, *VISIBLE)
    expected = scores(alone, *QUESTIONS)
    request.getfixturevalue("clustered")
    put(site, *({"id": f"h{n}", "text": "A red fox. " * n, "allow": ["user:bob"]} for n in range(1, 6)))
    put(site, *VISIBLE)
    assert all(expected) and scores(site, *QUESTIONS) == expected


def test_counts_that_a_server_keeps_follow_every_change(clustered, qdrant):
    put(clustered, *VISIBLE)
    reader, admin = clustered.key("--user", "ann"), clustered.key("--user", "root", "--role", "admin")
    fox = {"id": "fox", "text": "A red fox, and a red fox."}
    with clustered.serving_here() as server:

        def served():
            return [(one["text"], one["score"]) for one in server.ok(SEARCH, reader, query="red den")["evidence"]]

        seen = [served()]
        for readers in (["everyone"], ["user:bob"], ["everyone"]):
            server.ok(PUT, admin, **fox, allow=readers)
            server.ok(PUT, admin, id="hidden", text=f"A den for {readers}.", allow=["user:bob"])
            seen.append(served())
        assert seen[0] == seen[2] != seen[1] == seen[3] == scores(clustered, "red den")[0]
        server.ok("DELETE /v1/documents", admin, id="fox")
        asked = []
        qdrant.before = lambda route, body: asked.extend(one["limit"] for one in body.get("searches", ()))
        assert (served(), asked) == (seen[0], [1])  # Only the point that changed was looked at.


def test_a_revocation_that_cannot_be_written_holds_and_its_text_moves_no_score(clustered, qdrant, hasty):
    put(clustered, *VISIBLE)
    expected = scores(clustered, *QUESTIONS)
    foxes = [{"id": f"h{n}", "text": "A red fox. " * n} for n in range(1, 6)]
    put(clustered, *foxes)
    assert scores(clustered, *QUESTIONS) != expected
    failing(qdrant, 500)
    put(clustered, *({**one, "allow": ["user:bob"]} for one in foxes[1:]))
    clustered.run("delete", "h1")
    assert scores(clustered, *QUESTIONS) == expected


def test_requests_are_batched_by_size(clustered, qdrant, monkeypatch):
    qdrant.max_request_bytes = 100_000
    monkeypatch.setattr(writing, "REQUEST_BYTES", 100_000)
    put(clustered, *notes(40))
    assert clustered.texts("note 39")[0].startswith("Note 39")
    assert 50_000 < max(size for _, size in qdrant.requests) <= 100_000


def test_a_request_over_a_lower_limit_is_split(clustered, qdrant):
    qdrant.max_request_bytes = 100_000
    put(clustered, *notes(40))
    assert clustered.texts("note 39")[0].startswith("Note 39")
    assert held(qdrant) == 40


@pytest.mark.parametrize("status", [400, 500])
def test_a_point_that_cannot_be_written_holds_up_no_other_and_is_written_later(clustered, qdrant, hasty, status):
    put(clustered, {"id": "pay", "text": PAY})
    reader, admin = clustered.key("--user", "ann"), clustered.key("--user", "root", "--role", "admin")
    stranger = clustered.key("--user", "root", "--role", "admin", "--tenant", "other")
    with clustered.serving_here() as server:
        failing(qdrant, status, holds(2))
        server.ok(PUT, admin, id="stuck", text="The zebra is striped.", allow=["everyone"])
        server.ok(PUT, admin, id="lunch", text=LUNCH, allow=["everyone"])
        assert [texts(server, reader, query) for query in ("lunch", "salary", "zebra")] == [[LUNCH], [PAY], []]
        index = server.ok("GET /v1/status", admin)["index"]
        assert (index["state"], index["unwritten"], f"status {status}" in index["cause"]) == ("behind", ["stuck"], True)
        assert server.ok("GET /v1/status", stranger)["index"]["unwritten"] == []
        assert "takes it: stuck" in clustered.run("status").out
        assert server.get("/readyz").json() == {"status": "behind"}
        assert (metric(server, "index_unwritten_points"), metric(server, 'index_state{state="behind"}')) == (1, 1)
        mend(qdrant)
        eventually(lambda: metric(server, 'index_state{state="ok"}'))  # With no search to prompt it.
        assert texts(server, reader, "zebra") == ["The zebra is striped."]


def test_a_run_fails_if_qdrant_refuses_one_of_its_passages(clustered, qdrant, hasty):
    clustered.publish({"pay.md": PAY})
    failing(qdrant, 400, holds(2))
    (clustered.root / "docs/lunch.md").write_text(LUNCH)
    again = ("index", clustered.root / "docs", "--allow", "everyone")
    refused = clustered.run(*again)
    assert (refused.status, "docs/lunch.md are not in the search index" in refused.err) == (1, True)
    mend(qdrant)
    assert (clustered.run(*again).status, clustered.texts("lunch")) == (0, [LUNCH])


def test_searches_go_on_and_serve_starts_while_no_write_lands(clustered, qdrant, hasty):
    put(clustered, {"id": "pay", "text": PAY}, {"id": "lunch", "text": LUNCH})
    assert clustered.texts("salary") == [PAY]
    qdrant.fail(0), qdrant.fail(1)
    put(clustered, {"id": "pay", "text": PAY, "allow": ["user:bob"]})
    reader = clustered.key("--user", "ann")
    with clustered.serving_here() as server:
        assert [texts(server, reader, query) for query in ("salary", "lunch")] == [[], [LUNCH]]
        assert (server.get("/readyz").json(), metric(server, "index_failing_seconds") > 0) == (
            {"status": "behind"},
            True,
        )
        assert re.search(r"Search index: behind since .*status 500", clustered.run("status").out)
        qdrant.recover()
        eventually(lambda: metric(server, 'index_state{state="ok"}'))
    assert clustered.texts("salary", "bob") == [PAY]


def test_a_write_that_hangs_is_waited_for_once(clustered, qdrant, monkeypatch):
    put(clustered, {"id": "pay", "text": PAY})
    reader, released = clustered.key("--user", "ann"), threading.Event()
    with clustered.serving_here() as server:
        monkeypatch.setattr(errand, "STALLED_SECONDS", 0.5)
        qdrant.before = lambda route, body: route in WRITES and released.wait(60) and None
        put(clustered, {"id": "lunch", "text": LUNCH})
        assert [texts(server, reader, query) for query in ("salary", "lunch")] == [[PAY], []]
        assert eventually(lambda: server.get("/readyz").json() == {"status": "behind"}, 10)
        released.set()
        eventually(lambda: texts(server, reader, "lunch"))


def test_metadata_that_comes_late_costs_no_collection(clustered, qdrant):
    clustered.publish({"pay.md": PAY})
    qdrant.nodes[0].knows = {name: {} for name in qdrant.collections}
    qdrant.fail(1), qdrant.fail(2)  # So that it is the one that is asked.
    clustered.run("search", "salary", "--as", "ann")
    assert [route for route, _ in qdrant.requests if route == "DELETE"] == []
    assert clustered.texts("salary") == [PAY]


def test_a_peer_that_lags_costs_no_collection(clustered, qdrant):
    put(clustered, *notes(5))

    def lag_once_it_is_made(route, body):
        if route == "PUT points" and qdrant.nodes[0].knows is None:
            qdrant.lag(0)

    qdrant.before = lag_once_it_is_made
    for _ in range(4):
        clustered.search("note")
    mend(qdrant)
    qdrant.recover()
    assert (len(qdrant.created), held(qdrant), len(clustered.texts("note"))) == (1, 5, 5)


def test_readiness_needs_the_key_and_every_shard(clustered, qdrant, monkeypatch):
    monkeypatch.setenv("SOURCEGATE_QDRANT_REPLICAS", "1")
    clustered.publish({"pay.md": PAY})
    with clustered.serving_here() as server:
        assert server.get("/readyz").json() == {"status": "ok"}
        qdrant.fail(1)
        assert server.get("/readyz").status_code == 503
        assert metric(server, 'index_state{state="down"}') == 1
        qdrant.recover()
        key, qdrant.api_key = qdrant.api_key, "rotated"
        assert server.get("/readyz").status_code == 503
        assert "SOURCEGATE_QDRANT_API_KEY" in clustered.ok("status")["index"]["cause"]
        qdrant.api_key = key
        qdrant.forget()
        eventually(lambda: server.get("/readyz").json() == {"status": "ok"})  # With no search to prompt it.
        assert held(qdrant) == 1


def test_a_rate_limit_is_waited_out_and_a_passing_error_tried_again(clustered, qdrant):
    clustered.publish({"pay.md": PAY})
    failing(qdrant, 429, times=1, Retry_After=1)
    began = time.monotonic()
    clustered.publish({"lunch.md": LUNCH})
    assert (held(qdrant), time.monotonic() - began > 1) == (2, True)
    failures = iter([Failure(503, "Shard is not ready")])

    def fail_once(route, body):
        if route == "POST points/query" and (failure := next(failures, None)):
            raise failure

    qdrant.before = fail_once
    assert clustered.texts("lunch") == [LUNCH]


def test_a_write_that_timed_out_is_not_taken_for_done(clustered, qdrant, hasty):
    clustered.publish({"pay.md": PAY})
    qdrant.before = lambda route, body: route in WRITES and {"status": "wait_timeout"}
    clustered.write({"lunch.md": LUNCH})
    assert "timed out" in clustered.run("index", clustered.docs, "--allow", "everyone").err


def test_new_readers_of_a_missing_point_write_it_whole(clustered, qdrant):
    put(clustered, {"id": "pay", "text": PAY, "allow": ["user:bob"]})
    reader = clustered.key("--user", "ann")
    with clustered.serving_here() as server:
        for replica in next(iter(qdrant.collections.values())).replicas:
            replica.shard.update(Update.delete_points([1]))
        put(clustered, {"id": "pay", "text": PAY})
        assert texts(server, reader, "salary") == [PAY]


def test_a_first_build_goes_on_from_where_it_stopped(clustered, qdrant, hasty, monkeypatch):
    monkeypatch.setattr(following, "BATCH", 4)
    put(clustered, *notes(10))
    sent = []

    def fail_after_a_batch(route, body):
        if route == "PUT points" and len(sent) >= 4:
            raise Failure(500, "It failed")
        sent.extend(body["points"] if route == "PUT points" else ())

    qdrant.before = fail_after_a_batch
    assert "status 500" in clustered.run("search", "note", "--as", "ann").err
    qdrant.before = lambda route, body: sent.extend(body["points"] if route == "PUT points" else ())
    assert clustered.texts("note 9")[0].startswith("Note 9")
    assert [point["id"] for point in sent if point["vector"]] == list(range(1, 11))


def test_points_that_were_lost_or_left_are_mended_in_place(clustered, qdrant, monkeypatch):
    monkeypatch.setattr(following, "COMPARED", 4)
    put(clustered, *notes(10))
    clustered.search("note")
    (collection,) = qdrant.collections.values()
    collection.write({at: Update.delete_points(ids) for at, ids in collection.routed([2, 3, 9]).items()})
    stray = {"id": 77, "vector": {}, "payload": {"tenant": "default"}}
    collection.write({at: upsert([stray]) for at in collection.routed([77])})
    assert (len(clustered.texts("note")), held(qdrant), len(qdrant.created)) == (10, 10, 1)


def test_a_server_or_a_catalog_that_was_put_back_is_noticed(clustered, qdrant):
    def readers(*allow):
        put(clustered, {"id": "pay", "text": PAY, "allow": list(allow)})

    readers("user:bob")
    assert clustered.texts("salary") == []
    shutil.copytree(clustered.store, copy := clustered.root / "copy")
    readers("user:ann")
    qdrant.before = lambda route, body: route in WRITES and {"status": "completed"}  # As if undone by a snapshot.
    clustered.search("salary")
    mend(qdrant)
    assert clustered.texts("salary") == [PAY]
    clustered.store = copy
    assert clustered.texts("salary", "bob") == [PAY]


def test_an_erasure_is_not_reported_while_its_points_remain(clustered, qdrant, hasty):
    clustered.publish({"pay.md": PAY, "lunch.md": LUNCH})
    failing(qdrant, 400, lambda body: isinstance(body["points"][0], int))
    assert "still in the search index" in clustered.run("erase", "docs/pay.md", "--yes").err
    assert clustered.texts("salary") == []
    mend(qdrant)
    clustered.ok("erase", "docs/pay.md", "--yes")
    assert held(qdrant) == 1


def test_the_old_collection_serves_during_a_reindex_and_only_the_stores_own_are_dropped(clustered, qdrant):
    clustered.publish({"pay.md": PAY})
    (name,) = qdrant.collections
    earlier_release, foreign = f"{name.rpartition('_')[0]}_0badcafe", "sourcegate_0123456789abcdef_0badcafe"
    client = QdrantClient(qdrant.url, api_key=qdrant.api_key, check_compatibility=False)
    for other in (earlier_release, foreign):
        client.create_collection(other, {"dense": {"size": 2, "distance": "Dot"}})
    reader, found = clustered.key("--user", "ann"), []
    with clustered.serving_here() as server:
        qdrant.before = lambda route, body: found.append(texts(server, reader, "salary")) if route in WRITES else None
        clustered.ok("reindex")
        mend(qdrant)
        assert [*found[:1], texts(server, reader, "salary")] == [[PAY], [PAY]]
    assert (len(qdrant.collections), set(qdrant.collections) & {name, earlier_release, foreign}) == (2, {foreign})


def test_a_search_waits_for_no_other_tenants_points(clustered, qdrant):
    clustered.publish({"pay.md": PAY})
    key, others = clustered.key("--user", "ann"), clustered.key("--user", "ann", "--tenant", "b")
    with clustered.serving_here() as server:
        assert texts(server, key, "salary") == [PAY]
        written = []
        qdrant.before = lambda route, body: written.append(route in WRITES)
        admin = clustered.key("--user", "root", "--role", "administrator", "--tenant", "b")
        server.ok(PUT, admin, id="lunch", text=LUNCH, allow=["everyone"])
        assert texts(server, key, "salary") == [PAY] and not any(written)
        assert texts(server, others, "lunch") == [LUNCH] and any(written)
