"""The console's routes: showing a page, and doing what one of its forms asks."""

import json
from collections.abc import Callable
from functools import partial
from importlib.resources import files

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from sourcegate.api.errors import Forbidden, NotFound, SourcegateError, Unauthenticated
from sourcegate.doors.console import browser, pages
from sourcegate.doors.console.exchange import LANGUAGE_COOKIE, Exchange, session_cookie
from sourcegate.doors.console.forms import BadFields, blame
from sourcegate.doors.console.language import choose
from sourcegate.doors.console.pages.page import Download, Page, Shown
from sourcegate.doors.console.signing_in import CALLBACK, SIGN_IN, SigningIn
from sourcegate.doors.console.tasks import Tasks
from sourcegate.gateway.sessions import Session
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity
from sourcegate.identity.oidc import Provider
from sourcegate.identity.sign_in import SignIn

YEAR_SECONDS = 365 * 24 * 3600
STYLE = b"".join(file.read_bytes() for file in sorted((files(__package__) / "styles").iterdir(), key=str))
# The log would put these down to the visitor, so another site's link can't send them without a click here.
DELIBERATE = ("q", "as", "as2")


def covers(path: str) -> bool:
    return path.startswith((f"{browser.HOME}/", "/cite/"))


def identity_of(store: Store, request: Request) -> Identity:
    """Whom a large body counts against, before it is read."""
    browser.check_form(request, store.address)
    (session := Session(store)).resume(request.cookies.get(session_cookie(store), ""))
    if not session.roles:
        raise Unauthenticated("Your session has ended. Sign in, and send the form again.")
    return session.roles.get("administrator") or next(iter(session.roles.values()))


def refusal(store: Store, request: Request, error: SourcegateError) -> Response | None:
    """For a request that was turned away before it reached a page. None if it was not for the console."""
    if not covers(request.scope["path"]):
        return None
    exchange = Exchange(store, Tasks(), request, FormData())
    response = exchange.failure(error.status, str(error))
    response.headers.update(browser.HEADERS)
    return response


def router(store: Store, provider: Provider | None) -> APIRouter:
    routes, tasks = APIRouter(include_in_schema=False), Tasks()
    has_client = provider and store.settings.oidc_client_id
    signing_in = SigningIn(
        SignIn(provider, store.settings, store.address + CALLBACK) if provider and has_client else None
    )

    def add(methods: str, path: str, handler: Callable[[Exchange], Response]) -> None:
        async def endpoint(request: Request) -> Response:
            async with request.form(max_files=1, max_fields=100) as form:
                return await run_in_threadpool(lambda: Exchange(store, tasks, request, form).answer(handler))

        routes.add_api_route(path, endpoint, methods=methods.split())

    def signed_in(handler: Callable[[Exchange], Response]) -> Callable[[Exchange], Response]:
        return lambda exchange: (handler if exchange.session.roles else signing_in.required)(exchange)

    @routes.get("/console/console.css")
    async def style() -> Response:
        return Response(STYLE, media_type="text/css", headers=browser.HEADERS)

    for path in ("/", browser.HOME, f"{browser.HOME}/"):
        add("GET", path, signed_in(lambda exchange: exchange.go(pages.tabs(exchange.visit)[0].path)))
    for page in pages.PAGES:
        add("GET POST" if page.actions else "GET", page.path, signed_in(partial(_page, page)))
    add("GET", SIGN_IN, signing_in.page)
    add("POST", SIGN_IN, signing_in.with_key)
    add("GET", "/console/enter", signing_in.with_ticket)
    add("GET", "/console/provider", signing_in.with_provider)
    add("GET", CALLBACK, signing_in.back_from_provider)
    add("POST", "/console/sign-out", signing_in.out)
    add("GET", "/console/language", _switch_language)
    add("GET", "/console/{unknown:path}", lambda exchange: exchange.failure(404))
    return routes


def _page(page: Page, exchange: Exchange) -> Response:
    visit = exchange.visit
    if browser.from_elsewhere(exchange.request) and any(map(visit.asked.get, DELIBERATE)):
        return exchange.show("confirm")
    needs = page.role if page.role and not visit.can(page.role) else None
    try:
        # A page is tried even without its role, so that the operation refuses, and logs that.
        response = _acted(page, exchange) if exchange.request.method == "POST" else None
        facts = response or page.facts(visit)
    except Forbidden:
        if not needs:
            raise
    if needs:
        return exchange.failure(403, needs=needs)
    if isinstance(facts, Response):
        return facts
    if isinstance(facts, Download):
        return exchange.download(facts)
    if notice := exchange.session.notice:
        exchange.session.leave_notice(None)
    code = 422 if visit.query.errors or visit.posted.errors else 200
    return exchange.show(
        _template(page, page.facts.__name__), code, page.tab, notice=notice and json.loads(notice), **facts
    )


def _acted(page: Page, exchange: Exchange) -> Response | None:
    """None if the action was refused for what was typed."""
    visit = exchange.visit
    action = next((one for one in page.actions if one.__name__ == visit.posted.name), None)
    if action is None:
        raise NotFound("This page has no such action. Load it again.")
    try:
        with blame():
            outcome = action(visit)
    except BadFields as bad:
        visit.posted.errors |= bad.errors
        return None
    if isinstance(outcome, Shown):
        return exchange.show(_template(page, outcome.template), 200, page.tab, **outcome.facts)
    if outcome.key:
        exchange.session.leave_notice(json.dumps({"key": outcome.key, "with": outcome.values, "notes": outcome.notes}))
    return exchange.go(browser.local(outcome.at or exchange.here))


def _template(page: Page, name: str) -> str:
    """The templates lie in folders that are named as the packages of their pages are."""
    return f"{page.facts.__module__.removeprefix(f'{pages.__name__}.').partition('.')[0]}/{name}"


def _switch_language(exchange: Exchange) -> Response:
    exchange.set_cookie(LANGUAGE_COOKIE, choose(exchange.visit.asked.get("to"), ""), YEAR_SECONDS)
    return exchange.go(browser.local(exchange.visit.asked.get("next")))
