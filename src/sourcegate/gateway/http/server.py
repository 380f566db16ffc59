"""`sourcegate serve`: the API and MCP behind bearer credentials."""

import socket
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import unquote

import uvicorn
from fastapi import FastAPI, Request

from sourcegate.errors import Invalid, Unavailable
from sourcegate.gateway.console import routes as console
from sourcegate.gateway.credentials import USER_HEADER, authenticate
from sourcegate.gateway.http import dify
from sourcegate.gateway.http.app import create_app
from sourcegate.gateway.http.private import reside
from sourcegate.gateway.identity import Identity
from sourcegate.gateway.mcp.tools import TOOLS, chatgpt_tools
from sourcegate.gateway.mcp.transports import HttpEndpoint
from sourcegate.gateway.oidc import Provider
from sourcegate.gateway.store import Store

METADATA = "/.well-known/oauth-protected-resource"


def public_app(store: Store, tenant: str, address: str) -> FastAPI:
    """`tenant` is that of tokens which name none; `address` is where clients reach the app."""
    issuer = store.settings.oidc_issuer
    provider = Provider(store.settings, tenant) if issuer else None

    def identify(request: Request, door: str = "http") -> Identity:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        return authenticate(
            store, provider, door, bearer.strip() if scheme.lower() == "bearer" else None, _named_user(request)
        )

    endpoints = {
        path: HttpEndpoint(store, lambda request: identify(request, "mcp"), tools)
        for path, tools in (("/mcp", TOOLS), ("/mcp/chatgpt", chatgpt_tools(address)))
    }

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as running:
            for endpoint in endpoints.values():
                await running.enter_async_context(endpoint.sessions.run())
            yield

    app = create_app(store, identify, lifespan=lifespan)
    for path, endpoint in endpoints.items():
        app.router.add_route(path, endpoint, methods=["POST"], include_in_schema=False)  # type: ignore[arg-type]
    app.include_router(dify.router(store, identify))
    app.include_router(console.router(store, address))
    app.state.challenge = f'Bearer resource_metadata="{address}{METADATA}/mcp"'

    @app.get(METADATA, include_in_schema=False)
    @app.get(f"{METADATA}/mcp/chatgpt", include_in_schema=False)
    @app.get(f"{METADATA}/mcp", include_in_schema=False)
    async def protected_resource(request: Request) -> dict[str, object]:
        """RFC 9728, from which an MCP host learns where to sign its user in."""
        return {
            "resource": address + request.url.path.removeprefix(METADATA),
            "bearer_methods_supported": ["header"],
            **({"authorization_servers": [issuer]} if issuer else {}),
        }

    return app


def _named_user(request: Request) -> str | None:
    """A name outside ASCII comes as UTF-8, raw or percent-encoded."""
    named = request.headers.getlist(USER_HEADER)
    if len(named) > 1:
        raise Invalid(f"The {USER_HEADER} header is given twice. Send one.")
    try:
        return unquote(named[0].encode("latin-1").decode(), errors="strict") if named else None
    except UnicodeError:
        raise Invalid(f"The {USER_HEADER} header is not UTF-8. Percent-encode the name's UTF-8 bytes.") from None


def serve(store: Store, tenant: str, host: str, port: int) -> None:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"Can't listen on {host}:{port} ({error.strerror}). Pass another --port.") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reside(store)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        app = public_app(store, tenant, store.settings.public_url or address)
        print(f"Serving {store.folder} at {address}", file=sys.stderr, flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, server_header=False)).run([listener])
