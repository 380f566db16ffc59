"""The HTTP API: one route for each operation."""

import inspect
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from sourcegate.api.audit import Export
from sourcegate.api.errors import Code, Invalid, NotFound, SourcegateError, Unauthenticated, WrongMethod, describe
from sourcegate.doors.http import files
from sourcegate.doors.http.limits import Limits
from sourcegate.doors.http.observe import Observed
from sourcegate.gateway import operations
from sourcegate.gateway.exports import MEDIA_TYPES, export
from sourcegate.gateway.operations import OPERATIONS, Operation, perform
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity

Identify = Callable[[Request], Identity]
SECURITY_SCHEMES = {"bearer": {"type": "http", "scheme": "bearer"}}
SECURED: dict[str, Any] = {"security": [{"bearer": []}]}
NO_STORE = {"Cache-Control": "no-store"}


class Problem(BaseModel):
    detail: str = Field(description="The cause and the next step, for a person. Its wording may change.")
    code: Code = Field(description="The kind of failure, for a program.")


def bearer_of(request: Request) -> str | None:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    return bearer.strip() if scheme.lower() == "bearer" else None


def create_app(store: Store, identify: Identify, public: bool, **options: Any) -> FastAPI:
    """What comes over the private socket has been admitted by the process that sent it, and isn't limited again."""
    app = FastAPI(
        title="Sourcegate",
        version=version("sourcegate"),
        docs_url=None,  # Both of FastAPI's documentation pages load scripts from the network.
        redoc_url=None,
        # FastAPI's own telemetry would record URLs and exceptions' messages.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": Problem}, "5XX": {"model": Problem}},
        **options,
    )
    # Left to the first request, FastAPI's validators would be built outside its own warning filter.
    models: list[type[BaseModel]] = [Export]
    for operation in OPERATIONS.values():
        models += operation.request, operation.reply
    for model in models:
        model.model_config["defer_build"] = False
        model.model_rebuild()
    for operation in (operation for operation in OPERATIONS.values() if operation.route):
        method, path = operation.route.split()
        is_form = operation.name == "put_file"
        app.add_api_route(
            path,
            files.endpoint(store, identify) if is_form else _endpoint(store, identify, operation, method),
            methods=[method],
            operation_id=operation.name,
            summary=operation.summary,
            tags=[operation.role],
            include_in_schema=operation.role != "owner",
            response_model=operation.reply,
            responses={503: {"model": Problem}},
            openapi_extra={**SECURED, **({"requestBody": files.BODY} if is_form else {})},
        )

    @app.get("/v1/audit/export", summary="Export the log", tags=["auditor"], openapi_extra=SECURED)
    def audit_export(http: Request, request: Annotated[Export, Query()]) -> StreamingResponse:
        return StreamingResponse(export(store, identify(http), request), media_type=MEDIA_TYPES[request.format])

    @app.exception_handler(SourcegateError)
    async def refuse(request: Request, error: SourcegateError) -> Response:
        page: Response | None = app.state.refusal_page(request, error)
        if page:
            return page
        challenge = {"WWW-Authenticate": app.state.challenge(request)} if isinstance(error, Unauthenticated) else None
        return JSONResponse(app.state.error_body(request, error), error.status, challenge)

    @app.exception_handler(HTTPException)
    async def refuse_route(_: Request, error: HTTPException) -> Response:
        """What the framework turns away before any operation is reached."""
        known = {
            404: NotFound("No route has this path. /openapi.json lists them."),
            405: WrongMethod("This path takes another method. /openapi.json lists them."),
        }
        refusal = known.get(error.status_code, Invalid("The body can't be parsed. Send JSON, in UTF-8."))
        return JSONResponse(refusal.body(), error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    def refuse_input(request: Request, error: RequestValidationError) -> Response:
        identity = identify(request)  # A stranger is told that their key is wrong, not what else is.
        reason = describe({**problem, "loc": problem["loc"][1:] or problem["loc"]} for problem in error.errors())
        operations.refuse(store, identity, request.scope["route"].operation_id, error.body, Invalid(reason))

    def openapi(describe_routes: Callable[[], dict[str, Any]] = app.openapi) -> dict[str, Any]:
        schema = describe_routes()
        schema["components"]["securitySchemes"] = SECURITY_SCHEMES
        return schema

    app.openapi = openapi  # type: ignore[method-assign]
    app.state.challenge = lambda _: "Bearer"
    app.state.refusal_page = lambda request, error: None
    app.state.error_body = lambda request, error: error.body()
    if public:
        app.add_middleware(Limits, store.settings, identify, refuse)
    app.add_middleware(Observed, "http" if public else "socket")
    return app


def _endpoint(store: Store, identify: Identify, operation: Operation, method: str) -> Callable[..., Response]:
    # One plain function, with no dependencies, is one hop to the thread pool and back.
    def endpoint(http: Request, request: BaseModel) -> Response:
        reply: BaseModel = perform(store, identify(http), operation.name, request)
        return Response(reply.model_dump_json(), media_type="application/json", headers=NO_STORE)

    model: Any = Annotated[operation.request, Query()] if method in ("GET", "DELETE") else operation.request
    signature = inspect.signature(endpoint)
    http, request = signature.parameters.values()
    endpoint.__signature__ = signature.replace(parameters=[http, request.replace(annotation=model)])  # type: ignore[attr-defined]
    return endpoint
