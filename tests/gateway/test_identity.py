"""Keys, roles, agents and tenants, over HTTP."""

from datetime import date, timedelta
from urllib.parse import quote

import pytest
import time_machine

from tests.support import call_tool

SEARCH, LIST = "POST /v1/search", "POST /v1/list"


@pytest.fixture
def server(site):
    site.ok("group", "add", "staff", "user:ann", "user:李雷")
    site.write(
        {path: "A notice." + f" About {path}." for path in ("hr/pay.md", "hr/leave.md", "hr-old/x.md", "all.md")}
    )
    site.rules(
        {"path": ".", "allow": ["group:staff"]},
        {"path": "all.md", "allow": ["everyone"], "sensitivity": "public"},
        {"path": "hr/pay.md", "sensitivity": "restricted"},
    )
    site.index()
    with site.serving_here() as running:
        yield running


def sees(server, key, user=None):
    listed = {row["document"] for row in server.ok(LIST, key, user)["documents"]}
    assert {found["document"] for found in server.ok(SEARCH, key, user, query="notice")["evidence"]} == listed
    return {document.removeprefix("docs/") for document in listed}


def test_a_credential_cuts_what_its_user_may_read(site, server):
    assert sees(server, site.key("--user", "ann")) == {"hr/pay.md", "hr/leave.md", "hr-old/x.md", "all.md"}
    assert sees(server, site.key("--user", "ann", "--ceiling", "public")) == {"all.md"}
    assert sees(server, site.key("--user", "ann", "--path", "docs/hr/", "--ceiling", "Confidential")) == {"hr/leave.md"}
    assert sees(server, site.key("--user", "bob", "--path", "docs/hr")) == set()
    listed = call_tool(site.stdio("ann", "--ceiling", "internal", "--path", "docs/hr"), "list").content[0].text
    assert ("leave" in listed, "pay" in listed, "all.md" in listed) == (True, False, False)


def test_an_agent_acts_only_within_its_groups_and_the_log_names_both(site, server):
    key = site.key("--agent", "Helper", "--for", "group:staff", "--ceiling", "internal")
    assert sees(server, key, quote("李雷")) == sees(server, key, "Ann") == {"hr/leave.md", "hr-old/x.md", "all.md"}
    assert "leave" in call_tool(server.mcp(key, "ann"), "list").content[0].text
    assert [server.call(LIST, key, user).status_code for user in ("bob", None)] == [403, 403]
    assert server.call(LIST, site.key("--user", "bob"), "ann").status_code == 403
    site.ok("group", "remove", "staff", "user:ann")
    assert server.call(LIST, key, "ann").status_code == 403
    logged = {(entry["user"], entry["outcome"]) for entry in site.ok("audit", "list", "--agent", "helper")["entries"]}
    assert {("ann", "found"), ("bob", "refused"), ("ann", "refused")} <= logged


def test_each_role_does_its_own_work_alone(site, server):
    routes = {"reader": LIST, "administrator": "GET /v1/keys", "auditor": "GET /v1/audit"}
    for role in routes:
        key = site.key("--user", "ann", "--role", role)
        for needed, route in routes.items():
            response = server.call(route, key)
            assert response.status_code == (200 if needed == role else 403)
            assert "A notice" not in response.text


def test_a_key_ends_by_expiry_revocation_or_its_users_disabling(site, server):
    last_day = date.today() + timedelta(2)
    key = site.key("--user", "ann", "--expires", last_day)
    for days, status in ((0, 200), (1, 401)):
        with time_machine.travel(f"{last_day + timedelta(days)}T12:00Z"):
            assert server.call(LIST, key).status_code == status
    admin = site.key("--user", "ann", "--role", "administrator")
    site.ok("user", "disable", "ANN")
    assert [server.call(LIST, key).status_code, server.call("GET /v1/keys", admin).status_code] == [403, 403]
    assert site.run("list", "--as", "ann").status == 1
    site.ok("user", "enable", "ann")
    assert server.call(LIST, key).status_code == 200
    server.ok("DELETE /v1/keys", admin, id=site.ok("key", "list")["keys"][0]["id"])
    assert server.call(LIST, key).status_code == 401


def test_a_user_and_a_group_of_one_name_differ(site, server):
    assert sees(server, site.key("--user", "staff")) == {"all.md"}


