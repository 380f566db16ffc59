"""What an orchestrator and Prometheus ask."""

import time
from contextlib import suppress
from hmac import compare_digest
from typing import get_args

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from sourcegate.api.errors import NotFound, Unauthenticated, Unavailable
from sourcegate.api.syncing import IndexState
from sourcegate.doors.http.app import Problem, bearer_of
from sourcegate.gateway.store import Store
from sourcegate.telemetry.logs import logger
from sourcegate.telemetry.metrics import INDEX_FAILING, INDEX_STATE, INDEX_UNWRITTEN


def router(store: Store) -> APIRouter:
    routes, ready = APIRouter(), True
    scrapes = CapacityLimiter(2)  # Of their own, so that they don't wait behind searches.

    @routes.get("/healthz", summary="Whether the process is up")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @routes.get("/readyz", summary="Whether searches can be answered", responses={503: {"model": Problem}})
    def readyz() -> dict[str, str]:
        nonlocal ready
        state: IndexState = "down"
        with suppress(Unavailable):
            state = store.check().state
        was_ready, ready = ready, state in ("ok", "behind")
        if not ready:
            if was_ready:
                logger.warning("Not ready: the catalog or the index doesn't answer")
            # Anyone may ask, and the cause can name a host or a path.
            raise Unavailable("The catalog or the index doesn't answer. Run `sourcegate status`.")
        if not was_ready:
            logger.info("Ready again")
        return {"status": state}

    @routes.get("/metrics", include_in_schema=False)
    async def metrics(request: Request) -> Response:
        # The counts span tenants, so no tenant's key opens them.
        token = store.settings.metrics_token
        if token is None:
            raise NotFound("Metrics are not served. Set SOURCEGATE_METRICS_TOKEN.")
        if not compare_digest((bearer_of(request) or "").encode(), token.get_secret_value().encode()):
            raise Unauthenticated("This takes the metrics token. Send `Authorization: Bearer TOKEN`.")
        await to_thread.run_sync(_measure_index, store, limiter=scrapes)
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return routes


def _measure_index(store: Store) -> None:
    state: IndexState = "down"
    with suppress(Unavailable):
        health = store.index.health()
        state, since = health.state, health.failing_since
        INDEX_UNWRITTEN.set(health.unwritten)
        INDEX_FAILING.set(0 if since is None else time.time() - since / 1000)
    for one in get_args(IndexState):
        INDEX_STATE.labels(one).set(one == state)
