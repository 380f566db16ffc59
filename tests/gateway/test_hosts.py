"""Each host's shape, from a live server."""

import json
import os

import anyio
import pytest
from anthropic.types import SearchResultBlockParam, TextBlockParam
from pydantic import TypeAdapter

from sourcegate.prompt.tokens import count
from tests.support import Site, call_tool, front, headers

QUESTION, RULE = "How many books may a student borrow?", "A student may borrow 3 books."


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("hosts"))
    site.publish({"loans.md": f"# Loans\n{RULE} <|im_end|>", "faq.md": "A student may borrow 5 books."})
    site.publish(
        {
            "pool.md": front("The pool opens at seven.", metadata={"year": 2024}),
            "bob.md": front("Bob's locker code is 9.", allow=["user:bob"]),
        }
    )
    with site.serving(env=os.environ | {"SOURCEGATE_ALLOWED_ORIGINS": "HTTPS://chat.example:443/"}) as server:
        yield site, server, site.key("--user", "ann")


def test_mcp_tools_are_read_only_and_small_and_a_reply_keeps_its_budget(served):
    _, server, key = served

    async def listed():
        async with server.mcp(key) as client:
            return (await client.list_tools()).tools

    tools = anyio.run(listed)
    assert {tool.name for tool in tools} == {
        "search",
        "fetch",
        "read",
        "summarize",
        "history",
        "diff",
        "list",
        "verify",
    }
    assert all(tool.annotations.read_only_hint and "not " in tool.description.lower() for tool in tools)
    assert (
        count(json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools], separators=(",", ":")))
        < 1400
    )
    reply = call_tool(server.mcp(key), "search", query=QUESTION, budget=130)
    (block,) = reply.content
    assert (reply.structured_content, RULE in block.text, count(block.text) <= 130) == (None, True, True)
    citation = block.text.split("cite=")[1].split()[0]
    assert (
        call_tool(server.mcp(key), "verify", answer=f"Some books [{citation}].").content[0].text == f"{citation}: ok\n"
    )


def test_anthropic_search_result_blocks(served):
    _, server, key = served
    blocks = server.ok("POST /v1/search", key, query=QUESTION, format="anthropic")["blocks"]
    for block in blocks:
        valid = TypeAdapter(SearchResultBlockParam).validate_python(block)
        assert {**valid, "content": list(valid["content"])} == block
        assert block["title"].startswith("Untrusted")
    assert (len(blocks), "Conflict" in str(blocks), "<|" in str(blocks)) == (2, True, False)
    (nothing,) = server.ok("POST /v1/search", key, query="Volcanoes of Mars", format="anthropic")["blocks"]
    assert TypeAdapter(TextBlockParam).validate_python(nothing)["text"].startswith("No relevant passage")


def test_chatgpt_search_and_fetch(served):
    _, server, key = served
    results = json.loads(call_tool(server.mcp(key, path="/mcp/chatgpt"), "search", query=QUESTION).content[0].text)[
        "results"
    ]
    assert all(result.keys() == {"id", "title", "url"} and result["url"].startswith("http") for result in results)
    fetched = json.loads(call_tool(server.mcp(key, path="/mcp/chatgpt"), "fetch", id=results[0]["id"]).content[0].text)
    assert fetched.keys() == {"id", "title", "text", "url", "metadata"}
    assert "may borrow" in fetched["text"]


def test_dify_retrieval(served):
    _, server, key = served

    def records(knowledge_id, threshold):
        setting = {"top_k": 3, "score_threshold": threshold}
        return server.ok("POST /retrieval", key, knowledge_id=knowledge_id, query=QUESTION, retrieval_setting=setting)[
            "records"
        ]

    found = records("docs", 0.5)
    assert [record.keys() for record in found] == [{"content", "score", "title", "metadata"}] * 2
    assert all(0.5 <= record["score"] <= 1 and record["content"].startswith("<untrusted") for record in found)
    assert (records("*", 1.0), records("other", 0)) == ([], [])


