"""Dify's external knowledge API. It names no end user, so one key is one audience."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from sourcegate.api.errors import Forbidden, Invalid, Unauthenticated
from sourcegate.api.fields import validate
from sourcegate.api.reading import Search
from sourcegate.doors.http.app import SECURED, Identify
from sourcegate.gateway.operations import perform
from sourcegate.gateway.store import Store
from sourcegate.prompt.hosts import dify_records

PATH = "/retrieval"
TOKENS_A_RECORD = 600


class Setting(BaseModel):
    top_k: int = Field(default=8, ge=1, le=100)
    score_threshold: float | None = 0


class Retrieval(BaseModel):
    knowledge_id: str = Field(description="A source or a folder; `*` for everything that the key may read.")
    query: str
    retrieval_setting: Setting = Setting()
    metadata_condition: dict[str, Any] | None = None


@contextmanager
def refusing() -> Iterator[None]:
    """Dify's probe passes over a 401, and would save a wrong key as good."""
    try:
        yield
    except Unauthenticated as error:
        raise Forbidden(error) from None


def router(store: Store, identify: Identify) -> APIRouter:
    routes = APIRouter()

    @routes.post(PATH, summary="Dify's external knowledge API", openapi_extra=SECURED)
    def retrieval(http: Request, asked: Retrieval) -> dict[str, list[dict[str, Any]]]:
        identity, setting = identify(http), asked.retrieval_setting
        if (asked.metadata_condition or {}).get("conditions"):
            raise Invalid("metadata_condition is not supported. Turn Dify's metadata filtering off.")
        if not asked.query.strip():  # Dify's probe.
            return {"records": []}
        within = None if asked.knowledge_id.strip() in ("", "*") else {"path": asked.knowledge_id}
        search = {
            "query": asked.query,
            "limit": setting.top_k,
            "budget": setting.top_k * TOKENS_A_RECORD,
            "filter": within,
        }
        return {
            "records": dify_records(
                perform(store, identity, "search", validate(Search, search)), setting.score_threshold or 0
            )
        }

    return routes
