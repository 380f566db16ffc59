"""From a request to its response: the session's cookie, the language, and the headers that every page has."""

import logging
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, urlsplit

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData, UploadFile

from sourcegate.api.errors import SourcegateError
from sourcegate.doors.console import browser, pages
from sourcegate.doors.console.forms import Form
from sourcegate.doors.console.language import choose
from sourcegate.doors.console.pages.page import Download
from sourcegate.doors.console.render import render
from sourcegate.doors.console.tasks import Tasks
from sourcegate.doors.console.visit import Visit
from sourcegate.gateway.sessions import Session
from sourcegate.gateway.store import Store

LANGUAGE_COOKIE = "sourcegate_language"
REFRESH_SECONDS = 2


def session_cookie(store: Store) -> str:
    """A host's ports share their cookies, so each store has a name of its own."""
    return f"sourcegate_session_{store.catalog.id[:6]}"


class Exchange:
    def __init__(self, store: Store, tasks: Tasks, request: Request, form: FormData) -> None:
        self.store, self.request, self.session = store, request, Session(store)
        typed = {name: value for name, value in form.items() if isinstance(value, str)}
        self.visit = Visit(
            self.session,
            tasks,
            Form("query", {**request.query_params, **request.path_params}),
            Form(typed.get("do", ""), typed),
            {name: value for name, value in form.items() if isinstance(value, UploadFile)},
        )
        self.language = choose(request.cookies.get(LANGUAGE_COOKIE), request.headers.get("accept-language", ""))
        self.root, self.here = urlsplit(store.address).path, browser.here(request)
        self._cookies: list[tuple[str, str, int | None]] = []

    def answer(self, handler: Callable[["Exchange"], Response]) -> Response:
        cookie = session_cookie(self.store)
        sent = self.request.cookies.get(cookie)
        try:
            if self.request.method == "POST":
                browser.check_form(self.request, self.store.address)
            if sent:
                self.session.resume(sent)
            response = handler(self)
            if self.session.token != sent:
                self.set_cookie(cookie, self.session.token or "", None if self.session.token else 0)
        except SourcegateError as error:
            response = self.failure(error.status, str(error))
        except Exception:
            logging.getLogger(__name__).exception("The console failed to show a page")
            response = self.failure(500)
        secure = self.request.url.scheme == "https" or self.store.address.startswith("https:")
        for name, value, age in self._cookies:
            # Lax, because a citation is opened from another site's link.
            response.set_cookie(name, value, age, path=self.root or "/", secure=secure, httponly=True, samesite="lax")
        response.headers.update(browser.HEADERS)
        return response

    def set_cookie(self, name: str, value: str, seconds: int | None) -> None:
        """With None it lasts until the browser is closed, and with 0 it is removed."""
        self._cookies.append((name, value, seconds))

    def show(self, template: str, code: int = 200, tab: str = "", /, **facts: Any) -> Response:
        visit = self.visit
        shared = {
            "visit": visit,
            "asked": visit.asked,
            "query": visit.query,
            "path": self.request.scope["path"],
            "here": self.here,
            "tabs": pages.tabs(visit),
            "tab": tab,
            "notice": None,
            "zone": self.store.catalog.zone.key,
        }
        headers = {"Refresh": str(REFRESH_SECONDS)} if facts.get("refresh") and code == 200 else None
        return HTMLResponse(render(self.language, self.root, template, shared | facts), code, headers)

    def failure(self, code: int, detail: str | None = None, needs: str | None = None) -> Response:
        return self.show("failure", code, code=code, detail=detail, needs=needs)

    def go(self, target: str) -> Response:
        return RedirectResponse(self.root + target, 303)

    def download(self, file: Download) -> Response:
        disposition = f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"
        return Response(file.text, media_type=file.media_type, headers={"Content-Disposition": disposition})
