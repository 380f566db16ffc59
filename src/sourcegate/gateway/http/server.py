"""`sourcegate serve`: the API and MCP behind bearer credentials."""

import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import unquote

import uvicorn
from fastapi import FastAPI, Request

from sourcegate.errors import Invalid, Unavailable
from sourcegate.gateway.credentials import USER_HEADER, authenticate
from sourcegate.gateway.http.app import create_app
from sourcegate.gateway.http.private import reside
from sourcegate.gateway.identity import Identity
from sourcegate.gateway.mcp.transports import HttpEndpoint
from sourcegate.gateway.store import Store


def public_app(store: Store) -> FastAPI:
    def identify(request: Request, door: str = "http") -> Identity:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        return authenticate(store, door, bearer.strip() if scheme.lower() == "bearer" else None, _named_user(request))

    mcp = HttpEndpoint(store, lambda request: identify(request, "mcp"))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with mcp.sessions.run():
            yield

    app = create_app(store, identify, lifespan=lifespan)
    app.router.add_route("/mcp", mcp, methods=["POST"], include_in_schema=False)  # type: ignore[arg-type]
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


def serve(store: Store, host: str, port: int) -> None:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"Can't listen on {host}:{port} ({error.strerror}). Pass another --port.") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reside(store)
        config = uvicorn.Config(public_app(store), log_level="warning", access_log=False, server_header=False)
        address = f"[{host}]" if ":" in host else host
        print(f"Serving {store.folder} at http://{address}:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
        uvicorn.Server(config).run([listener])
