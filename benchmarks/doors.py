"""Every operation through its doors, and a server's behaviour while it is being indexed into."""

import argparse
import re
import subprocess
import time
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from benchmarks import common, corpus
from benchmarks.common import milliseconds, table, timed

USER = "u0.5"


def operations(data, store, client, key):
    admin, auditor = (
        common.output(store, "key", "create", "--user", "root", "--role", role) for role in ("admin", "auditor")
    )
    query = common.questions(data, 1)[0]
    packet = client("POST /v1/search", key, query=query)
    found, receipt = packet["evidence"][0], packet["receipt"]
    document, answer = found["document"], f"So it is [{found['citation']}]."
    editions = [
        {"id": "edited", "version": str(n), "text": found["text"] + " More." * n, "allow": ["everyone"]} for n in (1, 2)
    ]
    client("PUT /v1/documents/batch", admin, documents=editions)
    tool = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "search", "arguments": {"query": query}},
    }
    reading = ("--as", USER)
    for name, route, credential, body, command in (
        ("search", "POST /v1/search", key, {"query": query}, ("search", query, *reading)),
        ("search over MCP", "POST /mcp", key, tool, None),
        ("search, thorough", "POST /v1/search", key, {"query": query, "effort": "thorough"}, None),
        ("fetch", "POST /v1/fetch", key, {"citation": found["citation"]}, ("fetch", found["citation"], *reading)),
        ("search as a tool's route", "POST /v1/tools/search", key, {"query": query}, None),
        ("read", "POST /v1/read", key, {"document": document}, ("read", document, *reading)),
        ("summarize, exact", "POST /v1/summarize", key, {"document": document}, ("summarize", document, *reading)),
        ("browse", "POST /v1/browse", key, {}, None),
        ("list by title", "POST /v1/list", key, {"query": "edited"}, ("list", "--query", "edited", *reading)),
        ("proof", "POST /v1/proof", key, {"receipt": receipt}, ("proof", receipt, *reading)),
        ("list (1,000 over HTTP)", "POST /v1/list", key, {}, ("list", *reading)),
        ("history", "POST /v1/history", key, {"document": "edited"}, ("history", "edited", *reading)),
        (
            "diff",
            "POST /v1/diff",
            key,
            {"document": "edited", "old": "1", "new": "2"},
            ("diff", "edited", "1", "2", *reading),
        ),
        (
            "assemble",
            "POST /v1/assemble",
            key,
            {"instructions": "Help.", "task": query, "queries": [query], "window": 8000},
            None,
        ),
        ("verify", "POST /v1/verify", key, {"answer": answer, "receipt": receipt}, None),
        ("put, unchanged", "PUT /v1/documents", admin, editions[1], None),
        (
            "group add",
            "POST /v1/groups/add",
            admin,
            {"group": "g1", "members": ["user:x"]},
            ("group", "add", "g1", "user:x"),
        ),
        (
            "access who",
            f"GET /v1/access/who?{urlencode({'document': document})}",
            admin,
            {},
            ("access", "who", document),
        ),
        (
            "access explain",
            f"GET /v1/access/explain?{urlencode({'document': document, 'user': USER})}",
            admin,
            {},
            None,
        ),
        ("access oversharing", "GET /v1/access/oversharing", admin, {}, ("access", "oversharing")),
        ("user list", "GET /v1/users", admin, {}, ("user", "list")),
        ("group list", "GET /v1/groups", admin, {}, ("group", "list")),
        ("flagged", "GET /v1/flagged", admin, {}, ("flagged",)),
        ("withhold", "POST /v1/withheld", admin, {"citation": packet["evidence"][-1]["citation"]}, None),
        ("audit totals", "GET /v1/audit/totals", auditor, {}, ("audit", "totals")),
        ("audit exposure", f"GET /v1/audit/exposure?{urlencode({'document': document})}", auditor, {}, None),
        ("audit unanswered", "GET /v1/audit/unanswered", auditor, {}, ("audit", "unanswered")),
        ("status", "GET /v1/status", admin, {}, ("status",)),
        ("audit list", "GET /v1/audit", auditor, {}, ("audit", "list")),
        ("audit verify", None, None, None, ("audit", "verify")),
        ("conflicts", None, None, None, ("conflicts",)),
    ):
        over_http = route and median(timed(client, route, credential, **body) for _ in range(5))
        yield (
            name,
            f"{over_http * 1000:.0f}" if route else "",
            f"{common.command(store, *command):.2f}" if command else "",
        )
    yield from while_busy(data, store, client, key, admin)


def while_busy(data, store, client, key, admin):
    queries = cycle(common.questions(data, 200))

    def sample(going):
        searches, revocations = [], []
        while going(len(searches)):
            searches += [timed(client, "POST /v1/search", key, query=next(queries)) for _ in range(10)]
            revocations.append(timed(client, "POST /v1/groups/remove", admin, group="g1", members=["user:x"]))
            time.sleep(0.05)
        return f"search p95 {milliseconds(searches)[1]:.0f}; revocation p95 {milliseconds(revocations)[1]:.0f}"

    yield "idle", sample(lambda count: count < 200), ""
    records = (
        {"id": f"new{n}", "text": f"New. {text}", "allow": ["everyone"]}
        for n, text in enumerate(common.real_passages(data, 600))
    )
    for name, command in (
        ("while indexing", ("index", common.write_jsonl(store.parent / "new.jsonl", records))),
        ("while rebuilding", ("reindex",)),
    ):
        with subprocess.Popen(
            [*common.COMMAND, *command, "--store", store], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            yield name, sample(lambda _, process=process: process.poll() is None), ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 100_000])
    parser.add_argument("--keep", type=Path, help="as for benchmarks.peers")
    args = parser.parse_args()
    for size in args.sizes:
        with TemporaryDirectory() as scratch:
            folder = (args.keep or Path(scratch)) / str(size)
            key = corpus.build(args.data, folder, size)[0.5]
            store = Path(scratch) / "store"
            subprocess.run(["cp", "-a", folder / "store", store], check=True)
            cold = median(
                common.command(store, "search", query, "--as", USER) for query in common.questions(args.data, 3)
            )
            with common.gateway(store) as client:
                for query in common.questions(args.data, 200):
                    client("POST /v1/search", key, query=query)
                memory = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{client.pid}/status").read_text())[1]) // 1024
                table(
                    (f"{size:,} chunks", "HTTP, ms", "Command beside the server, s"),
                    operations(args.data, store, client, key),
                )
            print(f"\nA cold search with no server: {cold:.2f} s. The server's peak memory: {memory} MB.")


if __name__ == "__main__":
    main()
