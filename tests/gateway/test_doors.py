"""The CLI, HTTP and MCP, with real processes and the official client."""

import json
import subprocess
import sys

import anyio
import pytest

from tests.support import COMMAND, Site, call_tool, comparable, front, headers

QUESTION = "How many books may a student borrow?"
RULE = "A student may borrow 3 books."


def library(site):
    site.publish(
        {"loans.md": f"# Loans\n{RULE}", "key.md": front("The key is in the blue drawer.", allow=["user:lin"])}
    )


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    # Long enough that the owner's socket can't lie in the store.
    site = Site(tmp_path_factory.mktemp("doors") / ("deep" * 25))
    library(site)
    with site.serving() as server:
        yield site, server, site.key("--user", "ann")


def test_the_cli_and_a_second_mcp_server_work_beside_serve(served):
    site, server, key = served
    packet = server.ok("POST /v1/search", key, query=QUESTION)
    assert packet["evidence"][0]["text"] == RULE
    assert comparable(site.search(QUESTION)) == comparable(packet)
    for connection in (site.stdio("ann"), server.mcp(key), server.mcp(key, mode="legacy")):
        assert call_tool(connection, "search", query=QUESTION).content[0].text == packet["context"]
    site.publish({"hours.md": "The library opens at eight."})
    assert "eight" in server.ok("POST /v1/search", key, query="When does the library open?")["context"]
    assert {entry["door"] for entry in site.ok("audit", "list", "--user", "ann")["entries"]} == {"cli", "http", "mcp"}
    assert site.ok("audit", "verify")["size"] > 5


def test_a_model_cannot_choose_its_user_or_administer(served):
    _, server, key = served
    reply = call_tool(server.mcp(key), "search", query="blue drawer key", user="lin")
    assert (reply.meta["sourcegate/status"], reply.meta["sourcegate/ignored"]) == ("not_found", ["user"])
    assert call_tool(server.mcp(key), "group_add", group="x").is_error


@pytest.mark.parametrize("path", ["/v1/search", "/mcp"])
@pytest.mark.parametrize("sent", [{}, headers("sg_wrong"), headers("a.b.c"), {"Authorization": "Basic abc"}])
def test_a_wrong_key_is_401(served, path, sent):
    response = served[1].post(path, json={}, headers=sent)
    assert (response.status_code, response.headers["www-authenticate"].split()[0]) == (401, "Bearer")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ('{"query": "  "}', 422),
        ('{"query": "x", "as_of": "03/04/2025"}', 422),
        ('{"query": "x", "limit": 101}', 422),
        ('{"query": "x", "user": "lin"}', 422),
        ('{"query": "\\ud800"}', 422),
        ("{", 422),
        ("[" * 100_000, 400),
        (json.dumps({"query": "x" * 9000}), 413),
        (json.dumps({"query": "x" * 5_000_000}), 413),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_over_http_is_one_line_and_changes_nothing(served, body, status):
    site, server, key = served
    before = site.ok("audit", "verify")["root"]
    response = server.post("/v1/search", content=body, headers={**headers(key), "Content-Type": "application/json"})
    assert response.status_code == status
    assert "\n" not in response.json()["detail"]
    assert site.ok("audit", "verify")["root"] == before


def test_openapi_describes_the_packet_and_the_credential(served):
    schema = served[1].get("/openapi.json").json()
    assert schema["paths"]["/v1/search"]["post"]["security"] == [{"bearer": []}]
    assert "evidence" in schema["components"]["schemas"]["Packet"]["properties"]


def test_keys_are_stored_hashed(served):
    site, _, key = served
    assert not any(key[-20:].encode() in file.read_bytes() for file in site.store.glob("catalog*"))


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["index", "nowhere", "--allow", "everyone"], 1, "no such folder"),
        (["index", ".", "--allow", "staff"], 2, "user:staff or group:staff"),
        (["search", " ", "--as", "ann"], 2, "empty"),
        (["search", "x", "--as", "ann", "--as-of", "soon"], 2, "not a date"),
        (["search", "x", "--as", "group:staff"], 2, "not a user"),
        (["search", "x"], 2, "--as"),
        (["search", "x", "--as", "ann"], 1, "no store"),
        (["group", "load", "nowhere.yaml"], 1, "can't be read"),
    ],
)
def test_bad_input_on_the_command_line_is_one_line_and_changes_nothing(site, args, status, cause):
    result = site.run(*args)
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert cause in result.err
    assert not site.store.exists()


def test_commands_at_once_wait_their_turn(site):
    library(site)
    processes = [site.spawn("search", QUESTION, "--as", "ann", stdout=subprocess.PIPE) for _ in range(4)]
    assert all(RULE in process.communicate()[0] for process in processes)


def test_a_client_takes_over_when_the_owner_is_killed(site):
    library(site)

    async def scenario(server):
        async with site.stdio("ann") as client:
            first = await client.call_tool("search", {"query": QUESTION})
            server.process.kill()
            second = await client.call_tool("search", {"query": QUESTION})
            assert RULE in first.content[0].text
            assert first.content == second.content
            with site.serving() as later:
                assert RULE in later.ok("POST /v1/search", site.key("--user", "ann"), query=QUESTION)["context"]

    with site.serving() as server:
        anyio.run(scenario, server)


def imported_by(*args):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *args], capture_output=True, text=True, check=True
    )
    return {line.split("|")[-1].strip() for line in run.stderr.splitlines()}


def test_help_loads_no_library_and_a_search_never_loads_torch(site):
    library(site)
    assert not imported_by("--help") & {"pydantic", "sqlalchemy", "numpy"}
    loaded = imported_by("search", QUESTION, "--as", "ann", "--store", str(site.store))
    assert loaded & {"onnxruntime", "torch"} == {"onnxruntime"}


def test_a_document_cannot_drive_the_terminal(site):
    site.publish({"a\x1b[2J.md": "Books \x1b]0;owned\x07 may be borrowed \x9b31m."})
    for extra in ([], ["--json"], ["--format", "text"]):
        out = site.run("search", "books borrowed", "--as", "ann", *extra).out
        assert "borrowed" in out
        assert not set(out) & set("\x1b\x07\x9b")


def test_the_demo_tells_its_story_and_can_run_again(site):
    site.run("demo")
    _, now, then, chinese, librarian, student, conflict, uncovered, *_, log, verified = (
        step["reply"] for step in site.ok("demo")["steps"]
    )
    assert "up to 3 books" in now["context"]
    assert "up to 5 books" in then["context"]
    assert "3本书" in chinese["context"]
    assert "blue drawer" in librarian["context"]
    assert (student["status"], uncovered["status"]) == ("not_found", "not_found")
    assert [found["resolution"] for found in conflict["conflicts"]] == ["unresolved"]
    assert now["receipt"] in [entry["receipt"] for entry in log["entries"]]
    assert verified["size"] > 12
