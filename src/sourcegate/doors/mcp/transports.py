"""MCP on stdio, and as an endpoint of the HTTP app."""

from collections.abc import Callable, Mapping

import anyio
import anyio.to_thread
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import Receive, Send
from starlette.types import Scope as AsgiScope

from sourcegate.api.errors import Forbidden
from sourcegate.doors.mcp.server import create_server
from sourcegate.doors.tools.table import TOOLS, Tool
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity


class HttpEndpoint:
    """Stateless, so each request shows its credential again, and no session outlives a revocation."""

    def __init__(self, store: Store, identify: Callable[[Request], Identity], tools: Mapping[str, Tool]) -> None:
        self._store, self._identify = store, identify
        server = create_server(store, lambda request: request.scope["sourcegate.identity"], tools)
        self.sessions = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=store.settings.max_body_bytes
        )

    async def __call__(self, scope: AsgiScope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        # MCP requires it, against a page that has its own name resolve to this server.
        if (origin := request.headers.get("origin")) and not self._store.settings.allows(origin, self._store.address):
            raise Forbidden("Pages of this origin may not call this server. Add it to SOURCEGATE_ALLOWED_ORIGINS.")
        scope["sourcegate.identity"] = await anyio.to_thread.run_sync(self._identify, request)
        await self.sessions.handle_request(scope, receive, send)


def serve_stdio(store: Store, identity: Identity) -> None:
    server = create_server(store, lambda _: identity, TOOLS)

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)