def test_one_name_in_two_tenants_is_two_principals(site, server):
    other = ("--tenant", "Other")
    reader, admin = site.key("--user", "ann", *other), site.key("--user", "root", "--role", "administrator", *other)
    put = server.ok("PUT /v1/documents", admin, id="docs/all.md", text="A notice. About all.md.", allow=["group:staff"])
    assert (put["added"], put["chunks_embedded"], sees(server, reader)) == (1, 1, set())
    citation = site.search("notice")["evidence"][0]["citation"]
    assert server.call("POST /v1/fetch", reader, citation=citation).status_code == 404
    assert server.call("DELETE /v1/documents", admin, id="docs/hr/pay.md").status_code == 404
    assert server.call("DELETE /v1/keys", admin, id=site.key("--user", "ann")).status_code == 404
    server.ok("DELETE /v1/documents", admin, id="docs/all.md")
    assert "docs/all.md" in site.listed()
    assert {entry["user"] for entry in site.ok("audit", "list", *other)["entries"]} == {None, "ann", "root"}


def test_a_connector_administers_over_http(site, server):
    admin = site.key("--user", "root", "--role", "administrator")
    bob = server.ok("POST /v1/keys", admin, user="bob", paths=["wiki"])["key"]
    pages = [{"id": f"wiki/{n}", "text": f"A notice, number {n}.", "allow": ["group:eng"]} for n in range(3)]
    report = server.ok(
        "PUT /v1/documents/batch", admin, documents=[*pages, {**pages[0], "id": "x", "deny": ["group:no"]}]
    )
    assert (report["added"], [failure["path"] for failure in report["failed"]]) == (3, ["x"])
    assert server.call("PUT /v1/documents", admin, id="y", text="No rule.").status_code == 422
    server.ok("PUT /v1/groups", admin, groups={"eng": ["group:web"], "web": ["user:bob"]})
    assert sees(server, bob) == {"wiki/0", "wiki/1", "wiki/2"}
    server.ok("PUT /v1/blocks", admin, principal="group:web", document="wiki/0")
    assert server.ok("PUT /v1/documents", admin, **{**pages[1], "allow": []})["chunks_embedded"] == 0
    assert sees(server, bob) == {"wiki/2"}
    server.ok("DELETE /v1/blocks", admin, principal="group:web", document="wiki/0")
    server.ok("DELETE /v1/documents", admin, id=["wiki/1", "wiki/2"])
    assert sees(server, bob) == {"wiki/0"}
    removed = server.ok("POST /v1/groups/remove", admin, group="web", members=["user:bob"])["groups"][0]["removed"]
    assert (removed, sees(server, bob)) == (["user:bob"], set())


def test_explanations_name_the_rule_and_the_chain(site, server):
    site.write({".groups.yaml": "staff: [group:team, user:ann]\nteam: [group:staff, group:pod]\npod: user:cy"})
    assert site.ok("group", "load", site.docs / ".groups.yaml")["groups"][0]["removed"] == ["user:李雷"]
    explained = site.ok("access", "explain", "cy", "docs/hr/pay.md")
    assert (explained["allowed"], explained["rule"]) == (True, 'the rule for "." in sourcegate.yaml')
    assert explained["chain"] == ["user:cy", "group:pod", "group:team", "group:staff"]
    assert "none of those" in site.run("access", "explain", "bob", "docs/hr/pay.md").out
    site.ok("access", "block", "group:pod", "docs/hr")
    assert 'group:pod is denied by the block on "docs/hr"' in site.run("access", "explain", "cy", "docs/hr/pay.md").out
    assert site.ok("access", "who", "docs/hr/pay.md")["users"] == ["ann"]
    assert "Did you mean docs/hr/pay.md?" in site.run("access", "block", "user:cy", "hr/pay.md").err


def test_a_block_follows_a_document_that_moves_and_changes(site):
    text = " ".join(f"Clause {n} of the merger is secret." for n in range(9))
    site.publish({"deals/merger.md": text, "other.md": "Lunch is at noon."})
    site.ok("access", "block", "user:bob", "docs/deals")
    (site.docs / "deals/merger.md").unlink()
    site.publish({})
    site.publish({"plan.md": f"{text} And one more.", "new.md": "Unrelated."})
    assert site.listed("bob") == ["docs/new.md", "docs/other.md"]
    site.ok("access", "unblock", "user:bob", "docs/plan.md")
    site.publish({"plan.md": text})
    assert "docs/plan.md" in site.listed("bob")


@pytest.fixture
def site(either_site):
    """Every scenario here runs on both kinds of store."""
    return either_site
