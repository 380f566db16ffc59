"""Two gateways on PostgreSQL and the Qdrant stand-in, under searches, writes and revocations, while each part fails.

python -m tests.soak_workers 600
"""

import csv
import io
import os
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpx2
import psutil

from tests import services
from tests.servers.qdrant import QdrantStandIn
from tests.support import Server, Site, eventually

DOCUMENTS = 20


class Soak:
    def __init__(self, site):
        self.site, self.stopped = site, threading.Event()
        self.ports = [services.free_port(), services.free_port()]
        self.reader, self.admin = site.key("--user", "ann"), site.key("--user", "root", "--role", "admin")
        self.receipts, self.counts, self.written = [], Counter(), {}
        self.nodes_only_since = None
        """When the nodes began to fail, if nothing else is failing."""
        self.closed_at = None
        """When Ann's access was last taken away, or None while she may have it."""

    def clients(self, stack):
        return [stack.enter_context(Server(f"http://127.0.0.1:{port}")) for port in self.ports]

    def call(self, client, route, key, **body):
        """None if the request was not acknowledged."""
        before = self.nodes_only_since
        with suppress(httpx2.TransportError):
            response = client.call(route, key, **body)
            assert response.status_code in (200, 503), response.text
            if response.status_code == 200:
                return response.json()
        assert before is None or before != self.nodes_only_since, "a node's failure stopped a request"
        self.counts["refused"] += 1
        time.sleep(0.05)
        return None

    def fail_nodes(self, qdrant, seconds):
        """Every shard keeps a replica that answers, so no request may be refused meanwhile."""
        time.sleep(seconds / 4)  # For what was killed to be back.
        self.nodes_only_since = time.monotonic()
        faults = {
            "a node down": [qdrant.fail],
            "a node cut off": [qdrant.lag],
            "no quorum": [qdrant.fail, qdrant.fail],
        }
        for name, steps in faults.items():
            for node, step in enumerate(steps, self.counts["kills"]):
                step(node % len(qdrant.nodes))
            time.sleep(seconds / 4)
            qdrant.recover()
            self.counts[name] += 1
        self.nodes_only_since = None

    def search(self, seed):
        chance = random.Random(seed)
        with ExitStack() as stack:
            clients = self.clients(stack)
            while not self.stopped.wait(0.01):
                before = self.closed_at
                if packet := self.call(
                    chance.choice(clients), "POST /v1/search", self.reader, query="secret salary notice"
                ):
                    leaked = "90,000" in packet["context"]
                    assert not (leaked and before is not None and before == self.closed_at), "a leak"
                    assert packet["status"] == "found"
                    self.receipts.append(packet["receipt"])
                    self.counts["searches while revoked" if before else "searches"] += 1

    def revoke(self):
        chance = random.Random(0)
        secret = {"id": "secret", "text": "The secret salary is 90,000."}
        ways = [
            [(f"POST /v1/groups/{verb}", {"group": "staff", "members": ["user:ann"]}) for verb in ("remove", "add")],
            [("PUT /v1/documents", {**secret, "allow": [allow]}) for allow in ("user:bob", "group:staff")],
            [(f"{verb} /v1/blocks", {"principal": "user:ann", "document": "secret"}) for verb in ("PUT", "DELETE")],
        ]
        with ExitStack() as stack:
            clients = self.clients(stack)
            while not self.stopped.is_set():
                for closing, (route, body) in zip((True, False), chance.choice(ways), strict=True):
                    self.closed_at = None
                    while (
                        not self.call(chance.choice(clients), route, self.admin, **body) and not self.stopped.is_set()
                    ):
                        pass
                    self.closed_at = time.monotonic() if closing and not self.stopped.is_set() else None
                    self.counts["revocations"] += closing
                    self.stopped.wait(0.3)

    def write(self):
        chance, label = random.Random(1), 0
        with ExitStack() as stack:
            clients = self.clients(stack)
            while not self.stopped.wait(0.5):
                label += 1
                record = {
                    "id": f"d{label % DOCUMENTS}",
                    "version": str(label),
                    "text": f"A notice, number {label}.",
                    "allow": ["everyone"],
                }
                if self.call(chance.choice(clients), "PUT /v1/documents", self.admin, **record):
                    self.written.setdefault(record["id"], set()).add(record["version"])
                    self.counts["writes"] += 1


def soak(seconds, root, postgres, qdrant):
    """The first worker is killed again and again. The second lives throughout, and its memory is watched."""
    scaled = {"DATABASE_URL": postgres.new_database(), "QDRANT_URL": qdrant.url, "QDRANT_API_KEY": qdrant.api_key}
    scaled |= {"QDRANT_SHARDS": "4", "QDRANT_REPLICAS": "3"}
    with patch.dict(os.environ, {f"SOURCEGATE_{name}": value for name, value in scaled.items()}), ExitStack() as stack:
        site = Site(root)
        site.ok("group", "add", "staff", "user:ann")
        site.publish({"open.md": "This secret salary notice is for all."})
        run = Soak(site)
        victim, survivor = (stack.enter_context(site.serving("--port", port)) for port in run.ports)
        survivor.ok(
            "PUT /v1/documents", run.admin, id="secret", text="The secret salary is 90,000.", allow=["group:staff"]
        )
        memory, end = [], time.monotonic() + seconds
        with ThreadPoolExecutor(5) as pool:
            tasks = [
                pool.submit(run.revoke),
                pool.submit(run.write),
                *(pool.submit(run.search, seed) for seed in range(3)),
            ]
            try:
                while time.monotonic() < end and not any(task.done() for task in tasks):
                    run.fail_nodes(qdrant, min(20, seconds / 5))
                    memory.append(psutil.Process(survivor.process.pid).memory_info().rss // 2**20)
                    if run.counts["kills"] % 2:
                        postgres.crash()
                        postgres.start()
                    else:
                        victim.process.kill()
                        victim.process.wait()
                        victim = stack.enter_context(site.serving("--port", run.ports[0]))
                    run.counts["kills"] += 1
            finally:
                run.stopped.set()
        for task in tasks:
            task.result()
        eventually(lambda: survivor.get("/readyz").json() == {"status": "ok"})
        for document, labels in run.written.items():
            assert labels <= {version["version"] for version in site.ok("history", document, "--as", "ann")["versions"]}
            latest = site.search("notice number", "ann", "--filter", f'{{"path": "{document}"}}')["evidence"][0][
                "version"
            ]
            assert int(latest) >= max(map(int, labels))
        logged = site.run("audit", "export", "--format", "csv", "--action", "search").out
        assert set(run.receipts) <= {row["receipt"] for row in csv.DictReader(io.StringIO(logged))}
        site.ok("audit", "verify")
    assert memory[-1] < 1.1 * memory[len(memory) // 4] + 10, memory
    return {**run.counts, "MB": memory}


if __name__ == "__main__":
    stand_in = QdrantStandIn(api_key="qdrant-secret")
    stand_in.start()
    with TemporaryDirectory() as scratch, services.postgres() as database:
        print(soak(int(sys.argv[1]), Path(scratch), database, stand_in))
    stand_in.close()
