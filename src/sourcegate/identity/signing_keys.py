"""A provider's public keys, fetched on a thread of their own so that a provider that hangs holds up nobody."""

import threading
import time
from typing import Any

import httpx2
import jwt

from sourcegate.api.errors import Unavailable
from sourcegate.telemetry.logs import logger

FRESH_SECONDS = 300
USABLE_SECONDS = 3600
"""How long after the last good fetch the keys still serve. A key that the provider withdrew can't outlive this."""
REFETCH_SECONDS = 1
"""A token that no known key fits may mean a rotation, but must not let a stranger flood the provider."""
TIMEOUT_SECONDS = 5
"""For each read. A reply that trickles in never meets it, so a fetch is also given up after ABANDON_SECONDS."""
ABANDON_SECONDS = 60
WAIT_SECONDS = 3
WAIT_WITH_KEYS_SECONDS = 0.5
"""How long into a fetch requests wait for it: when they need its keys, and when those in hand would do."""


class SigningKeys:
    def __init__(self, issuer: str) -> None:
        self._issuer = issuer
        self._keys: list[jwt.PyJWK] = []
        self._configuration: dict[str, Any] = {}
        self._fetched = self._started = self._ended = float("-inf")
        self._failing = False
        self._fetching = threading.Thread()
        self._lock = threading.Lock()

    def current(self) -> list[jwt.PyJWK]:
        if self._age() > FRESH_SECONDS:
            self._refresh(WAIT_SECONDS if self._age() > USABLE_SECONDS else WAIT_WITH_KEYS_SECONDS)
        if self._age() > USABLE_SECONDS:
            raise Unavailable(
                f"The signing keys of {self._issuer} can't be fetched. Check the provider and the issuer setting."
            )
        return self._keys

    def configuration(self) -> dict[str, Any]:
        """The provider's discovery document, which is fetched with its keys."""
        self.current()
        return self._configuration

    def latest(self) -> list[jwt.PyJWK]:
        """For a token that none of the current keys fits."""
        self._refresh(WAIT_SECONDS)
        return self._keys

    def _age(self) -> float:
        return time.monotonic() - self._fetched

    def _refresh(self, patience: float) -> None:
        with self._lock:
            now = time.monotonic()
            running = self._fetching.is_alive() and now - self._started < ABANDON_SECONDS
            starts = not running and now - self._ended > REFETCH_SECONDS
            if starts:
                self._started, self._fetching = now, threading.Thread(target=self._fetch, args=(now,), daemon=True)
                self._fetching.start()
            fetching, deadline = self._fetching, self._started + patience
        # While the provider is failing, only the request that tries it again waits.
        if starts or not self._failing:
            fetching.join(max(0, deadline - now))

    def _fetch(self, started: float) -> None:
        fetched = _download(self._issuer)
        with self._lock:
            if started != self._started:  # It was abandoned, and a later fetch knows better.
                return
            if fetched is not None:
                (self._configuration, self._keys), self._fetched = fetched, started
            elif not self._failing:
                logger.warning("The OIDC provider's signing keys can't be fetched")
            self._failing, self._ended = fetched is None, time.monotonic()


def _download(issuer: str) -> tuple[dict[str, Any], list[jwt.PyJWK]] | None:
    try:
        with httpx2.Client(timeout=TIMEOUT_SECONDS) as client:
            found = client.get(f"{issuer.rstrip('/')}/.well-known/openid-configuration").raise_for_status().json()
            keys = jwt.PyJWKSet.from_dict(client.get(found["jwks_uri"]).raise_for_status().json()).keys
    except (httpx2.HTTPError, httpx2.InvalidURL, jwt.PyJWTError, ValueError, LookupError, TypeError, AttributeError):
        return None  # The last four: a reply that is not the JSON that it should be.
    return found, [key for key in keys if key.public_key_use in ("sig", None)]
