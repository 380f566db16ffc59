"""The tools, as an MCP server."""

from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any

import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from sourcegate.api.errors import Invalid, SourcegateError
from sourcegate.api.reading import Changes, Evidence, Passage
from sourcegate.doors.tools.calling import Called, call
from sourcegate.doors.tools.schemas import schema_of
from sourcegate.doors.tools.table import Tool, instructions
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity
from sourcegate.telemetry import observation
from sourcegate.telemetry.logs import FAILED, logger


def _quoted(reply: object) -> list[Evidence]:
    if isinstance(reply, Passage):
        return [*reply.before, reply, *reply.after]
    return reply.quotes() if isinstance(reply, Changes) else getattr(reply, "evidence", [])


def _result(tool: Tool, called: Called) -> types.CallToolResult:
    reply = called.reply
    facts = {key: getattr(reply, key, None) for key in ("receipt", "status", "match")}
    facts |= {"urls": {one.citation: one.url for one in _quoted(reply)}, "ignored": called.ignored}
    # Beside `context`, structured content would reach the model too, and break the budget. `_meta` is the host's.
    meta = {f"sourcegate/{key}": value for key, value in facts.items() if value}
    if tool.shape:
        shaped = tool.shape.of(reply)
        content = types.TextContent(text=shaped.model_dump_json())
        return types.CallToolResult(content=[content], structured_content=shaped.model_dump(), _meta=meta)
    texts = [reply.context, called.note] if called.note else [reply.context]
    return types.CallToolResult(content=[types.TextContent(text=text) for text in texts], _meta=meta)


def _failure(status: int, message: str) -> types.CallToolResult:
    # MCP sends a tool's failure with HTTP's 200, which would hide it from the metrics.
    if seen := observation.current.get():
        seen.status = status
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)


def create_server(store: Store, identify: Callable[[Any], Identity], tools: Mapping[str, Tool]) -> Server[Any]:
    """`identify` is given the HTTP request, where there is one."""
    read_only = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
    listed = [
        types.Tool(
            name=name,
            description=tool.description,
            input_schema=schema_of(tool),
            output_schema=tool.shape.model.model_json_schema() if tool.shape else None,
            annotations=read_only,
        )
        for name, tool in tools.items()
    ]

    async def list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    def run(identity: Identity, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            if name not in tools:
                raise Invalid(f"There is no such tool. Use {', '.join(tools)}.")
            return _result(tools[name], call(store, identity, tools[name], arguments))
        except SourcegateError as error:
            return _failure(error.status, error.body()["detail"])
        except Exception:
            logger.exception("A tool failed")
            return _failure(500, FAILED)

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        return await anyio.to_thread.run_sync(run, identify(context.request), params.name, params.arguments or {})

    server: Server[Any] = Server(
        "sourcegate",
        version=version("sourcegate"),
        instructions=instructions(store.address) if "read" in tools else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # The SDK's own spans would quote callers and exceptions.
    return server
