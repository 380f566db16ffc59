"""OpenAI's Chat Completions and Models, so that any chat client can ask."""

import secrets
import time
from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from typing import Any

import anyio.to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic_core import to_json
from starlette.types import Receive, Scope, Send

from sourcegate.api.chat import Chat
from sourcegate.api.errors import SourcegateError
from sourcegate.doors.http.app import NO_STORE, SECURED, Identify
from sourcegate.gateway.chat import Ending, answer, llm_of
from sourcegate.gateway.operations import check_role
from sourcegate.gateway.store import Store
from sourcegate.telemetry import observation

COMPLETIONS, MODELS = "/v1/chat/completions", "/v1/models"
NAME = "sourcegate"


def error_body(request: Request, error: SourcegateError) -> dict[str, Any]:
    """OpenAI's clients show what is under `error`."""
    body = error.body()
    if request.scope["path"] not in (COMPLETIONS, MODELS):
        return body
    kind = "invalid_request_error" if error.status < 500 else "server_error"
    return {**body, "error": {"message": body["detail"], "type": kind, "param": None, "code": error.code}}


class _Stream(StreamingResponse):
    """It hangs up on the model as soon as the client has."""

    def __init__(self, events: Iterable[bytes], parts: Generator[object]) -> None:
        super().__init__(events, media_type="text/event-stream", headers={**NO_STORE, "X-Accel-Buffering": "no"})
        self._parts = parts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self._parts.close)


def router(store: Store, identify: Identify) -> APIRouter:
    routes = APIRouter(tags=["reader"])

    @routes.get(MODELS, summary="The one model that a chat client is offered", openapi_extra=SECURED)
    def models(http: Request) -> dict[str, Any]:
        check_role(identity := identify(http), "reader")
        llm_of(store, identity)
        return {"object": "list", "data": [{"id": NAME, "object": "model", "created": 0, "owned_by": NAME}]}

    @routes.post(COMPLETIONS, summary="Answer from the documents, with links", openapi_extra=SECURED)
    def completions(http: Request, request: Chat) -> Response:
        if seen := observation.current.get():
            seen.operation = "chat"
        parts = answer(store, identify(http), request)
        head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": NAME}
        if request.stream:
            # Whatever fails before the first words gets a status of its own.
            begun = chain([next(parts)], parts)
            with_usage = bool(request.stream_options and request.stream_options.include_usage)
            return _Stream(_events(http, begun, {**head, "object": "chat.completion.chunk"}, with_usage), parts)
        *texts, ending = parts
        assert isinstance(ending, Ending)
        message = {"role": "assistant", "content": "".join(map(str, texts))}
        reply = {**head, "object": "chat.completion", **_ended(ending, message=message), "usage": _usage(ending)}
        return JSONResponse(reply, headers=NO_STORE)

    return routes


def _ended(ending: Ending, **said: object) -> dict[str, object]:
    return {"choices": [{"index": 0, **said, "finish_reason": ending.finish}], NAME: ending.grounding.model_dump()}


def _usage(ending: Ending) -> dict[str, int]:
    read, written = ending.prompt_tokens, ending.completion_tokens
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def _events(http: Request, parts: Iterable[str | Ending], head: dict[str, object], with_usage: bool) -> Iterator[bytes]:
    def event(fields: dict[str, object]) -> bytes:
        return b"data: " + to_json(fields) + b"\n\n"

    role = {"role": "assistant"}
    try:
        for part in parts:
            if isinstance(part, str):
                choice = {"index": 0, "delta": {**role, "content": part}, "finish_reason": None}
                role = {}
                yield event({**head, "choices": [choice]})
            else:
                usage = event({**head, "choices": [], "usage": _usage(part)}) * with_usage
                yield event(head | _ended(part, delta={})) + usage + b"data: [DONE]\n\n"
    except SourcegateError as error:
        if seen := observation.current.get():
            seen.status = error.status
        yield event(error_body(http, error))
