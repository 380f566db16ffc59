"""The outermost layer: each request is counted and traced, and ends in a clean reply whatever fails."""

import logging
import time

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Send
from starlette.types import Scope as AsgiScope

from sourcegate.api.errors import SourcegateError
from sourcegate.doors.http import scim_wire
from sourcegate.gateway.operations import OPERATIONS
from sourcegate.telemetry import metrics, spans
from sourcegate.telemetry.logs import FAILED, logger
from sourcegate.telemetry.observation import Observation, current

PROBES = ("/healthz", "/readyz", "/metrics")
RETRY_AFTER = (b"retry-after", b"1")
CALLER_LEFT = 499
_OPERATIONS = {operation.route: operation.name for operation in OPERATIONS.values()}
_OPERATIONS["POST /console/upload"] = "put_file"
_DOORS = {"mcp": "mcp", "console": "console", "cite": "console", "": "console"}


def operation_of(scope: AsgiScope) -> str | None:
    """None where the route doesn't say, as with MCP and most of the console."""
    if scim_wire.covers(scope["path"]):
        return scim_wire.operation_of(scope["method"], scope["path"])
    return _OPERATIONS.get(f"{scope['method']} {scope['path']}")


class Observed:
    def __init__(self, app: ASGIApp, door: str) -> None:
        """`door` is that of the API's own routes."""
        self._app, self._door = app, door

    async def __call__(self, scope: AsgiScope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, started = time.perf_counter(), False
        seen = Observation(_DOORS.get(scope["path"][1:].partition("/")[0], self._door), operation_of(scope))

        async def noting(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, seen.status = True, seen.status or message["status"]
                if message["status"] in (429, 503):
                    message["headers"] = [*message.get("headers", ()), RETRY_AFTER]
            await send(message)

        token = current.set(seen)
        try:
            await self._app(scope, receive, noting)
        except Exception:
            seen.status = 500
            logger.exception("A request failed")
            # A reply that has begun is left unfinished, so the server drops it and it can't pass for a whole one.
            if not started:
                failure = SourcegateError(FAILED)
                is_scim = scim_wire.covers(scope["path"])
                response = scim_wire.refusal(failure) if is_scim else JSONResponse(failure.body(), 500)
                await response(scope, receive, send)
        finally:
            if scope["path"] not in PROBES:
                _report(seen, start, scope)
            current.reset(token)


def _report(seen: Observation, start: float, scope: AsgiScope) -> None:
    end = time.perf_counter()
    seen.operation, seen.status = seen.operation or "other", seen.status or CALLER_LEFT
    metrics.count(seen, end - start)
    spans.emit(seen, start, end, scope["headers"])
    if logger.isEnabledFor(logging.DEBUG):
        logger.debug(f"Answered {seen.status} in {(end - start) * 1000:.1f} ms")
