"""The part of Qdrant's REST API that Sourcegate uses, as a load balancer before the nodes would serve it."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler
from itertools import count
from socketserver import ThreadingTCPServer
from tempfile import TemporaryDirectory
from urllib.parse import parse_qs, urlsplit

from pydantic import ValidationError
from qdrant_client import models

from tests.servers.qdrant.cluster import Collection, Failure, Node, has_quorum
from tests.servers.qdrant.shard import Update, upsert

BODIES = {
    "PUT": models.CreateCollection,
    "PATCH": models.UpdateCollection,
    "PUT index": models.CreateFieldIndex,
    "PUT points": models.PointsList,
    "POST points": models.PointRequest,
    "POST points/payload": models.SetPayload,
    "POST points/delete": models.PointIdsList,
    "POST points/count": models.CountRequest,
    "POST points/scroll": models.ScrollRequest,
    "POST points/query": models.QueryRequest,
    "POST points/query/batch": models.QueryRequestBatch,
}
WRITES = ("PUT points", "POST points/payload", "POST points/delete")
BY_CONSENSUS = ("PUT", "PATCH", "DELETE", "PUT index")
DONE = {"status": "completed"}


class QdrantStandIn:
    def __init__(self, api_key, nodes=3):
        self.api_key, self.version, self.max_request_bytes = api_key, "1.19.0", 32 * 2**20
        self.nodes = [Node() for _ in range(nodes)]
        self.collections, self.created, self.builds_indexes = {}, [], False
        self.requests = []
        """The route and the size of each."""
        self.before = lambda route, body: None
        """It is called for each request to a collection, and may wait, raise a Failure or give the result."""
        self._lock, self._turns, self._port, self._folder = threading.Lock(), count(), 0, TemporaryDirectory()

    def start(self):
        self._server = _Server(("127.0.0.1", self._port), _Handler)
        self._server.stand_in, self._port = self, self._server.server_address[1]
        self.url = f"http://127.0.0.1:{self._port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def close(self):
        self.stop()
        self.forget()
        self._folder.cleanup()

    def forget(self):
        with self._lock:
            while self.collections:
                self.collections.popitem()[1].close()

    def fail(self, node):
        with self._lock:
            self.nodes[node].is_down = True

    def lag(self, node):
        with self._lock:
            self.nodes[node].knows = {name: dict(one.metadata) for name, one in self.collections.items()}

    def recover(self):
        with self._lock:
            for node in self.nodes:
                node.is_down, node.knows = False, None
            for collection in self.collections.values():
                collection.recover()

    def answer(self, method, url, key, content):
        if url.path == "/":
            return {"title": "stand-in", "version": self.version}
        if key != self.api_key:
            raise Failure(401, "Invalid API key or JWT")
        _, _, name, *rest = [*url.path.split("/"), ""]
        route = f"{method} {'/'.join(filter(None, rest))}".strip()
        self.requests.append((route, len(content)))
        if len(content) > self.max_request_bytes:
            raise Failure(400, f"Payload error: JSON payload ({len(content)} bytes) is larger than allowed")
        body = json.loads(content or "{}")
        try:
            if route in BODIES:
                BODIES[route].model_validate(body)
        except ValidationError as error:
            raise Failure(422, str(error)) from None
        assert route not in WRITES or parse_qs(url.query)["wait"] == ["true"]
        result = self.before(route, body) if name else None
        with self._lock:
            return {"status": "ok", "time": 0, "result": result or self._on_a_node(route, name, body)}

    def _on_a_node(self, route, name, body):
        changes = route in WRITES + BY_CONSENSUS
        up = [node for node in self.nodes if (node.is_reached if changes else not node.is_down)]
        if not up:
            raise Failure(503, "No healthy upstream")
        if route in BY_CONSENSUS and not has_quorum(self.nodes):
            raise Failure(500, "Waiting for consensus operation commit failed")
        node = up[next(self._turns) % len(up)]
        known = [one for one in self.collections if node.knows is None or one in node.knows]
        match route:
            case "GET" if not name:
                return {"collections": [{"name": one} for one in known]}
            case "GET exists":
                return {"exists": name in known}
            case "DELETE":
                return name in known and not self.collections.pop(name).close()
            case "PUT":
                if name in known:
                    raise Failure(409, f"Wrong input: Collection `{name}` already exists!")
                self.created.append(models.CreateCollection(**body))
                self.collections[name] = Collection(
                    self.nodes, self._folder.name, body, builds_indexes=self.builds_indexes
                )
                return True
        if name not in known:
            raise Failure(404, f"Not found: Collection `{name}` doesn't exist!")
        collection = self.collections[name]
        if unindexed := set(_keys(body)) - collection.indexed.keys():
            raise Failure(400, f"Bad request: Index required but not found for {unindexed}")
        return _change(route, collection, body) if changes else self._read(route, name, node, body)

    def _read(self, route, name, node, body):
        collection = self.collections[name]
        match route:
            case "GET":
                config = {
                    "params": {},
                    "hnsw_config": {"m": 16, "ef_construct": 100, "full_scan_threshold": 10000},
                    "optimizer_config": {"default_segment_number": 0, "flush_interval_sec": 5},
                    "metadata": collection.metadata if node.knows is None else node.knows[name],
                }
                schema = {key: {"data_type": one["type"], "points": 0} for key, one in collection.indexed.items()}
                usual = {"status": "green", "optimizer_status": "ok", "segments_count": 1}
                return {**usual, "config": config, "payload_schema": schema}
            case "GET cluster":
                remote = [
                    {"shard_id": shard, "peer_id": 1, "state": "Dead" if one.is_dead else "Active"}
                    for shard, replicas in enumerate(collection.shards)
                    for one in replicas
                ]
                usual = {"peer_id": 0, "local_shards": [], "shard_transfers": []}
                return {**usual, "shard_count": len(collection.shards), "remote_shards": remote}
            case "POST points":
                shards = list(collection.readers(node))
                return [one for at, ids in collection.routed(body["ids"]).items() for one in shards[at].retrieve(ids)]
            case "POST points/count":
                return {"count": sum(shard.count(body) for shard in collection.readers(node))}
            case "POST points/scroll":
                found = [point for shard in collection.readers(node) for point in shard.scroll(body)]
                return {"points": sorted(found, key=lambda point: point["id"])[: body["limit"]]}
            case "POST points/query":
                return collection.query(node, body)
            case "POST points/query/batch":
                return [collection.query(node, one) for one in body["searches"]]
        raise NotImplementedError(route)


def _change(route, collection, body):
    match route:
        case "PATCH":
            collection.metadata |= body["metadata"]
            return True
        case "PUT index":
            collection.index(body["field_name"], body["field_schema"])
        case "PUT points":
            routed = collection.routed(body["points"], lambda point: point["id"])
            collection.write({shard: upsert(points) for shard, points in routed.items()})
        case "POST points/payload":
            routed = collection.routed(body["points"])
            collection.write({shard: Update.set_payload(ids, body["payload"]) for shard, ids in routed.items()})
        case "POST points/delete":
            routed = collection.routed(body["points"])
            collection.write({shard: Update.delete_points(ids) for shard, ids in routed.items()})
    return DONE


def _keys(value):
    """The fields that a request's filters name."""
    if isinstance(value, dict):
        yield from [value["key"]] if "key" in value else ()
        value = [inner for name, inner in value.items() if name not in ("points", "query", "match", "has_id")]
    if isinstance(value, list):
        for inner in value:
            yield from _keys(inner)


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # A worker that was killed.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    wbufsize = -1

    def do_GET(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            reply = self.server.stand_in.answer(self.command, urlsplit(self.path), self.headers["api-key"], content)
            status, headers = 200, {}
        except Failure as failure:
            status, reply, headers = failure.status, {"status": {"error": failure.message}}, failure.headers
        encoded = json.dumps(reply, default=str).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Type": "application/json", "Content-Length": len(encoded)}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(encoded)

    do_PUT = do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass
