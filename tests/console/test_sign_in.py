"""Signing in: at a real OIDC provider on loopback, with keys, and with the owner's link."""

import hashlib
import re
import subprocess
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest
import time_machine

from sourcegate.doors.console import browser
from tests.console.browsing import BOTH, Client, browsing
from tests.gateway.test_oidc import provider
from tests.servers import nginx
from tests.services import free_port
from tests.support import call_tool, eventually, stored_bytes

pytestmark = pytest.mark.filterwarnings("ignore")
SECRET = "The cabinet key is in the blue drawer."
PEOPLE = {"ann": [], "lin": ["staff"], "mei": ["IT Admins"], "ida": ["audit", "staff"], "tim": ["support", "temps"]}


@pytest.fixture(scope="module")
def issuer():
    with provider() as url:
        for name, groups in PEOPLE.items():
            httpx2.put(f"{url}/users/{name}", json={"groups": groups}, trust_env=False).raise_for_status()
        yield url


@pytest.fixture
def company(site, issuer, monkeypatch):
    """Call it to fill the store, and it gives the secret's citation."""
    settings = {
        "OIDC_ISSUER": issuer,
        "OIDC_CLIENT_ID": "console",
        "OIDC_CLIENT_SECRET": "hunter2",
        "CONSOLE_ADMINISTRATORS": "group:it admins",
        "CONSOLE_AUDITORS": "group:audit, user:root",
        "CONSOLE_VIEW_AS": "group:support",
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"SOURCEGATE_{name}", value)

    def fill():
        site.ok("group", "add", "staff", "user:kim")
        site.ok("group", "add", "temps")
        site.records({"id": "cabinet", "text": SECRET, "allow": ["group:staff"], "deny": ["group:temps"]})
        return site.search("cabinet key", "kim")["evidence"][0]["citation"]

    return fill


def at_provider(client, name, start="/console"):
    """The address that the provider sends the browser back to."""
    sent = client.get(start).headers["location"]
    return httpx2.post(sent, data={"sub": name}, trust_env=False).headers["location"]


def signed_in(url, name):
    client = Client(url)
    assert client.get(at_provider(client, name)).status_code == 303
    return client


@pytest.mark.parametrize(("look", "upstream", "on_postgresql"), [(BOTH[0], "/", False), (BOTH[1], "", True)])
def test_a_citation_opens_after_signing_in_behind_https_and_a_prefix(
    chromium, site, company, issuer, look, upstream, on_postgresql, request, monkeypatch
):
    if on_postgresql:
        monkeypatch.setenv("SOURCEGATE_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    public = f"https://127.0.0.1:{(port := free_port())}/tools/gate"
    monkeypatch.setenv("SOURCEGATE_PUBLIC_URL", public)
    company()
    with ExitStack() as stack:
        server = stack.enter_context(site.serving_here())
        stack.enter_context(nginx.proxy(site.root, port, "/tools/gate", server.url + upstream))
        tab = stack.enter_context(browsing(chromium, public, look, ignore_https_errors=True))
        # The provider's own page would load its styles from the network.
        tab.page.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())

        def authorize(name):
            assert tab.page.url.startswith(issuer)
            tab.type("input[name=sub]", name).enter()

        with ThreadPoolExecutor() as apart:  # From Playwright's event loop.
            found = apart.submit(call_tool, server.mcp(site.key("--user", "kim")), "search", query="cabinet key")
        (url,) = found.result().meta["sourcegate/urls"].values()
        assert url.startswith(f"{public}/cite/")
        tab.page.goto(url)
        authorize("ann")
        assert (tab.page.url, SECRET in tab.text) == (url, False)
        tab.check("closed").press("change_user").check("account")
        tab.enter(tab.page.locator("a[lang]")).enter(tab.page.locator("a[lang]"))
        tab.press("sign_out").check("sign-in").press("sign_in_with_provider")
        assert "prompt=login" in tab.page.url
        authorize("lin")
        assert (tab.page.url, tab.page.inner_text(".quote").strip()) == (url, SECRET)

        (cookie,) = (one for one in tab.page.context.cookies() if re.match("sourcegate_[^l]", one["name"]))
        assert (cookie["secure"], cookie["httpOnly"], cookie["path"]) == (True, True, "/tools/gate")
        for step in ("read_whole", "versions", "tab_documents", "tab_search"):
            links = (
                tab.press(step).page.locator("[href], [action]").evaluate_all("all => all.map(a => a.href || a.action)")
            )
            assert [link for link in links if not link.startswith(public)] == []
        assert SECRET in tab.type("[name=q]", "cabinet key").enter().text


