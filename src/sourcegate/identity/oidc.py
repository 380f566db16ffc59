"""Verifying OIDC bearer tokens."""

from typing import Any

import jwt

from sourcegate.api.errors import Invalid, Unauthenticated
from sourcegate.identity.claims import identity_of
from sourcegate.identity.identity import Identity
from sourcegate.identity.signing_keys import SigningKeys
from sourcegate.identity.token_kinds import Kind, kind_of
from sourcegate.settings import Settings

CLOCK_SKEW_SECONDS = 30

_REFUSALS: dict[Kind, str] = {
    "id": "This is an ID token, which is meant for the app that signed the user in. Send an access token. "
    "If the provider issues none as a JWT, an administrator can set SOURCEGATE_OIDC_ACCEPT_ID_TOKENS=true.",
    "app": "This token is an application's own, and names no user. "
    "Send a user's access token, or a key from `sourcegate key create`.",
    "other": "This is a logout token, or another kind that grants no access. Send a user's access token.",
}


class Provider:
    def __init__(self, settings: Settings, tenant: str) -> None:
        """`tenant` is that of every token, unless a claim is set to name it."""
        assert settings.oidc_issuer is not None
        self._settings, self._issuer, self.tenant = settings, settings.oidc_issuer, tenant
        self.keys = SigningKeys(settings.oidc_issuer)

    def identity(self, token: str, door: str) -> Identity:
        try:
            claims = self.claims(token, self._settings.oidc_audience)
            kind = kind_of(jwt.get_unverified_header(token), claims)
            if kind != "access" and not (kind == "id" and self._settings.oidc_accept_id_tokens):
                raise Unauthenticated(_REFUSALS[kind])
            return identity_of(claims, self._settings, self.tenant, door)
        except (jwt.InvalidTokenError, Invalid) as error:
            raise Unauthenticated(f"The token was refused: {error}. Sign in again.") from None

    def claims(self, token: str, audience: list[str]) -> dict[str, Any]:
        header = jwt.get_unverified_header(token)
        if header.get("alg") not in self._settings.oidc_algorithms:
            raise jwt.InvalidAlgorithmError("its algorithm is not allowed")
        for keys in (self.keys.current, self.keys.latest):
            for key in keys():
                if header.get("kid") in (None, key.key_id):
                    try:
                        return self._decode(token, jwt.Key.load(key.key, header["alg"]), audience)
                    except (jwt.InvalidSignatureError, jwt.InvalidKeyError, TypeError):
                        continue  # The last two: another kind of key.
        raise jwt.InvalidSignatureError("none of the provider's keys signed it")

    def _decode(self, token: str, key: jwt.Key, audience: list[str]) -> dict[str, Any]:
        return jwt.decode(
            token,
            key,
            self._settings.oidc_algorithms,
            options={"require": ["exp", "iss", "aud"]},
            audience=audience,
            issuer=[self._issuer],
            leeway=CLOCK_SKEW_SECONDS,
        )
