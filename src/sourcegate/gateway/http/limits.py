"""Refusing a body that is too large, before it is read whole."""

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 4 * 2**20
MAX_ADMIN_BODY = 64 * 2**20
_LARGE = ("/v1/documents", "/v1/groups")


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit = MAX_ADMIN_BODY if scope.get("path", "").startswith(_LARGE) else MAX_BODY
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > limit:
                raise HTTPException(413, f"The body is over the limit of {limit // 2**20} MB. Send less at a time.")
            return message

        await self._app(scope, counted, send)