def test_roles_come_from_groups_and_go_with_them(site, company):
    company()
    with site.serving_here() as server:

        def opened(client):
            pages = ("/console/search", "/console/sources", "/console/log", "/console/search?q=a&as=kim")
            return [client.get(page).status_code == 200 for page in pages]

        clients = {name: signed_in(server.url, name) for name in PEOPLE}
        assert {name: opened(client) for name, client in clients.items()} == {
            "ann": [True, False, False, False],
            "lin": [True, False, False, False],
            "mei": [True, True, False, False],
            "ida": [True, False, True, False],
            "tim": [True, False, False, True],
        }
        explained = clients["mei"].get("/console/access?id=cabinet&user=lin").text
        assert "their token decides" in explained and "last stated group:staff" in explained
        # The viewer's own groups are neither lent to the one whom they view as, nor held against them.
        assert SECRET in clients["tim"].get("/console/search?q=cabinet+key&as=kim").text
        site.ok("group", "add", "it admins", "user:ann")
        site.ok("group", "add", "support", "user:lin")
        assert SECRET not in clients["lin"].get("/console/search?q=cabinet+key&as=ann").text
        assert opened(clients["ann"])[1]
        site.ok("group", "remove", "it admins", "user:ann")
        assert not opened(clients["ann"])[1]
        site.ok("user", "disable", "mei")
        assert clients["mei"].get("/console/sources").status_code == 401
        assert clients["mei"].get(at_provider(clients["mei"], "mei")).status_code == 403
        # An ID token is no bearer token, and a session's cookie is no key.
        assert clients["lin"].post("/v1/list", json={}).status_code == 401


def test_the_code_is_bound_to_its_browser_its_verifier_and_its_nonce(site, company, monkeypatch):
    company()
    post, sent = httpx2.post, []
    monkeypatch.setattr(httpx2, "post", lambda url, **given: (sent.append(given["data"]), post(url, **given))[1])
    with site.serving_here() as server, Client(server.url) as own, Client(server.url) as other:
        start = own.get("/console/documents?title=a").headers["location"]
        asked = dict(parse_qsl(urlsplit(start).query))
        back = post(start, data={"sub": "lin"}, trust_env=False).headers["location"]
        assert other.get(back).status_code == 401
        assert own.get(back).headers["location"] == "/console/documents?title=a"
        challenge = urlsafe_b64encode(hashlib.sha256(sent[-1]["code_verifier"].encode()).digest()).decode()
        assert (asked["code_challenge"], asked["code_challenge_method"]) == (challenge.rstrip("="), "S256")
        assert own.get(back).status_code == 401

        start = other.get("/console").headers["location"]
        stolen = post(re.sub("nonce=[^&]+", "nonce=theirs", start), data={"sub": "lin"}, trust_env=False)
        refused = other.get(stolen.headers["location"])
        assert (refused.status_code, "another sign-in" in refused.text) == (401, True)

        state = dict(parse_qsl(urlsplit(other.get("/console/log").headers["location"]).query))["state"]
        denied = other.get("/console/callback", params={"state": state, "error": "access_denied"})
        assert "access_denied" in denied.text and "next=%2Fconsole%2Flog" in denied.text


def test_a_provider_that_is_down_leaves_the_keys(site, company, monkeypatch):
    company()
    monkeypatch.setenv("SOURCEGATE_OIDC_ISSUER", f"http://127.0.0.1:{free_port()}")
    with site.serving_here() as server, Client(server.url) as client:
        down = client.get("/console")
        assert (down.status_code, 'name="key"' in down.text) == (503, True)
        assert client.sign_in(site.key("--user", "ann")).status_code == 303


@pytest.mark.parametrize(("way", "lasts"), [("key", timedelta(hours=8)), ("provider", timedelta(hours=1))])
def test_a_session_expires(site, company, way, lasts):
    company()
    with site.serving_here() as server:
        client = Client(server.url, site.key("--user", "ann")) if way == "key" else signed_in(server.url, "ann")
        for later, status in ((lasts - timedelta(minutes=2), 200), (lasts, 303)):
            with time_machine.travel(datetime.now(UTC) + later):
                assert client.get("/console/search").status_code == status


