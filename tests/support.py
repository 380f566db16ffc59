"""A store in a scratch folder, driven as its users drive it."""

import io
import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import asynccontextmanager, closing, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import anyio
import httpx2
import uvicorn
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from sourcegate.api.admin import PutDocuments
from sourcegate.catalog.packing import unpack
from sourcegate.doors.cli.main import main
from sourcegate.doors.http.private import start_serving
from sourcegate.doors.http.server import public_app
from sourcegate.gateway.operations import perform
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity
from sourcegate.settings import load_settings

COMMAND = [sys.executable, "-m", "sourcegate"]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Site:
    def __init__(self, root: Path):
        self.root = root
        self.docs = root / "docs"
        self.store = root / "store"
        self.docs.mkdir(parents=True)

    def write(self, files):
        for path, content in files.items():
            file = self.docs / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def rules(self, *rules, **top):
        self.write({"sourcegate.yaml": json.dumps({"rules": rules, **top}, ensure_ascii=False)})

    def run(self, *args):
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            try:
                status = main([*map(str, args), "--store", str(self.store)])
            except SystemExit as stop:
                status = stop.code
        return Result(status, out.getvalue(), err.getvalue())

    def ok(self, *args):
        result = self.run(*args, "--json")
        assert result.status == 0, result.err
        return result.json

    def index(self, *args):
        return self.ok("index", self.docs, *args)

    def publish(self, files):
        self.write(files)
        return self.index("--allow", "everyone")

    def failures(self, *args):
        result = self.run("index", self.docs, *args, "--json")
        assert result.status == 1, result.out
        return {failure["path"]: failure["reason"] for failure in result.json["failed"]}

    def records(self, *records, name="records.jsonl"):
        lines = (
            record if isinstance(record, str) else json.dumps({"allow": ["everyone"], **record}) for record in records
        )
        (self.root / name).write_text("\n".join(lines))
        return self.run("index", self.root / name, "--json")

    def search(self, query, user="ann", *args):
        return self.ok("search", query, "--as", user, *args)

    def texts(self, query, user="ann", *args):
        return [evidence["text"] for evidence in self.search(query, user, *args)["evidence"]]

    def listed(self, user="ann", *args):
        return [row["document"] for row in self.ok("list", "--as", user, *args)["documents"]]

    def key(self, *args):
        return self.ok("key", "create", *args)["key"]

    def spawn(self, *args, **options):
        return subprocess.Popen([*COMMAND, *map(str, args), "--store", str(self.store)], text=True, **options)

    @contextmanager
    def serving(self, *args, **options):
        process = self.spawn("serve", "--port", "0", *args, stderr=subprocess.PIPE, **options)
        try:
            said = ""
            while not (url := re.search(r"http://\S+", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            with Server(url[0], process) as server:
                yield server
        finally:
            process.terminate()
            _, errors = process.communicate(timeout=30)
        assert "Traceback" not in errors, errors

    @contextmanager
    def serving_here(self, port=0):
        """The same server on a thread of this process, so that it shares the test's clock and patches."""
        with (
            closing(Store(load_settings(str(self.store)), create=True)) as store,
            socket.create_server(("127.0.0.1", port)) as listener,
        ):
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            start_serving(store)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            app = public_app(store, "default", store.settings.public_url or url)
            running = uvicorn.Server(uvicorn.Config(app, log_config=None))
            thread = threading.Thread(target=running.run, args=([listener],))
            thread.start()
            try:
                with Server(url) as server:
                    yield server
            finally:
                running.should_exit = True
                thread.join()

    def stdio(self, user, *args):
        arguments = [*COMMAND[1:], "mcp", "--as", user, "--store", str(self.store), *args]
        return Client(StdioServerParameters(command=COMMAND[0], args=arguments, env=dict(os.environ)))


class Server(httpx2.Client):
    def __init__(self, url, process=None):
        super().__init__(base_url=url, timeout=60, trust_env=False)
        self.url, self.process = url, process

    def call(self, route, key, acting_for=None, **request):
        method, path = route.split()
        given = {"params" if method in ("GET", "DELETE") else "json": request}
        return self.request(method, path, headers=headers(key, acting_for), **given)

    def ok(self, route, key, acting_for=None, **request):
        response = self.call(route, key, acting_for, **request)
        assert response.status_code == 200, response.text
        return response.json()

    @asynccontextmanager
    async def mcp(self, key, user=None, path="/mcp", **options):
        async with (
            httpx2.AsyncClient(headers=headers(key, user), trust_env=False, timeout=60) as http,
            Client(streamable_http_client(self.url + path, http_client=http), **options) as client,
        ):
            yield client


def headers(key, user=None):
    return {"Authorization": f"Bearer {key}", **({"Sourcegate-User": user} if user else {})}


def call_tool(connection, name, **arguments):
    async def call():
        async with connection as client:
            return await client.call_tool(name, arguments)

    return anyio.run(call)


def eventually(holds, seconds=120):
    """Waits for another process. The limit is only there so that a fault is no hang."""
    end = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < end
        time.sleep(0.2)
    return found


def comparable(reply):
    """A reply without what differs between any two calls."""
    return {key: value for key, value in reply.items() if key not in ("receipt", "as_of")}


def front(text, **fields):
    return "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items()) + f"---\n{text}"


def put(site, *documents, source="api"):
    """As `PUT /v1/documents/batch` does, without a server."""
    request = PutDocuments(documents=[{"allow": ["everyone"], **one} for one in documents], source=source)
    with closing(Store(load_settings(str(site.store)), create=True)) as store:
        return perform(store, Identity("default", "http", "owner"), "put_documents", request).model_dump()


def stored_bytes(site, *words):
    """Those of the words that some file in the store holds, or that the log's deflated entries do."""
    held = [file.read_bytes() for file in site.store.rglob("*") if file.is_file()]
    if (catalog := site.store / "catalog.sqlite3").exists():
        with closing(sqlite3.connect(catalog)) as db:
            parts = db.execute("SELECT reply, detail FROM log_entry").fetchall()
        held += (unpack(part).encode() for row in parts for part in row if part)
    return {word for word in words for content in held if word in content}
