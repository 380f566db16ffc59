"""A real PostgreSQL, and a stand-in for a Qdrant server, both on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import threading
import warnings
from contextlib import contextmanager
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from qdrant_client import QdrantClient, models


def postgres_programs():
    found = shutil.which("initdb") or max(glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, folder):
        self._folder, self._port = folder, free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--username=test", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        self.start()

    def _run(self, program, *args):
        command = [postgres_programs() / program, "-D", self._folder / "data", *args]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run(
            "pg_ctl", "start", "-w", "-l", self._folder / "log", "-o", f"-h 127.0.0.1 -p {self._port} -k {self._folder}"
        )

    def crash(self):
        """No checkpoint is written, so the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def new_database(self):
        address, name = f"postgresql://test:hunter2@127.0.0.1:{self._port}", f"t{secrets.token_hex(6)}"
        with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{address}/{name}"


@contextmanager
def postgres():
    with TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        try:
            yield server
        finally:
            server.crash()


class QdrantStandIn:
    """The part of Qdrant's REST API that Sourcegate uses, over qdrant-client's local mode.

    Each body is validated by the client's own models and, as in Qdrant Cloud's strict mode, a filter on a field
    with no payload index is refused. It has no shards, replicas or search graph.
    """

    def __init__(self, api_key):
        self.api_key, self.version, self.created = api_key, "1.19.0", []
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.forget()
        self._app = FastAPI()
        self._app.add_api_route("/{path:path}", self._answer, methods=["GET", "PUT", "POST", "PATCH", "DELETE"])

    def forget(self):
        self._client, self._indexed = QdrantClient(":memory:"), set()

    def start(self):
        self._server = uvicorn.Server(uvicorn.Config(self._app, log_config=None, lifespan="off"))
        listener = socket.create_server(("127.0.0.1", self._port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    async def _answer(self, path: str, request: Request):
        if request.headers.get("api-key") != self.api_key:
            return JSONResponse({}, 401)
        if not path:
            return {"title": "stand-in", "version": self.version}
        _, name, *rest = path.split("/")
        body = await request.json() if await request.body() else {}
        if "points" in rest and request.method != "GET" and rest[-1] not in ("query", "count"):
            assert request.query_params["wait"] == "true"
        if any((name, key) not in self._indexed for key in _keys(body)):
            return JSONResponse({"status": {"error": "Index required but not found"}}, 400)
        try:
            with warnings.catch_warnings(action="ignore"):
                result = self._apply(f"{request.method} {'/'.join(rest)}".strip(), name, body)
        except ValueError:
            if self._client.collection_exists(name):
                raise
            return JSONResponse({"status": {"error": "Not found"}}, 404)
        return {
            "status": "ok",
            "time": 0,
            "result": result.model_dump(mode="json") if hasattr(result, "model_dump") else result,
        }

    def _apply(self, route, name, body):
        client = self._client
        match route:
            case "GET exists":
                return {"exists": client.collection_exists(name)}
            case "GET":
                return client.get_collection(name)
            case "DELETE":
                return client.delete_collection(name)
            case "PUT":
                self.created.append(asked := models.CreateCollection(**body))
                return client.create_collection(name, asked.vectors, asked.sparse_vectors)
            case "PATCH":
                return client.update_collection(name, metadata=models.UpdateCollection(**body).metadata)
            case "PUT index":
                self._indexed.add((name, models.CreateFieldIndex(**body).field_name))
                return {"status": "completed"}
            case "PUT points":
                return client.upsert(name, models.PointsList(**body).points)
            case "POST points/payload":
                asked = models.SetPayload(**body)
                return client.set_payload(name, asked.payload, asked.points)
            case "POST points/delete":
                return client.delete(name, models.PointIdsList(**body))
            case "POST points/count":
                asked = models.CountRequest(**body)
                return client.count(name, asked.filter, exact=asked.exact)
            case "POST points/query":
                asked = models.QueryRequest(**body)
                given = {"query_filter": asked.filter, "search_params": asked.params, "limit": asked.limit}
                return client.query_points(name, asked.query, using=asked.using, with_payload=False, **given)
        raise NotImplementedError(route)


def _keys(value):
    """The fields that a request's filters name."""
    if isinstance(value, dict):
        yield from [value["key"]] if "key" in value else ()
        value = [inner for name, inner in value.items() if name not in ("points", "query")]
    if isinstance(value, list):
        for inner in value:
            yield from _keys(inner)
