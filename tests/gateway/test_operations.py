"""Probes, telemetry, limits and shutdown."""

import json
import logging
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from select import select
from subprocess import PIPE
from typing import get_args

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client import REGISTRY

from sourcegate.api.errors import Code, SourcegateError, Unavailable
from sourcegate.gateway.reader import Reader
from sourcegate.gateway.store import Store
from sourcegate.telemetry.logs import FAILED, JsonFormatter
from tests.support import Site, call_tool, headers

QUESTION = "Where is the zanzibar ledger?"
TOKEN = "a-token-for-metrics"
SEARCH = "POST /v1/search"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("operations"))
    site.publish({"zanzibar.md": "The zanzibar ledger is in the blue drawer."})
    return site


@pytest.fixture
def key(library):
    return library.key("--user", "zanzibar-clerk")


@pytest.fixture
def admin(library):
    return library.key("--user", "root", "--role", "administrator")


@pytest.fixture
def serving(library, monkeypatch):
    def start(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"SOURCEGATE_{name.upper()}", str(value))
        return library.serving_here()

    return start


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def console_search(server, key, query=QUESTION):
    """Or the refusal to sign in, which is all that a caller over a limit gets."""
    signing_in = server.post("/console/sign-in", data={"key": key}, headers={"Origin": server.url})
    return server.get("/console/search", params={"q": query}) if signing_in.is_redirect else signing_in


def begun(server, sent, path="/v1/search", method="POST"):
    """A request whose head has gone, and none of its body."""
    connection = HTTPConnection(server.base_url.host, server.base_url.port, timeout=60)
    connection.request(method, path, headers={"Content-Type": "application/json", **sent})
    return connection


def test_readiness_follows_the_store_and_health_does_not(serving, monkeypatch):
    def down(_):
        raise Unavailable("db.internal is down")

    with serving() as server:
        assert server.get("/readyz").status_code == 200
        with monkeypatch.context() as patch:
            patch.setattr(Store, "check", down)
            response = server.get("/readyz")
            assert (response.status_code, response.headers["retry-after"]) == (503, "1")
            assert "db.internal" not in response.text
            assert server.get("/healthz").status_code == 200
        assert server.get("/readyz").status_code == 200


def test_only_the_metrics_token_reads_metrics(serving, admin):
    with serving() as server:
        assert server.get("/metrics", headers=headers(admin)).status_code == 404
    with serving(metrics_token=TOKEN) as server:
        statuses = [server.get("/metrics", headers=sent).status_code for sent in ({}, headers(admin), headers(TOKEN))]
    assert statuses == [401, 401, 200]


def test_every_door_is_counted_and_traced_and_nothing_is_quoted(serving, key, monkeypatch, caplog):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    caplog.set_level(logging.DEBUG, "sourcegate")
    caplog.handler.setFormatter(JsonFormatter())
    parent = {"traceparent": f"00-{7:032x}-{9:016x}-01", "tracestate": "a=zanzibar"}

    def fail(_, request):
        raise KeyError(request.query)

    with serving(metrics_token=TOKEN) as server:
        server.post("/v1/search", json={"query": QUESTION}, headers=headers(key) | parent)
        console_search(server, key)
        for mode in ({}, {"mode": "legacy"}):
            call_tool(server.mcp(key, **mode), "search", query=QUESTION)
        call_tool(server.mcp(key), "zanzibar")
        server.get("/zanzibar?q=zanzibar")
        server.get("/cite/zanzibar")
        monkeypatch.setattr(Reader, "search", fail)
        failed = server.call(SEARCH, key, query=QUESTION)
        assert (failed.status_code, failed.json()) == (500, {"detail": FAILED, "code": "internal"})
        assert console_search(server, key).status_code == 500
        tool = call_tool(server.mcp(key), "search", query=QUESTION)
        assert tool.is_error
        metrics = server.get("/metrics", headers=headers(TOKEN)).text
    # The MCP client runs in this process too, and makes spans of its own.
    spans = [span for span in exporter.get_finished_spans() if span.kind != trace.SpanKind.CLIENT]
    provider.shutdown()

    for door in ("http", "mcp", "console"):
        for status in (200, 500):
            assert f'sourcegate_requests_total{{door="{door}",operation="search",status="{status}"}}' in metrics
    assert 'sourcegate_stage_seconds_count{stage="retrieve"}' in metrics
    *stages, request = (span for span in spans if span.context.trace_id == 7)
    assert [stage.name for stage in stages] == ["scope", "retrieve", "recheck", "rank", "resolve", "pack"]
    assert all(stage.parent == request.context for stage in stages)
    assert request.start_time <= stages[0].start_time < stages[-1].end_time <= request.end_time
    assert sum(span.name == "pack" for span in spans) == 4
    assert [json.loads(line).get("error") for line in caplog.text.splitlines()].count("KeyError") == 3
    said = "".join([metrics, caplog.text, failed.text, tool.content[0].text, *(span.to_json() for span in spans)])
    assert "zanzibar" not in said
    assert key not in said


@pytest.mark.parametrize("path", ["/v1/search", "/v1/groups/add", "/mcp"])
def test_a_large_body_is_refused_unread(serving, key, path):
    with serving() as server:
        assert begun(server, {"Content-Length": 100_000}, path).getresponse().status == 401
        assert begun(server, {"Content-Length": 5_000_000, **headers(key)}, path).getresponse().status == 413


def test_a_body_of_no_stated_length_is_counted_and_a_slow_one_is_dropped(serving, key, admin):
    with serving(max_body_bytes=100_000, max_body_seconds=2) as server:
        for sent, status in (({}, 401), (headers(key), 413)):
            assert server.post("/v1/search", content=iter([b" " * 60_000] * 2), headers=sent).status_code == status
        server.ok("POST /v1/groups/add", admin, group="all", members=[f"user:{n:0200}" for n in range(600)])
        slow = begun(server, {"Content-Length": 10}).getresponse()
        assert (slow.status, json.load(slow)["code"], slow.headers["connection"]) == (408, "too_slow", "close")


def stalled(server, key, route=SEARCH, length=100_000):
    """An upload that the server has begun to wait for."""
    method, path = route.split()
    connection = begun(server, {"Content-Length": length, "Expect": "100-continue", **headers(key)}, path, method)
    assert connection.sock.recv(1024).startswith(b"HTTP/1.1 100")
    return connection


def search_of(size):
    return json.dumps({"query": QUESTION}).encode().ljust(size)


def upload(server, key, size=100_000):
    return server.post(
        "/v1/search", content=search_of(size), headers=headers(key) | {"Content-Type": "application/json"}
    )


def test_stalled_uploads_hold_no_turn_in_any_lane(serving, key, admin):
    with serving(max_concurrent=2, max_queue=0) as server, ExitStack() as held:
        routes = [SEARCH, "POST /mcp", "PUT /v1/blocks", "DELETE /v1/keys", "GET /readyz"] * 5
        first, *_ = (held.enter_context(closing(stalled(server, key, route))) for route in routes)
        assert server.get("/readyz").status_code == 200
        server.ok(SEARCH, key, query=QUESTION)
        assert server.ok("DELETE /v1/keys", admin, id=key)["changed"]
        first.send(search_of(100_000))
        assert first.getresponse().status == 401


def test_a_credential_has_only_so_many_uploads(library, serving, key):
    with serving(max_uploads=1) as server:
        with closing(stalled(server, key)) as first:
            refused = begun(server, {"Content-Length": 100_000, **headers(key)}).getresponse()
            assert (refused.status, refused.headers["connection"]) == (429, "close")
            assert upload(server, library.key("--user", "other")).status_code == 200
            first.send(search_of(100_000))
            assert first.getresponse().status == 200
        with closing(stalled(server, key)):
            pass
        until(lambda: upload(server, key).status_code == 200)


@pytest.mark.parametrize(("room", "count", "status", "others"), [(10**9, 5, 429, 200), (300_000, 4, 503, 503)])
def test_the_bytes_of_uploads_are_bounded_for_a_credential_and_for_all(
    library, serving, key, room, count, status, others
):
    other = library.key("--user", "other")
    with serving(max_body_bytes=100_000, max_upload_bytes=room) as server:
        with ExitStack() as held:
            connections = [held.enter_context(closing(stalled(server, key))) for _ in range(count)]
            for connection in connections:
                connection.send(search_of(90_000))
            (answered,), _, _ = select([connection.sock for connection in connections], [], [], 60)
            assert int(answered.recv(1024).split()[1]) == status
            until(lambda: upload(server, other).status_code == others)
        until(lambda: upload(server, key).status_code == 200)


def test_every_error_has_its_code(serving, key, admin):
    with serving(max_query_characters=10) as server:
        refusals = {
            (401, "unauthenticated"): server.call(SEARCH, "sg_wrong", query="x"),
            (403, "forbidden"): server.call(SEARCH, admin, query="x"),
            (404, "not_found"): server.get("/v1/nowhere"),
            (405, "wrong_method"): server.get("/v1/search"),
            (413, "too_large"): server.call(SEARCH, key, query=QUESTION),
            (422, "invalid"): server.call("POST /retrieval", key),
            (400, "invalid"): server.post(
                "/v1/search", content=b'"\xff"', headers={"Content-Type": "application/json"}
            ),
        }
        schema = server.get("/openapi.json").json()
    for (status, code), response in refusals.items():
        assert (response.status_code, response.json()["code"], list(response.json())) == (
            status,
            code,
            ["detail", "code"],
        )
    assert refusals[405, "wrong_method"].headers["allow"] == "POST"
    (reference,) = {
        response["content"]["application/json"]["schema"]["$ref"]
        for methods in schema["paths"].values()
        for operation in methods.values()
        for status, response in operation["responses"].items()
        if status != "200"
    }
    problem = schema["components"]["schemas"][reference.rpartition("/")[2]]
    assert (problem["required"], problem["properties"]["code"]["enum"]) == (["detail", "code"], list(get_args(Code)))
    kinds = [kind for kind in SourcegateError.__subclasses__() if kind.__module__ == SourcegateError.__module__]
    assert sorted(kind.code for kind in (SourcegateError, *kinds)) == sorted(get_args(Code))


def test_queries_and_batches_are_limited_at_every_door(serving, key, admin):
    with serving(max_query_characters=10, max_batch=1) as server:
        server.ok(SEARCH, key, query="x" * 10)
        records = [{"id": name, "text": "A note.", "allow": []} for name in "ab"]
        refused = [
            server.call(SEARCH, key, query=QUESTION),
            server.call("POST /v1/assemble", key, task="Answer.", window=4000, queries=[QUESTION]),
            server.call("PUT /v1/documents/batch", admin, documents=records),
            server.call("DELETE /v1/documents", admin, id=["a", "b"]),
        ]
        assert [response.status_code for response in refused] == [413] * 4
        assert "over the limit" in console_search(server, key).text
        assert "over the limit" in call_tool(server.mcp(key), "search", query=QUESTION).content[0].text


def test_each_credential_has_its_own_rate_across_doors(serving, key, admin):
    with serving(rate_per_second=0.0001, rate_burst=2) as server:
        for _ in range(2):
            server.ok(SEARCH, key, query=QUESTION)
        for response in (
            server.call(SEARCH, key, query=QUESTION),
            server.call("POST /mcp", key),
            console_search(server, key),
        ):
            assert (response.status_code, response.headers["retry-after"]) == (429, "1")
        server.ok("GET /v1/status", admin)


@contextmanager
def stalled_searches(monkeypatch):
    released, search = threading.Event(), Reader.search
    monkeypatch.setattr(Reader, "search", lambda *args: released.wait(60) and search(*args))
    with ThreadPoolExecutor(50) as callers:
        try:
            yield callers
        finally:
            released.set()


def admitted():
    return REGISTRY.get_sample_value("sourcegate_admitted_requests", {"lane": "general"})


def test_overload_is_503_and_leaves_room_for_probes_and_revocations(serving, key, admin, monkeypatch):
    # More than the 40 threads that the pool has by default.
    with serving(max_concurrent=41, max_queue=1, max_queue_seconds=60) as server:
        with stalled_searches(monkeypatch) as callers:
            calls = [callers.submit(server.call, SEARCH, key, query=QUESTION) for _ in range(42)]
            until(lambda: admitted() == 42)
            for response in (server.call(SEARCH, key), server.call("POST /mcp", key), console_search(server, key)):
                assert (response.status_code, response.headers["retry-after"]) == (503, "1")
            assert server.get("/healthz").status_code == server.get("/readyz").status_code == 200
            assert server.ok("DELETE /v1/keys", admin, id=key)["changed"]
        statuses = {call.result().status_code for call in calls}
        assert 401 in statuses  # The one that waited is authenticated when its turn comes.
        assert statuses <= {200, 401}
        until(lambda: admitted() == 0)


def test_a_request_waits_only_so_long(serving, key, monkeypatch):
    with serving(max_concurrent=1, max_queue_seconds=0.05) as server, stalled_searches(monkeypatch) as callers:
        callers.submit(server.call, SEARCH, key, query=QUESTION)
        until(lambda: admitted() == 1)
        assert server.call(SEARCH, key, query=QUESTION).status_code == 503


def test_sigterm_finishes_what_is_in_flight_and_closes_the_store(library, key):
    body = json.dumps({"query": QUESTION}).encode()
    with library.spawn("serve", "--port", "0", stderr=PIPE) as process:
        try:
            port = int(json.loads(process.stderr.readline())["message"].split()[-3].rpartition(":")[2])
            connection = HTTPConnection("127.0.0.1", port, timeout=60)
            sent = {"Content-Type": "application/json", "Content-Length": len(body), "Expect": "100-continue"}
            connection.request("POST", "/v1/search", headers=sent | headers(key))
            assert connection.sock.recv(1024).startswith(b"HTTP/1.1 100")
            process.terminate()

            def closed():
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    return False
                return True

            until(closed)
            connection.send(body)
            assert "blue drawer" in json.load(connection.getresponse())["context"]
            assert process.wait(60) == 0
        finally:
            process.kill()
        assert [json.loads(line)["level"] for line in process.stderr] == ["info"]
    assert not (library.store / "owner.sock").exists()


def test_the_standard_variables_send_spans_to_a_collector(library, key, monkeypatch):
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{collector.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        with library.serving() as server:
            server.ok(SEARCH, key, query=QUESTION)
        collector.shutdown()
    assert b"retrieve" in b"".join(received)
    assert b"zanzibar" not in b"".join(received)
