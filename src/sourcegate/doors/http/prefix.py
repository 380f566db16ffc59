"""Serving under the path of the public address, whether or not the proxy takes that path off."""

from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

_OWN = ("v1", "mcp", "scim", "console", "cite", "retrieval")
"""A prefix that starts with one of these can't be told from a route, so the proxy must take it off."""


class Prefix:
    def __init__(self, app: ASGIApp, address: str) -> None:
        prefix = urlsplit(address).path
        self._app, self._prefix = app, "" if prefix[1:].partition("/")[0] in _OWN else prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._prefix and scope["type"] == "http" and f"{scope['path']}/".startswith(f"{self._prefix}/"):
            scope = {**scope, "path": scope["path"].removeprefix(self._prefix) or "/"}
        await self._app(scope, receive, send)
