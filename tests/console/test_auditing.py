"""The auditor's pages."""

import ast
import csv
import io
import re
import shutil
import sqlite3
from contextlib import closing
from html import unescape
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

import sourcegate
from sourcegate.doors.console.language import STRINGS
from sourcegate.doors.console.pages.auditing import sentences
from sourcegate.doors.http import scim_wire
from sourcegate.gateway.audit.auditor import Auditor
from sourcegate.gateway.operations import OPERATIONS
from tests.console.browsing import BOTH, LOOKS, Client, browsing
from tests.support import Site, eventually

MARKUP = "\"'><img src=x onerror=alert(1)>{{7*7}}{who}"
PAY, SALARY = f"docs/pay{MARKUP}.md", "The zebracorn salary is 90,000 a year."
DOG = "Can I bring my dog to the office?"
PAGES = ("log", "entry?receipt=0", "export", "exposure", "unanswered", "verification", "checkpoint")


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("auditing"))
    site.publish({PAY.removeprefix("docs/"): f"# Pay\n\n{SALARY}", "old.md": "Lunch is at noon."})
    site.ok("group", "add", "staff", "user:ann")
    site.ok("access", "block", "user:eve", PAY)
    site.ok("delete", "docs/old.md")
    keys = {role: site.key("--user", "aud", "--role", role) for role in ("reader", "administrator", "auditor")}
    keys["viewer"] = site.key("--user", "root", "--view-as")
    agent = site.key("--agent", f"bot{MARKUP}", "--for", "everyone")
    with site.serving_here() as server:
        asked = [("salary", f"u{n}") for n in range(52)] + [
            (DOG, "ann"),
            (DOG, "bob"),
            (f"班车几点发车{MARKUP}", "bob"),
        ]
        asked += [("can i bring my dog to the ofice", "ann"), ("salary", "ann")]
        receipt = [server.ok("POST /v1/search", agent, user, query=query) for query, user in asked][-1]["receipt"]
        with Client(server.url, keys["viewer"]) as viewer:
            for query in ("salary", "Who won the World Cup?"):
                assert viewer.get("/console/search", params={"q": query, "as": "cy"}).status_code == 200
        yield SimpleNamespace(site=site, url=server.url, keys=keys, receipt=receipt)


@pytest.fixture
def auditor(office):
    with Client(office.url, office.keys["auditor"]) as client:
        yield client


def words(response):
    main = response.text.partition("<main")[2]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", main.replace("<wbr>", ""))).split())


def settled(client, address):
    """The page, once its task is over."""
    eventually(lambda: "refresh" not in client.get(address).headers)
    return client.get(address)


def waited(tab):
    eventually(lambda: "refresh" not in tab.page.request.get(tab.page.url).headers)
    return tab.open(tab.page.url.removeprefix(tab.url))


@pytest.mark.parametrize("look", LOOKS, ids=str)
def test_every_page(office, chromium, look):
    with browsing(chromium, office.url, look) as tab:
        tab.sign_in(*(office.keys[role] for role in ("auditor", "reader", "administrator")))
        tab.open("/console/log?action=search,block,index,key_create,sign_in").check("log")
        tab.open(f"/console/entry?receipt={office.receipt}").check("entry")
        with tab.page.expect_navigation():
            tab.page.click("main button")
        assert SALARY in tab.check("replay").text
        tab.open("/console/exposure").check("find")
        tab.open("/console/exposure?" + urlencode({"id": PAY})).check("exposure")
        waited(tab.open("/console/unanswered")).check("unanswered")
        tab.open(tab.page.get_attribute("td.long a", "href")).check("question")
        tab.open("/console/verification").check("verification")