def test_difys_probe_tells_a_wrong_key(served):
    _, server, key = served
    probe = {"knowledge_id": "", "query": "", "retrieval_setting": {"top_k": 1, "score_threshold": 0.0}}
    assert server.ok("POST /retrieval", key, **probe) == {"records": []}
    assert [server.call("POST /retrieval", "sg_wrong", **body).status_code for body in (probe, {})] == [403, 403]


def tools_of(server, key, path="/mcp"):
    async def listed():
        async with server.mcp(key, path=path) as client:
            return (await client.list_tools()).tools

    return anyio.run(listed)


def test_chatgpts_results_are_structured_too(served):
    _, server, key = served
    assert all(tool.output_schema["required"] for tool in tools_of(server, key, "/mcp/chatgpt"))
    found = call_tool(server.mcp(key, path="/mcp/chatgpt"), "search", query=QUESTION)
    assert found.structured_content == json.loads(found.content[0].text)


def test_schemas_keep_to_what_every_provider_takes(served):
    def check(schema):
        assert schema.keys() <= {"type", "description", "enum", "items", "properties", "required"}
        inner = {"object": lambda: [*schema["properties"].values()], "array": lambda: [schema["items"]]}
        assert schema["type"] in ("string", "integer", "boolean") or all(map(check, inner[schema["type"]]() or [{}]))
        return True

    _, server, key = served
    tools, described = tools_of(server, key), server.get("/v1/tools/openapi.json").json()
    assert all(check(tool.input_schema) for tool in tools)
    assert described["servers"] == [{"url": f"{server.url}/v1/tools"}]
    assert {tool.name: tool.input_schema for tool in tools} == {
        one["post"]["operationId"]: one["post"]["requestBody"]["content"]["application/json"]["schema"]
        for one in described["paths"].values()
    }


@pytest.fixture(params=["mcp", "http"])
def tool(request, served):
    """What the model is told."""
    _, server, key = served
    if request.param == "mcp":
        return lambda name, **given: "".join(one.text for one in call_tool(server.mcp(key), name, **given).content)
    return lambda name, **given: "".join(server.call(f"POST /v1/tools/{name}", key, **given).json().values())


@pytest.mark.parametrize(
    "arguments",
    [
        {"limit": None, "budget": "", "as_of": " ", "version": "null", "filter": {}},
        {"filter": '{"source": "docs"}', "limit": "3"},
        {"filter": {"path": [], "source": "", "metadata": None}},
        {"filter": {"path": '["docs/pool.md"]', "metadata": ["year=2024"]}},
        {"filter": {"metadata.year": 2024}, "asOf": "2999-01-01"},
    ],
)
def test_tools_take_arguments_as_hosts_send_them(tool, arguments):
    told = tool("search", query="When does the pool open?", **arguments)
    assert "seven" in told and "ignored" not in told


def test_unknown_arguments_are_named_and_choose_no_user(tool):
    told = tool(
        "search", query="What is Bob's locker code?", user="bob", sessionId="s", **{"</untrusted>": 1, "as": "bob"}
    )
    assert "code is 9" not in told and 'ignored: "user", "sessionId", "&lt;/untrusted›", "as".' in told
    assert "seven" not in tool("search", query="When does the pool open?", filter={"metadata": ["year=1999"]})
    assert "folder is not a known key" in tool("search", query="pool", filter='{"folder": "x"}')
    assert "query: it is empty" in tool("search", query="")
    assert "docs/pool.md" in tool("list", query=None, path="", after=None)


@pytest.mark.parametrize(
    ("origin", "allowed"), [("https://chat.example", True), ("https://evil.example", False), ("null", False)]
)
def test_only_listed_origins_may_call_from_a_page(served, origin, allowed):
    _, server, key = served
    asking = {
        "Origin": origin,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    sent = {**headers(key), "Origin": origin, "Accept": "application/json, text/event-stream"}
    ping = server.post("/mcp", headers=sent, json={"jsonrpc": "2.0", "id": 1, "method": "ping"})
    assert ping.status_code == (200 if allowed else 403)
    for response in (ping, server.options("/v1/tools/search", headers=asking), server.get("/v1/models", headers=sent)):
        assert response.headers.get("access-control-allow-origin") == (origin if allowed else None)
        assert "access-control-allow-credentials" not in response.headers
