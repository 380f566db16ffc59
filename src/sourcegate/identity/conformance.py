"""What Sourcegate needs of an OIDC provider, as checks for `sourcegate doctor`. They only read."""

import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

import httpx2
import jwt

from sourcegate.api.doctor import Check, Doubtful, Unmet, Untried
from sourcegate.api.errors import Unauthenticated
from sourcegate.identity.oidc import CLOCK_SKEW_SECONDS, Provider
from sourcegate.identity.signing_keys import TIMEOUT_SECONDS
from sourcegate.settings import Settings

_KEY_TYPES = {"RS": "RSA", "PS": "RSA", "ES": "EC", "Ed": "OKP"}


def of_provider(settings: Settings, tenant: str, token: str | None) -> Iterator[Check]:
    if settings.oidc_issuer is None:
        if token is not None:
            raise Unmet("No provider is set, so every token is refused. Set SOURCEGATE_OIDC_ISSUER.")
        yield "No provider is set", lambda: "callers use Sourcegate's own keys"
        return
    found, answer = _fetch(f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration")
    received = time.time()
    yield "The provider answers", lambda: settings.oidc_issuer
    yield "It is the issuer that is set", partial(_issuer, settings, found)
    yield "Its keys fit the algorithms that are allowed", partial(_keys, settings, found)
    yield "Its clock agrees", partial(_clock, answer.headers.get("Date"), received)
    yield "It has the scopes that hosts ask for", partial(_scopes, settings, found)
    if settings.oidc_client_id:
        yield "The console can sign people in", partial(_sign_in, found)
    yield "A user's token is accepted", partial(_token, settings, tenant, token)


def _fetch(url: str) -> tuple[dict[str, Any], httpx2.Response]:
    try:
        answer = httpx2.get(url, timeout=TIMEOUT_SECONDS).raise_for_status()
        return dict(answer.json()), answer
    except httpx2.HTTPStatusError as error:
        cause = f"status {error.response.status_code}"
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise Unmet(f"The certificate of {url} is not trusted. Set SSL_CERT_FILE to its issuer's.") from None
        cause = type(error).__name__
    except (ValueError, TypeError):
        cause = "it is not a JSON object"
    raise Unmet(f"{url} can't be read ({cause}). Check the provider, and SOURCEGATE_OIDC_ISSUER.")


def _issuer(settings: Settings, found: dict[str, Any]) -> None:
    if found.get("issuer") != settings.oidc_issuer:
        raise Unmet(
            f'It calls itself "{found.get("issuer")}", so its tokens are refused. '
            "Set SOURCEGATE_OIDC_ISSUER to exactly the `iss` that they have."
        )


def _keys(settings: Settings, found: dict[str, Any]) -> str:
    if not isinstance(address := found.get("jwks_uri"), str):
        raise Unmet("It names no jwks_uri. Check SOURCEGATE_OIDC_ISSUER.")
    keys: list[jwt.PyJWK] = []
    with suppress(jwt.PyJWTError, ValueError, LookupError, TypeError, AttributeError):
        keys = [key for key in jwt.PyJWKSet.from_dict(_fetch(address)[0]).keys if key.public_key_use in ("sig", None)]
    if not keys:
        raise Unmet(f"{address} holds no signing key. Have the provider sign with RS256 or ES256.")
    allowed = {_KEY_TYPES[name[:2]] for name in settings.oidc_algorithms}
    if not any(key.key_type in allowed for key in keys):
        theirs = ", ".join(sorted({key.algorithm_name for key in keys}))
        raise Unmet(f"Its keys are for {theirs}. Add that to SOURCEGATE_OIDC_ALGORITHMS.")
    return f"signing keys: {len(keys)}"


def _clock(date: str | None, received: float) -> None:
    try:
        skew = abs(parsedate_to_datetime(date or "").timestamp() - received)
    except ValueError:
        raise Untried("It sends no date.") from None
    if skew > CLOCK_SKEW_SECONDS:  # A warning, since a cache before the provider may send an old date.
        raise Doubtful(f"They differ by {skew:.0f} seconds, so new tokens may be refused. Set this machine's clock.")


def _scopes(settings: Settings, found: dict[str, Any]) -> None:
    listed = found.get("scopes_supported")
    if isinstance(listed, list) and (unknown := [scope for scope in settings.oidc_scopes if scope not in listed]):
        raise Doubtful(
            f"It doesn't list {', '.join(unknown)}, which is usual for an API's own scope. "
            "If signing in fails, correct SOURCEGATE_OIDC_SCOPES."
        )


def _sign_in(found: dict[str, Any]) -> None:
    for name in ("authorization_endpoint", "token_endpoint"):
        if not isinstance(found.get(name), str):
            raise Unmet(f"The provider names no {name}. Check SOURCEGATE_OIDC_ISSUER.")
    for name, needed in (("response_types_supported", "code"), ("code_challenge_methods_supported", "S256")):
        if isinstance(listed := found.get(name), list) and needed not in listed:
            raise Unmet(f"Its {name} lacks {needed}. Turn on the authorization code flow, with PKCE.")


def _token(settings: Settings, tenant: str, token: str | None) -> str:
    if token is None:
        raise Untried("To try one, pass --token-file.")
    try:
        identity = Provider(settings, tenant).identity(token, "cli")
    except Unauthenticated as error:
        raise Unmet(f"{error} If it is fresh, check SOURCEGATE_OIDC_AUDIENCE and the claims that are set.") from None
    who = f"user {identity.user} in tenant {identity.tenant}"
    if identity.groups_claim != "whole":
        raise Doubtful(
            f"It is {who}, and does not list their groups. "
            "Check SOURCEGATE_OIDC_GROUPS_CLAIM, or read groups with `sourcegate directory add`."
        )
    return f"{who}, groups: {len(identity.groups)}"
