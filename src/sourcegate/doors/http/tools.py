"""The tools as routes, with an OpenAPI document of their own, for hosts that make a tool of each operation in one."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request
from fastapi.responses import JSONResponse

from sourcegate.api.errors import Invalid
from sourcegate.doors.http.app import NO_STORE, SECURED, SECURITY_SCHEMES, Identify
from sourcegate.doors.tools.calling import call, parsed
from sourcegate.doors.tools.schemas import schema_of
from sourcegate.doors.tools.table import TOOLS, Tool, instructions
from sourcegate.gateway.store import Store

PREFIX = "/v1/tools"
_REPLY = {"type": "object", "properties": {name: {"type": "string"} for name in ("context", "receipt", "note")}}


def router(store: Store, identify: Identify) -> APIRouter:
    routes = APIRouter(prefix=PREFIX, include_in_schema=False)

    def endpoint_of(tool: Tool) -> Callable[..., JSONResponse]:
        def endpoint(http: Request, body: Annotated[Any, Body()] = None) -> JSONResponse:
            identity = identify(http)
            if not isinstance(arguments := parsed(body or {}), dict):
                raise Invalid("The body is not a JSON object. Send one, as application/json.")
            called = call(store, identity, tool, arguments)
            reply = called.reply.model_dump(include={"context", "receipt"})
            return JSONResponse(reply | ({"note": called.note} if called.note else {}), headers=NO_STORE)

        return endpoint

    for name, tool in TOOLS.items():
        routes.add_api_route(f"/{name}", endpoint_of(tool), methods=["POST"], operation_id=tool.operation)

    @routes.get("/openapi.json")
    async def openapi() -> dict[str, Any]:
        about = {"title": "Sourcegate", "version": version("sourcegate"), "description": instructions(store.address)}
        return {
            "openapi": "3.1.0",
            "info": about,
            "servers": [{"url": store.address + PREFIX}],
            "paths": {f"/{name}": {"post": _described(name, tool)} for name, tool in TOOLS.items()},
            "components": {"schemas": {}, "securitySchemes": SECURITY_SCHEMES},
        }

    return routes


def _described(name: str, tool: Tool) -> dict[str, Any]:
    return {
        "operationId": name,
        "description": tool.description,
        "requestBody": {"required": True, "content": {"application/json": {"schema": schema_of(tool)}}},
        "responses": {"200": {"description": "For the model.", "content": {"application/json": {"schema": _REPLY}}}},
        **SECURED,
    }
