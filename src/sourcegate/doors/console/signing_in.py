"""The console's ways in: the company's provider, a key, and the owner's link."""

from urllib.parse import quote, unquote

from fastapi import Response
from fastapi.responses import RedirectResponse

from sourcegate.api.errors import Forbidden, Unauthenticated, Unavailable
from sourcegate.doors.console import browser
from sourcegate.doors.console.exchange import Exchange
from sourcegate.doors.console.render import with_query
from sourcegate.gateway.sessions import DOOR
from sourcegate.identity.sign_in import Attempt, SignIn

SIGN_IN, CALLBACK = "/console/sign-in", "/console/callback"
ATTEMPT_COOKIE = "sourcegate_attempt_"
"""With the start of the state after it, since each tab may be signing in."""
ATTEMPT_SECONDS = 900
MOST_ATTEMPTS = 4
"""Kept at once. A proxy refuses a request whose cookies are too long."""
LONGEST_TARGET = 1500


class SigningIn:
    def __init__(self, provider: SignIn | None) -> None:
        self._provider = provider

    def required(self, exchange: Exchange) -> Response:
        """For a page that was asked for by nobody."""
        if self._provider and exchange.request.method == "GET" and not exchange.session.lapsed:
            return self._to_provider(exchange, browser.local(exchange.here), False)
        return self._page(exchange, 401, browser.local(exchange.here))

    def page(self, exchange: Exchange) -> Response:
        return self._page(exchange, 200, browser.local(exchange.visit.asked.get("next")))

    def with_key(self, exchange: Exchange) -> Response:
        typed, target = exchange.visit.posted, browser.local(exchange.visit.asked.get("next"))
        try:
            if not (key := typed.values.get("key", "").strip()):
                raise Unauthenticated("Fill this in.")
            exchange.session.sign_in_with_key(key)
        except (Unauthenticated, Forbidden) as error:
            typed.errors["key"] = str(error)
            return self._page(exchange, error.status, target)
        return exchange.go(target)

    def with_ticket(self, exchange: Exchange) -> Response:
        try:
            exchange.session.sign_in_with_ticket(exchange.visit.asked.get("ticket", ""))
        except (Unauthenticated, Forbidden) as error:
            if not exchange.session.roles:
                return self._page(exchange, error.status, browser.HOME, str(error))
        return exchange.go(browser.HOME)

    def with_provider(self, exchange: Exchange) -> Response:
        asked = exchange.visit.asked
        return self._to_provider(exchange, browser.local(asked.get("next")), bool(asked.get("afresh")))

    def back_from_provider(self, exchange: Exchange) -> Response:
        asked = exchange.visit.asked
        cookie = ATTEMPT_COOKIE + asked.get("state", "")[:8]
        *secrets, target = exchange.request.cookies.get(cookie, "").split(".", 3)
        target = browser.local(unquote(target))
        try:
            if not self._provider or len(secrets) != 3 or secrets[0] != asked.get("state"):
                raise Unauthenticated("This sign-in took too long, or began in another browser. Sign in again.")
            exchange.set_cookie(cookie, "", 0)
            if "code" not in asked:
                raise Unauthenticated(f"The provider did not sign you in ({asked.get('error', '')[:60]}). Try again.")
            exchange.session.sign_in_with_provider(self._provider.identity(Attempt(*secrets), asked["code"], DOOR))
        except (Unauthenticated, Forbidden, Unavailable) as error:
            return self._page(exchange, error.status, target, str(error))
        return exchange.go(target)

    def out(self, exchange: Exchange) -> Response:
        exchange.session.sign_out(exchange.visit.typed.get("key"))
        return exchange.go(with_query(SIGN_IN, next=browser.local(exchange.visit.asked.get("next")), afresh=1))

    def _to_provider(self, exchange: Exchange, target: str, afresh: bool) -> Response:
        if self._provider is None:
            return exchange.go(with_query(SIGN_IN, next=target))
        try:
            address = self._provider.address(attempt := Attempt.new(), afresh)
        except Unavailable as error:
            return self._page(exchange, error.status, target, str(error))
        earlier = [name for name in exchange.request.cookies if name.startswith(ATTEMPT_COOKIE)]
        for name in earlier[: 1 - MOST_ATTEMPTS]:
            exchange.set_cookie(name, "", 0)
        kept = quote(target, safe="")
        kept = kept if len(kept) <= LONGEST_TARGET else quote(target.partition("?")[0][:LONGEST_TARGET], safe="")
        exchange.set_cookie(ATTEMPT_COOKIE + attempt.state[:8], ".".join((*attempt, kept)), ATTEMPT_SECONDS)
        return RedirectResponse(address, 303)

    def _page(self, exchange: Exchange, code: int, target: str, refusal: str | None = None) -> Response:
        # Whoever was refused may want to come as someone else, which the provider must then ask.
        afresh = exchange.visit.asked.get("afresh") or (
            code == 403 or exchange.session.lapsed or exchange.session.roles
        )
        facts = {
            "target": target,
            "refusal": refusal,
            "provider": bool(self._provider),
            "afresh": 1 if afresh else None,
        }
        return exchange.show("sign_in", code, "sign_in", here=with_query(SIGN_IN, next=target), **facts)
