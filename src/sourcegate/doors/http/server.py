"""`sourcegate serve`: the API and MCP behind bearer credentials."""

import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from functools import partial
from ipaddress import ip_address
from urllib.parse import unquote

import uvicorn
from fastapi import FastAPI, Request
from starlette.middleware.cors import CORSMiddleware

from sourcegate.api.errors import Invalid, Unavailable
from sourcegate.doors.console import routes as console
from sourcegate.doors.http import chat, dify, probes, scim, tools
from sourcegate.doors.http.app import bearer_of, create_app
from sourcegate.doors.http.prefix import Prefix
from sourcegate.doors.http.private import start_serving
from sourcegate.doors.mcp.transports import HttpEndpoint
from sourcegate.doors.tools.table import CHATGPT_TOOLS, TOOLS
from sourcegate.gateway.credentials import USER_HEADER, authenticate
from sourcegate.gateway.scheduler.loop import scheduling
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity
from sourcegate.identity.oidc import Provider
from sourcegate.telemetry.logs import log_as_json, logger
from sourcegate.telemetry.spans import export_if_configured

METADATA = "/.well-known/oauth-protected-resource"


def public_app(store: Store, tenant: str, address: str, lasting: bool = True) -> FastAPI:
    """`tenant` is that of tokens which name none; `address` is where clients reach the app.

    If that is `lasting`, other processes make their citations' links from it.
    """
    store.serve_at(address, lasting)
    provider = Provider(store.settings, tenant) if store.settings.oidc_issuer else None
    # With no audience, the provider only signs people in to the console.
    issuer = store.settings.oidc_issuer if store.settings.oidc_audience else None
    scopes = store.settings.oidc_scopes if issuer else []

    def identify(request: Request, door: str = "http") -> Identity:
        if console.covers(path := request.scope["path"]):
            return console.identity_of(store, request)
        tokens, header = provider if issuer else None, partial(_named_user, request)
        with dify.refusing() if path == dify.PATH else nullcontext():
            return authenticate(store, tokens, door, bearer_of(request), header, reads=path != chat.MODELS)

    endpoints = {
        path: HttpEndpoint(store, lambda request: identify(request, "mcp"), offered)
        for path, offered in (("/mcp", TOOLS), ("/mcp/chatgpt", CHATGPT_TOOLS))
    }

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as running:
            for endpoint in endpoints.values():
                await running.enter_async_context(endpoint.sessions.run())
            yield

    app = create_app(store, identify, public=True, lifespan=lifespan)
    for path, endpoint in endpoints.items():
        app.router.add_route(path, endpoint, methods=["POST"], include_in_schema=False)  # type: ignore[arg-type]
    app.include_router(probes.router(store))
    app.include_router(dify.router(store, identify))
    app.include_router(chat.router(store, lambda request: identify(request, "chat")))
    app.include_router(tools.router(store, identify))
    app.include_router(scim.router(store, identify, address))
    app.include_router(console.router(store, provider))
    if origins := store.settings.allowed_origins:
        # With no credentials allowed, such a page must send a key or a token: the console's cookie is of no use to it.
        exposed = ("WWW-Authenticate", "Retry-After")
        app.add_middleware(CORSMiddleware, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=exposed)
    app.add_middleware(Prefix, address)

    def challenge(request: Request) -> str:
        # RFC 9728, section 3.3: a host must discard metadata that describes another address than the one it called.
        resource = request.scope["path"] if request.scope["path"] in endpoints else ""
        wanted = f', scope="{" ".join(scopes)}"' if scopes else ""
        return f'Bearer resource_metadata="{address}{METADATA}{resource}"{wanted}'

    app.state.challenge = challenge
    app.state.error_body = chat.error_body
    app.state.refusal_page = partial(console.refusal, store)

    @app.get(METADATA, include_in_schema=False)
    @app.get(f"{METADATA}/mcp/chatgpt", include_in_schema=False)
    @app.get(f"{METADATA}/mcp", include_in_schema=False)
    async def protected_resource(request: Request) -> dict[str, object]:
        """RFC 9728, from which an MCP host learns where to sign its user in."""
        return {
            "resource": address + request.url.path.removeprefix(METADATA),
            "bearer_methods_supported": ["header"],
            **({"authorization_servers": [issuer]} if issuer else {}),
            **({"scopes_supported": scopes} if scopes else {}),
        }

    return app


def _named_user(request: Request, header: str) -> str:
    """A name outside ASCII comes as UTF-8, raw or percent-encoded."""
    named = request.headers.getlist(header)
    if len(named) > 1:
        raise Invalid(f"The {header} header is given twice. Send one.")
    try:
        name = named[0].encode("latin-1").decode() if named else ""
        # Hosts send an address as it is. Decoded, %61nn@corp.example would be Ann.
        return name if header != USER_HEADER and "@" in name else unquote(name, errors="strict")
    except UnicodeError:
        raise Invalid(f"The {header} header is not UTF-8. Percent-encode the name's UTF-8 bytes.") from None


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"Can't listen on {host}:{port} ({error.strerror}). Pass another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    store: Store, tenant: str, listener: socket.socket, announce: Callable[[str], None], lasting: bool = True
) -> None:
    """`announce` is given the address that clients use, once the store is ready."""
    export_if_configured()
    log_as_json(store.settings.log_level)
    start_serving(store)
    host, port = listener.getsockname()[:2]
    # No link can lead to the address that stands for all of a machine's.
    reachable = socket.gethostname() if ip_address(host).is_unspecified else host
    app = public_app(store, tenant, store.settings.public_url or _address(reachable, port), lasting)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=store.settings.shutdown_seconds,
    )
    # A space follows the address, so that a script can cut it out without parsing JSON.
    logger.info(f"Serving {store.folder} at {_address(host, port)} until stopped")
    with store.catalog.read() as db:
        store.scopes.shelf(tenant).rows(db)
    announce(store.address)
    try:
        with scheduling(store):
            uvicorn.Server(config).run([listener])
    finally:
        logger.info("Stopped serving; closing the store")


def _address(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