def test_the_cookie_is_no_key_and_dies_with_its_session(site):
    site.publish({"a.md": "Text."})
    key, auditors = site.key("--user", "ann"), site.key("--user", "ann", "--role", "auditor")
    with site.serving_here() as server, Client(server.url) as client:

        def opens(cookies):
            return httpx2.get(f"{server.url}/console/search", cookies=cookies, trust_env=False).status_code == 200

        set_cookie = client.sign_in(key).headers["set-cookie"]
        assert "HttpOnly" in set_cookie and "SameSite=lax" in set_cookie and key not in set_cookie
        first = dict(client.cookies)
        assert opens(first) and not stored_bytes(site, *(token.encode() for token in first.values()))
        client.sign_in(auditors)
        second = dict(client.cookies)
        assert (opens(first), opens(second)) == (False, True)
        assert client.sign_in(site.key("--user", "ann", "--role", "auditor", "--tenant", "b")).status_code == 403
        assert client.sign_in(site.key("--user", "ann", "--role", "provisioner")).status_code == 403
        site.ok("backup", site.root / "backup")
        assert (
            hashlib.sha256(next(iter(second.values())).encode()).hexdigest().encode()
            not in (site.root / "backup").read_bytes()
        )
        client.post("/console/sign-out", data={"key": auditors.split("_")[1]})
        assert (opens(second), client.get("/console/log").status_code) == (True, 403)
        client.post("/console/sign-out")
        assert not opens(second) and not client.cookies
    logged = site.ok("audit", "list", "--user", "ann", "--outcome", "done")["entries"]
    assert [one["action"] for one in logged] == ["sign_in", "sign_in", "sign_out", "sign_out"]


@pytest.mark.parametrize("look", BOTH, ids=str)
def test_the_page_that_was_asked_for_survives_a_wrong_key_and_a_change_of_language(chromium, site, look):
    site.publish({"a.md": "Text."})
    with site.serving_here() as server, browsing(chromium, server.url, look) as tab:
        tab.open("/console/read?id=docs%2Fa.md", 401).type("[name=key]", "wrong").enter().check("wrong-key")
        assert "sourcegate key create" in tab.error("[name=key]")
        tab.press("other_language").type("[name=key]", site.key("--user", "ann")).enter()
        assert tab.page.url == f"{server.url}/console/read?id=docs%2Fa.md"
        assert tab.page.get_attribute("html", "lang")[:2] != look.language


@pytest.mark.parametrize(
    "target",
    ["//a.invalid", "https://a.invalid", "/\\a.invalid", "/console?\n", "/v1/keys", "/console/..", "/cite/.%2e"],
)
def test_no_redirect_leaves_the_console(target):
    assert browser.local(target) == browser.HOME


def test_one_command_opens_the_console_signed_in(chromium, site, monkeypatch):
    site.publish({"a.md": "Text."})
    (opener := site.root / "browser").write_text(
        f'#!/bin/sh\necho "$1" > {site.root}/new; mv {site.root}/new {site.root}/opened'
    )
    opener.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(opener))
    with site.spawn(
        "console", "--port", "0", "--as", "ann", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        try:
            link = next(line for line in process.stdout if line.startswith("http")).strip()
            eventually((site.root / "opened").exists)
            opened, url = (site.root / "opened").read_text().strip(), link.partition("/console")[0]
            assert opened.startswith("file:") and "ticket" not in opened
            with browsing(chromium, url) as tab:
                tab.page.goto(opened)
                tab.page.wait_for_url(f"{url}/console/search")
                assert {"Search", "Sources", "Log"} <= set(tab.page.locator(".menu a").all_inner_texts())
                assert tab.page.is_visible("[name=as]")
            assert httpx2.get(link, trust_env=False).status_code == 401
        finally:
            process.terminate()
    assert not (site.store / "console.html").exists()


def test_a_passages_url_is_absolute_at_every_door(site):
    site.publish({"a.md": "The cabinet key."})
    assert site.search("cabinet")["evidence"][0]["url"].startswith("http://127.0.0.1:8420/cite/")
    with site.serving(stdout=subprocess.PIPE) as server:
        assert server.process.stdout.readline() == f"The console is at {server.url}/console\n"
        url = server.ok("POST /v1/search", site.key("--user", "ann"), query="cabinet")["evidence"][0]["url"]
        assert url.startswith(f"{server.url}/cite/")
    assert site.search("cabinet")["evidence"][0]["url"] == url


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("CONSOLE_ADMINISTRATORS", "everyone", "Name a group"),
        ("CONSOLE_AUDITORS", "audit", "group:audit"),
        ("PUBLIC_URL", "docs.example.com", "https://"),
        ("OIDC_CLIENT_ID", "console", "SOURCEGATE_OIDC_ISSUER"),
    ],
)
def test_a_bad_setting_is_named(site, monkeypatch, name, value, said):
    monkeypatch.setenv(f"SOURCEGATE_{name}", value)
    refused = site.run("status")
    assert (refused.status, name in refused.err, said in refused.err) == (1, True, True)
