"""Tokens in the shapes that providers document, signed here behind a discovery document on loopback."""

import json
import re
import threading
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from sourcegate.api.errors import Unauthenticated, Unavailable
from sourcegate.identity import signing_keys
from sourcegate.identity.identity import Identity
from sourcegate.identity.oidc import Provider
from sourcegate.settings import Settings

AUDIENCE = "sourcegate"
OID = "5f1b7a52-0c3d-4e8f-9a61-2b7c8d9e0f13"
GUID = "c0a80101-7d2e-4b3a-8f55-6e1d2c3b4a59"
LIST = "POST /v1/list"


class Issuer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Discovery)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answering, self.asked, self.broken = threading.Event(), threading.Event(), None
        self.answering.set()
        self.rotate("first")

    def rotate(self, kid):
        self.kid, self.key = kid, ec.generate_private_key(ec.SECP256R1())

    def sign(self, claims, typ="JWT"):
        usual = {"iss": self.url, "aud": AUDIENCE, "exp": time.time() + 600}
        return jwt.encode(usual | claims, jwt.Key.load(self.key, "ES256"), headers={"kid": self.kid, "typ": typ})


class Discovery(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server
        issuer.asked.set()
        issuer.answering.wait(60)
        key = jwt.algorithms.ECAlgorithm.to_jwk(issuer.key.public_key(), as_dict=True) | {"kid": issuer.kid}
        found = {"keys": [key]} if self.path == "/keys" else {"jwks_uri": f"{issuer.url}/keys"}
        status, body = issuer.broken or (200, json.dumps(found))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def issuer(monkeypatch):
    with Issuer() as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("SOURCEGATE_OIDC_ISSUER", running.url)
        monkeypatch.setenv("SOURCEGATE_OIDC_AUDIENCE", AUDIENCE)
        for patience in ("WAIT_SECONDS", "WAIT_WITH_KEYS_SECONDS", "TIMEOUT_SECONDS"):
            monkeypatch.setattr(signing_keys, patience, 60)
        yield running
        running.answering.set()
        running.shutdown()


def provider(**settings):
    return Provider(Settings(**{f"oidc_{name}": value for name, value in settings.items()}), "default")


KEYCLOAK = {"sub": OID, "azp": AUDIENCE, "sid": "s1", "preferred_username": "ann"}
ENTRA = {"sub": "Kq3Zx-Ab9_opaque", "oid": OID, "tid": "t1", "uti": "u1"}
ENTRA_1 = {**ENTRA, "ver": "1.0", "appid": "app", "scp": "read", "upn": "Ann@corp.test", "unique_name": "Ann@corp.test"}
ENTRA_2 = {**ENTRA, "ver": "2.0", "azp": "app", "scp": "read", "preferred_username": "Ann@corp.test"}
OKTA = {"ver": 1, "jti": "AT.x", "cid": "0oa1", "scp": ["read"]}
GOOGLE = {"sub": "1076915035", "azp": AUDIENCE, "email": "ann@corp.test", "email_verified": True}

USERS = {
    "plain": ({"sub": "ann", "groups": ["staff"]}, "JWT"),
    "rfc 9068": ({"sub": "ann", "client_id": "app", "nonce": "n"}, "application/at+JWT"),
    "keycloak": ({**KEYCLOAK, "typ": "Bearer"}, "JWT"),
    "keycloak before 25": ({**KEYCLOAK, "typ": "Bearer", "nonce": "n", "scope": "openid"}, "JWT"),
    "entra v1": (ENTRA_1, "JWT"),
    "entra v2": ({**ENTRA_2, "idtyp": "user", "roles": ["reader"]}, "JWT"),
    "azure b2c": ({"sub": OID, "oid": OID, "azp": "app", "scp": "read", "nonce": "n"}, "JWT"),
    "okta": ({**OKTA, "sub": "ann@corp.test", "uid": "00u1", "auth_time": 1}, None),
    "auth0": ({"sub": "auth0|1", "aud": [AUDIENCE, "userinfo"], "azp": "app", "gty": "password"}, "JWT"),
}
ID_TOKENS = {
    "nonce": ({"sub": "ann", "nonce": "n"}, "JWT"),
    "hybrid flow": ({"sub": "ann", "c_hash": "h"}, "JWT"),
    "keycloak": ({**KEYCLOAK, "typ": "ID", "azp": "app"}, "JWT"),
    "entra, refreshed": ({**ENTRA, "ver": "2.0", "preferred_username": "ann@corp.test"}, "JWT"),
    "okta": ({"sub": "00u1", "ver": 1, "jti": "ID.x", "amr": ["pwd"]}, None),
    "auth0": ({"sub": "auth0|1", "sid": "s1", "at_hash": "h"}, "JWT"),
    "google": (GOOGLE, "JWT"),
    "cognito": ({"sub": OID, "token_use": "id"}, None),
}
APPS = {
    "rfc 9068": ({"sub": "app", "client_id": "app"}, "at+jwt"),
    "keycloak": ({**KEYCLOAK, "typ": "Bearer", "preferred_username": "service-account-app"}, "JWT"),
    "keycloak, with no profile": ({"sub": OID, "typ": "Bearer", "clientHost": "127.0.0.1"}, "JWT"),
    "entra": ({**ENTRA, "sub": OID, "ver": "1.0", "appid": "app", "roles": ["reader"]}, "JWT"),
    "entra, with idtyp": ({**ENTRA, "ver": "2.0", "azp": "app", "idtyp": "app"}, "JWT"),
    "okta": ({**OKTA, "sub": "0oa1"}, None),
    "auth0": ({"sub": "app", "gty": "client-credentials"}, "JWT"),
    "auth0, rfc 9068": ({"sub": "app@clients", "client_id": "app"}, "at+jwt"),
    "google": ({**GOOGLE, "email": "job@project.iam.gserviceaccount.com"}, "JWT"),
}
OTHERS = {
    "logout event": ({"sub": "ann", "events": {"http://schemas.openid.net/event/backchannel-logout": {}}}, "JWT"),
    "logout header": ({"sub": "ann"}, "logout+jwt"),
    "keycloak logout": ({**KEYCLOAK, "typ": "Logout"}, "JWT"),
    "keycloak refresh": ({**KEYCLOAK, "typ": "Refresh", "scope": "openid"}, "JWT"),
}


def shapes(tokens):
    return pytest.mark.parametrize(("claims", "typ"), tokens.values(), ids=tokens)


@shapes(USERS)
def test_a_users_access_token_is_accepted(issuer, claims, typ):
    assert provider().identity(issuer.sign(claims, typ), "http").user == claims["sub"]


@shapes(ID_TOKENS)
def test_an_id_token_is_accepted_only_by_the_setting(issuer, claims, typ):
    with pytest.raises(Unauthenticated, match="SOURCEGATE_OIDC_ACCEPT_ID_TOKENS"):
        provider().identity(issuer.sign(claims, typ), "http")
    assert provider(accept_id_tokens=True).identity(issuer.sign(claims, typ), "http").user == claims["sub"]


@shapes(APPS)
def test_an_apps_own_token_is_no_user(issuer, claims, typ):
    with pytest.raises(Unauthenticated, match="an application's own"):
        provider(accept_id_tokens=True).identity(issuer.sign(claims, typ), "http")


@shapes(OTHERS)
def test_a_token_for_another_purpose_is_refused(issuer, claims, typ):
    with pytest.raises(Unauthenticated, match="logout token"):
        provider(accept_id_tokens=True).identity(issuer.sign(claims, typ), "http")


def test_any_of_several_audiences_will_do(issuer):
    several = provider(audience=f"api://{AUDIENCE}, {GUID}")
    for audience in (f"api://{AUDIENCE}", GUID):
        assert several.identity(issuer.sign({"sub": "ann", "aud": audience}), "http").user == "ann"
    with pytest.raises(Unauthenticated, match="Audience"):
        several.identity(issuer.sign({"sub": "ann"}), "http")


def test_an_address_is_a_user_only_if_it_is_verified(issuer):
    by_email, claims = provider(user_claim="email"), {"sub": "1", "email": "ann@corp.test"}
    for said in (True, "true"):
        assert by_email.identity(issuer.sign(claims | {"email_verified": said}), "http").user == "ann@corp.test"
    for doubt in ({}, *({"email_verified": said} for said in (False, "false", None, "no"))):
        with pytest.raises(Unauthenticated, match="email_verified"):
            by_email.identity(issuer.sign(claims | doubt), "http")


@pytest.mark.parametrize(
    ("claims", "aliases"),
    [
        ({"upn": "Ann@Corp.test", "oid": OID}, (OID, "ann", "ann@corp.test")),
        ({"unique_name": "CORP\\Ann"}, ("ann", "corp\\ann")),
        ({"unique_name": "live.com#ann@x.test"}, ("ann", "ann@x.test", "live.com#ann@x.test")),
        ({"upn": "a_b_x.test#EXT#@host.test"}, ("a_b", "a_b@x.test", "a_b_x.test#ext#@host.test")),
        ({"email": "", "upn": 7, "preferred_username": "a\0"}, ()),
    ],
)
def test_aliases_are_gathered_and_survive_json(issuer, claims, aliases):
    identity = provider().identity(issuer.sign({"sub": "1", **claims}), "http")
    assert identity.aliases == identity.limits().get("aliases", ()) == aliases
    assert {Identity.of(json.loads(json.dumps(identity.stated())))} == {identity}


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(signing_keys, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    return now


@pytest.mark.parametrize("reply", [(500, ""), (200, "<html>"), (200, "[]"), (200, '{"jwks_uri": 7}')])
def test_the_keys_in_hand_serve_for_an_hour_of_failed_refreshes(issuer, clock, reply):
    checking, token = provider(), issuer.sign({"sub": "ann"})
    checking.identity(token, "http")
    issuer.broken = reply
    for clock.seconds in (301, 3599):
        assert checking.identity(token, "http").user == "ann"
    clock.seconds = 3602
    with pytest.raises(Unavailable, match="signing keys"):
        checking.identity(token, "http")
    issuer.broken, clock.seconds = None, 3604
    assert checking.identity(token, "http").user == "ann"


def test_a_withdrawn_key_stops_at_the_next_refresh(issuer, clock):
    checking, token = provider(), issuer.sign({"sub": "ann"})
    checking.identity(token, "http")
    issuer.rotate("second")
    clock.seconds = 301
    with pytest.raises(Unauthenticated, match="none of the provider's keys"):
        checking.identity(token, "http")


def test_requests_do_not_queue_behind_a_provider_that_hangs(issuer, clock, monkeypatch):
    checking, token = provider(), issuer.sign({"sub": "ann"})
    checking.identity(token, "http")
    monkeypatch.setattr(signing_keys, "WAIT_WITH_KEYS_SECONDS", 0.01)
    issuer.answering.clear()
    issuer.asked.clear()
    issuer.rotate("second")
    clock.seconds = 301
    # An answer from the provider would end this key, so these passed without one.
    assert [checking.identity(token, "http").user for _ in range(3)] == ["ann"] * 3
    assert issuer.asked.wait(60)
    issuer.answering.set()
    assert checking.identity(issuer.sign({"sub": "bob"}), "http").user == "bob"


def test_only_one_unknown_key_at_a_time_waits_for_a_failing_provider(issuer, clock):
    checking = provider()
    checking.identity(issuer.sign({"sub": "ann"}), "http")
    issuer.rotate("second")
    token = issuer.sign({"sub": "ann"})
    issuer.broken, clock.seconds = (500, ""), 2
    with pytest.raises(Unauthenticated):
        checking.identity(token, "http")
    issuer.answering.clear()
    issuer.broken, clock.seconds = None, 4
    with ThreadPoolExecutor(2) as callers:
        calls = [callers.submit(checking.identity, token, "http") for _ in range(2)]
        (refused,), (waiting,) = wait(calls, return_when=FIRST_COMPLETED)
        issuer.answering.set()
        assert (type(refused.exception()), waiting.result().user) == (Unauthenticated, "ann")


@pytest.fixture
def serve(site, issuer, monkeypatch):
    for group in (["contractors"], ["temps", "user:tim"], ["staff", "user:sue"]):
        site.ok("group", "add", *group)
    site.records(
        {"id": "all", "text": "All."},
        {"id": "anns", "text": "Ann's.", "allow": ["user:ann"]},
        {"id": "staff", "text": "Staff.", "allow": ["group:staff"]},
        {"id": "undefined", "text": "Groups that only tokens claim.", "allow": ["group:eng", f"group:{GUID}"]},
        {"id": "not-ann", "text": "Not Ann's.", "deny": ["user:ann"]},
        {"id": "not-contractors", "text": "No contractors.", "deny": ["group:contractors"]},
        {"id": "not-temps", "text": "No temps.", "deny": ["group:temps"]},
    )
    with ExitStack() as stack:

        def start(**settings):
            for name, value in settings.items():
                monkeypatch.setenv(f"SOURCEGATE_OIDC_{name.upper()}", value)
            server = stack.enter_context(site.serving_here())

            def sees(claims):
                reply = server.call(LIST, issuer.sign(claims)).json()
                return reply.get("detail") or {row["document"] for row in reply["documents"]}

            return server, sees

        yield start


OPEN = {"all", "not-ann", "not-contractors", "not-temps"}


def test_a_group_path_is_denied_and_blocked_by_each_group_above_it_and_granted_by_none(site, serve):
    _, sees = serve()
    for path in ("/contractors/acme", "/Contractors/acme/east", "/outside/contractors", "/outside/contractors/acme"):
        assert sees({"sub": "bob", "groups": [path]}) == OPEN - {"not-contractors"}, path
    for path in ("/staff/former", "/former/staff"):
        assert sees({"sub": "bob", "groups": [path]}) == OPEN, path
    site.ok("group", "add", "temps", "group:contractors/acme")
    site.ok("access", "block", "group:contractors", "all")
    assert sees({"sub": "bob", "groups": ["/contractors/acme/east"]}) == {"not-ann"}


def test_every_name_of_a_user_takes_access_away_and_none_grants_it(site, serve):
    _, sees = serve()
    for claim in ("preferred_username", "upn", "unique_name", "email", "oid"):
        assert sees({"sub": "X1", "groups": [], claim: "Ann@corp.test"}) == OPEN - {"not-ann"}, claim
    assert sees({"sub": "ann@corp.test", "groups": []}) == OPEN - {"not-ann"}
    assert sees({"sub": "X1", "groups": [], "upn": "tim@corp.test"}) == OPEN - {"not-temps"}
    assert sees({"sub": "X1", "groups": [], "upn": "sue"}) == OPEN
    assert sees({"sub": "X1", "upn": "sue"}) == {"all", "not-ann"}
    site.ok("access", "block", f"user:{OID}", "all")
    assert sees({**ENTRA_1, "groups": []}) == {"not-contractors", "not-temps"}
    site.ok("user", "disable", "ann@corp.test")
    assert sees(ENTRA_2).startswith("The user ann@corp.test is disabled")


def test_groups_that_are_all_unknown_rule_no_deny_out(site, serve):
    _, sees = serve()
    assert sees({"sub": "bob", "groups": []}) == OPEN
    assert sees({"sub": "bob", "groups": ["Everyone", OID]}) == {"all", "not-ann"}
    assert sees({"sub": "sue", "groups": [OID]}) == OPEN | {"staff"}
    assert sees({"sub": "bob", "groups": ["eng"]}) == OPEN | {"undefined"}
    assert sees({"sub": "bob", "groups": ["Everyone", GUID]}) == {"all", "not-ann", "undefined"}
    site.ok("group", "add", "contractors", f"group:{OID}")
    assert sees({"sub": "bob", "groups": [OID]}) == OPEN - {"not-contractors"}


def test_the_advice_for_groups_that_were_left_out_works(site, serve):
    claims = {**ENTRA_2, "preferred_username": "sue", "_claim_names": {"groups": "src1"}}
    assert "SOURCEGATE_OIDC_USER_CLAIM to a claim in lower case (oid" in serve()[1](claims)
    _, sees = serve(user_claim="oid")
    member = re.search(r"group load`, as (\S+)\.", sees(claims))[1]
    (site.root / "groups.yaml").write_text(f"temps: [{member}]")
    site.ok("group", "load", site.root / "groups.yaml")
    assert sees(claims) == OPEN - {"not-temps"}


def test_a_replay_searches_under_the_same_aliases(site, serve, issuer):
    server, _ = serve()
    packet = server.ok("POST /v1/search", issuer.sign({**ENTRA_2, "groups": []}), query="Not Ann's.")
    assert "not-ann" not in [one["document"] for one in packet["evidence"]]
    assert site.ok("audit", "replay", packet["receipt"])["today"]["same"]