@pytest.mark.parametrize("look", BOTH, ids=str)
def test_an_auditor_works_by_keyboard(office, chromium, look, tmp_path):
    with browsing(chromium, office.url, look) as tab:
        tab.sign_in(office.keys["auditor"]).open("/console/log?action=block")
        assert tab.t("did_block", who=tab.t("who_owner"), principal="user:eve", place=PAY) in tab.text
        tab.press("exposure_find").type("#query-part", "OLD").enter()
        assert tab.t("audit_withdrawn") in tab.text
        tab.enter(tab.page.locator("td a"))
        assert tab.t("exposure_nobody") in tab.text
        tab.open("/console/verification").reach(tab.page.locator("a.button"))
        with tab.page.expect_download() as download:
            tab.page.keyboard.press("Enter")
        download.value.save_as(kept := tmp_path / "kept.txt")
        tab.type("#verify-since", kept.read_text()[:-30]).press("verification_do", "main")
        assert tab.error("#verify-since")
        assert tab.page.input_value("#verify-since") == kept.read_text()[:-30].strip("\n")
        assert tab.t("verification_altered") not in tab.check("bad-checkpoint").text
        tab.page.set_input_files("#verify-file", kept)
        waited(tab.press("verification_do", "main"))
        assert tab.t("verification_grew", size=kept.read_text().split()[1]) in tab.text


@pytest.mark.parametrize("role", ["reader", "administrator"])
def test_other_roles_are_refused(office, role):
    with Client(office.url, office.keys[role]) as client:
        assert {client.get(f"/console/{page}").status_code for page in PAGES} == {403}
        for page, action in (("entry?receipt=0", "replay"), ("verification", "verify"), ("unanswered", "regroup")):
            assert client.act(f"/console/{page}", action).status_code == 403


def test_odd_parameters_fail_no_page(auditor):
    names = (
        "receipt",
        "id",
        "part",
        "page",
        "user",
        "since",
        "before",
        "after",
        "question",
        "format",
        "action",
        "document",
    )
    for page in PAGES:
        for odd in ("\0", "-5", "9" * 30):
            for given in ({"page": odd}, {"before": odd}, dict.fromkeys(names, odd)):
                assert auditor.get(f"/console/{page.partition('?')[0]}", params=given).status_code < 500
    assert 'id="query-since-error"' in auditor.get("/console/log?since=soon").text


def test_the_log_pages_both_ways_and_exports(auditor):
    def follow(page, rel):
        found = re.search(rf'rel="{rel}" href="([^"]*)"', page.text)
        return found and auditor.get(unescape(found[1]))

    def seqs(page):
        return [int(seq) for seq in re.findall(r"entry\?receipt=(\d+)", page.text)]

    newest = auditor.get("/console/log?action=search&outcome=found")
    oldest = follow(newest, "next")
    assert "Entries: 54" in words(newest)
    assert (len(seqs(newest)), len(seqs(oldest)), follow(newest, "prev"), follow(oldest, "next")) == (50, 4, None, None)
    assert seqs(follow(oldest, "prev")) == seqs(newest)
    rows = csv.DictReader(io.StringIO(auditor.get("/console/export?action=search&outcome=found").text.lstrip("\ufeff")))
    assert [int(row["seq"]) for row in rows] == [*seqs(newest), *seqs(oldest)][::-1]
    assert "root, viewing as cy, searched." in words(newest)


def test_an_entry_has_its_stages_in_order(office, auditor):
    shown = words(auditor.get(f"/console/entry?receipt={office.receipt}"))
    assert re.findall(r"(Scope|Retrieve|Recheck|Rank|Resolve|Pack): ", shown) == [
        *("Scope", "Retrieve", "Recheck", "Rank", "Resolve", "Pack")
    ]


def test_looking_adds_no_exposure_and_a_view_as_is_the_viewers(office):
    before = office.site.ok("audit", "exposure", PAY)
    with Client(office.url, office.keys["auditor"], office.keys["reader"]) as client:
        for page in ("document", "documents", "exposure"):
            assert client.get(f"/console/{page}", params={"id": PAY}).status_code == 200
        first, second = (words(client.get("/console/exposure", params={"id": PAY, "page": n})) for n in (1, 2))
    assert office.site.ok("audit", "exposure", PAY) == before
    assert [(one["user"], one["viewed_as"]) for one in before["readers"] if one["viewed_as"]] == [("root", "cy")]
    assert "cy" not in [one["user"] for one in before["people"]]
    assert ("viewing as cy" in first, " u0 " in first, " u0 " in second) == (True, False, True)


