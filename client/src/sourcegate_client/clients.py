"""The two clients."""

from collections.abc import Mapping
from copy import copy
from ssl import SSLContext
from typing import Any, ClassVar, Self

import httpx
from pydantic import RootModel

from sourcegate_client import wire
from sourcegate_client.api.errors import Invalid
from sourcegate_client.operation import Reply
from sourcegate_client.operations import Operations

_Json = RootModel[dict[str, Any]]


class _Connected(Operations):
    _kind: ClassVar[type[httpx.Client] | type[httpx.AsyncClient]]

    def __init__(
        self,
        url: str,
        key: str,
        *,
        user: str | None = None,
        user_header: str = wire.USER_HEADER,
        timeout: float = 300,
        verify: SSLContext | bool = True,
    ) -> None:
        """`key` may be an OIDC token too. An agent's key needs a `user`, here or from `for_user`."""
        if not url.lower().startswith(("http://", "https://")):
            raise Invalid(f'"{url}" is not a web address. Write one such as http://127.0.0.1:8420.')
        self._key, self._user_header, self._headers = key, user_header, wire.headers(key, user, user_header)
        self._http = self._kind(base_url=url.rstrip("/").removesuffix("/v1"), timeout=timeout, verify=verify)

    def for_user(self, user: str) -> Self:
        """The same agent on the same connections, reading for that user."""
        other = copy(self)
        other._headers = wire.headers(self._key, user or "", self._user_header)
        return other


class Client(_Connected):
    """It may be shared between threads. Every failure is a `SourcegateError`, of the class for its `code`."""

    _kind = httpx.Client
    _http: httpx.Client

    def call(self, route: str, /, **fields: Any) -> dict[str, Any]:
        """Any route that answers in JSON, such as `call("GET /v1/status")`."""
        return self._send(route, fields, _Json).root

    def _send(self, route: str, fields: Mapping[str, Any], reply: type[Reply]) -> Reply:
        with wire.explained():
            response = self._http.request(**wire.request(route, fields), headers=self._headers)
            return reply.model_validate(wire.reply(response))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Connected):
    """As `Client`, with each operation awaited."""

    _kind = httpx.AsyncClient
    _http: httpx.AsyncClient

    async def call(self, route: str, /, **fields: Any) -> dict[str, Any]:
        return (await self._send(route, fields, _Json)).root

    async def _send(self, route: str, fields: Mapping[str, Any], reply: type[Reply]) -> Reply:
        with wire.explained():
            response = await self._http.request(**wire.request(route, fields), headers=self._headers)
            return reply.model_validate(wire.reply(response))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
