"""Signing a person in at the OIDC provider: the authorization code flow, with PKCE."""

import hashlib
import secrets
from base64 import urlsafe_b64encode
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote_plus

import httpx2
import jwt

from sourcegate.api.errors import Invalid, Unauthenticated, Unavailable
from sourcegate.identity.claims import identity_of
from sourcegate.identity.identity import Identity
from sourcegate.identity.oidc import Provider
from sourcegate.identity.signing_keys import TIMEOUT_SECONDS
from sourcegate.settings import Settings


class Attempt(NamedTuple):
    """The secrets of one sign-in, which its browser keeps until it is back."""

    state: str
    nonce: str
    verifier: str

    @classmethod
    def new(cls) -> "Attempt":
        return cls(secrets.token_urlsafe(18), secrets.token_urlsafe(18), secrets.token_urlsafe(48))


class SignIn:
    def __init__(self, provider: Provider, settings: Settings, callback: str) -> None:
        """`callback` is the address that the provider sends the browser back to."""
        assert settings.oidc_client_id is not None
        self._provider, self._settings, self._callback = provider, settings, callback
        self._client = settings.oidc_client_id

    def address(self, attempt: Attempt, afresh: bool) -> str:
        """Where to send the browser. With `afresh`, the provider asks who it is even if it knows."""
        asked = {
            "response_type": "code",
            "client_id": self._client,
            "redirect_uri": self._callback,
            "scope": " ".join(dict.fromkeys(("openid", *self._settings.oidc_scopes))),
            "state": attempt.state,
            "nonce": attempt.nonce,
            "code_challenge": urlsafe_b64encode(hashlib.sha256(attempt.verifier.encode()).digest()).decode().strip("="),
            "code_challenge_method": "S256",
            **({"prompt": "login"} if afresh else {}),
        }
        return str(httpx2.URL(self._endpoint("authorization_endpoint")).copy_merge_params(asked))

    def identity(self, attempt: Attempt, code: str, door: str) -> Identity:
        granted = self._exchange(attempt, code)
        try:
            claims = self._provider.claims(granted["id_token"], [self._client])
            if claims.get("nonce") != attempt.nonce or claims.get("azp", self._client) != self._client:
                raise Invalid("it was issued for another sign-in")
            return identity_of(self._completed(claims, granted), self._settings, self._provider.tenant, door)
        except (jwt.InvalidTokenError, Invalid) as error:
            raise Unauthenticated(f"The token was refused: {error}. Sign in again.") from None

    def _endpoint(self, name: str) -> str:
        if not isinstance(address := self._provider.keys.configuration().get(name), str):
            raise Unavailable(f"The provider names no {name}. Check SOURCEGATE_OIDC_ISSUER.")
        return address

    def _exchange(self, attempt: Attempt, code: str) -> dict[str, Any]:
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": self._callback,
            "code_verifier": attempt.verifier,
        }
        secret, basic = self._settings.oidc_client_secret, None
        methods = self._provider.keys.configuration().get("token_endpoint_auth_methods_supported")
        if secret and (not methods or "client_secret_basic" in methods):
            basic = quote_plus(self._client), quote_plus(secret.get_secret_value())  # RFC 6749, section 2.3.1.
        else:
            form |= {"client_id": self._client, **({"client_secret": secret.get_secret_value()} if secret else {})}
        try:
            answer = httpx2.post(self._endpoint("token_endpoint"), data=form, auth=basic, timeout=TIMEOUT_SECONDS)
            granted = dict(answer.json())
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, TypeError):
            raise Unavailable("The provider did not answer. Sign in again in a moment.") from None
        if not isinstance(granted.get("id_token"), str):
            raise Unauthenticated(
                f"The provider refused the sign-in ({granted.get('error', 'no ID token')}). Sign in again. If it "
                "lasts, an administrator can check SOURCEGATE_OIDC_CLIENT_ID and SOURCEGATE_OIDC_CLIENT_SECRET."
            )
        return granted

    def _completed(self, claims: dict[str, Any], granted: dict[str, Any]) -> dict[str, Any]:
        """Okta and others leave claims out of the ID token, for the UserInfo endpoint to give.

        If that fails the groups stay unstated, and every deny of a group then applies.
        """
        with suppress(Unavailable, httpx2.HTTPError, httpx2.InvalidURL, ValueError, TypeError, KeyError):
            bearer = {"Authorization": f"Bearer {granted['access_token']}"}
            answer = httpx2.get(self._endpoint("userinfo_endpoint"), headers=bearer, timeout=TIMEOUT_SECONDS)
            if (more := dict(answer.raise_for_status().json()))["sub"] == claims["sub"]:
                # An address and its `email_verified` must come from one place.
                differs = "email" in claims and claims["email"] != more.get("email")
                return more | ({"email_verified": None} if differs else {}) | claims
        return claims