def test_unanswered_offers_each_role_its_remedy_and_forgets_erased_queries(office, auditor):
    office.site.search("Is there an axolotl tank?", "dee")
    shown = words(settled(auditor, "/console/unanswered"))
    assert shown.index(DOG) < shown.index("axolotl")
    assert "Questions: 3. Searches: 5." in shown
    assert not any(text in shown for text in ("World Cup", "Try the search", "Upload a file"))
    for role in ("reader", "administrator"):
        auditor.sign_in(office.keys[role])
    office.site.ok("audit", "erase-queries", "--user", "dee", "--yes")
    assert "axolotl" not in auditor.get("/console/unanswered").text
    shown = words(settled(auditor, "/console/unanswered"))
    assert all(text in shown for text in ("Questions: 2.", "Try the search", "Upload a file"))


def test_a_visit_checks_nothing_and_a_failure_is_named(site, monkeypatch):
    site.publish({"a.md": "Lunch is at noon."})
    key, earlier = site.key("--user", "aud", "--role", "auditor"), site.root / "earlier"
    shutil.copytree(site.store, earlier)
    for _ in range(3):
        site.listed()
    kept = site.run("audit", "checkpoint").out
    shutil.rmtree(site.store)
    earlier.rename(site.store)
    with site.serving_here() as server, Client(server.url, key) as client:
        with monkeypatch.context() as patched:
            patched.delattr(Auditor, "verify_log")
            assert "You have not verified" in words(client.get("/console/verification"))
        client.act("/console/verification", "verify", since=kept)
        assert "The log was rolled back: an earlier copy" in words(settled(client, "/console/verification"))
        with closing(sqlite3.connect(site.store / "catalog.sqlite3")) as raw:
            raw.executescript("UPDATE log_entry SET detail = 'gone' WHERE seq = 1")
        client.act("/console/verification", "verify")
        assert 'href="/console/entry?receipt=1"' in settled(client, "/console/verification").text
        assert "damaged_detail" in client.get("/console/entry?receipt=1").text


def logged_actions():
    """The literals that the source passes to a parameter named `action`, or to a function that takes one first."""
    trees = [ast.parse(file.read_bytes()) for file in (Path(sourcegate.__file__).parent / "gateway").rglob("*.py")]
    trees += [ast.parse(file.read_bytes()) for file in (Path(sourcegate.__file__).parent / "indexing").rglob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    places = {"record_as": {1}}
    for node in nodes:
        names = [one.arg for one in node.args.args if one.arg != "self"] if isinstance(node, ast.FunctionDef) else []
        if "action" in names and node.name != "show":  # A dry run's actions are never logged.
            places.setdefault(node.name, set()).add(names.index("action"))
    return {
        literal.value
        for node in nodes
        if isinstance(node, ast.Call)
        for at in places.get(getattr(node.func, "attr", getattr(node.func, "id", None)), ())
        for given in node.args[at : at + 1]
        for literal in ast.walk(given)
        if isinstance(literal, ast.Constant) and isinstance(literal.value, str)
    }


def test_every_action_has_words():
    logged = logged_actions() | set(scim_wire._CHANGES.values())
    assert logged > {"search", "block", "sign_in", "hold", "freshness", "put", "conflict_settle"}
    assert sorted(logged - set(sentences.action_names())) == []
    assert [name for name in OPERATIONS if f"term_action_{name}" not in STRINGS] == []


def test_no_entry_falls_back_on_its_bare_name(office, auditor):
    for address in ("/console/log", "/console/log?after=-1"):
        assert "did this" not in words(auditor.get(address))
