"""People, who gains by a change, who may read a document, and oversharing."""

import html
import re
import threading
from urllib.parse import urlencode

import pytest

from sourcegate.doors.console import tasks
from sourcegate.gateway.admin.previews import Previews
from tests.console.browsing import BOTH, LOOKS, Client, browsing
from tests.support import Site, eventually, put, stored_bytes

HOSTILE = "<img src=x onerror=alert(1)>"
PAY, BOARD = "docs/hr/pay.md", "docs/board/minutes.md"


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("people"))
    site.ok("group", "add", "hr", "user:ann", f"user:{HOSTILE}")
    site.ok("group", "add", "temps", "user:tom")
    site.ok("group", "add", HOSTILE, "user:ann")
    site.ok("group", "add", "staff", "group:hr", "group:temps", *(f"user:p{number:02}" for number in range(60)))
    marked = "# Secret title\nPay is paid monthly.\n\n# Bands\n<!-- allow: group:hr -->\nThe top band is 9."
    site.write({"hr/pay.md": marked, "board/minutes.md": "The board met.", f"all/{HOSTILE}.md": "We open at nine."})
    site.rules(
        {"path": "hr", "allow": ["group:staff"], "deny": ["group:temps"], "sensitivity": "confidential"},
        {"path": "all", "allow": ["everyone"]},
        {"path": "board", "allow": ["group:hr", "group:claimed"], "sensitivity": "restricted"},
    )
    site.index()
    site.ok("access", "block", f"group:{HOSTILE}", "docs/all")
    site.search("when is pay paid")
    site.admin, site.reader = site.key("--user", "root", "--role", "administrator"), site.key("--user", "ann")
    site.key("--agent", HOSTILE, "--for", "group:hr", "--ceiling", "internal", "--path", "docs/all")
    # However busy the machine is, a task is over by the time that its page is shown.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tasks, "PATIENCE_SECONDS", 60)
        patch.setenv("SOURCEGATE_CONSOLE_AUDITORS", "group:hr")
        with site.serving_here() as server:
            site.url = server.url
            yield site


@pytest.fixture
def admin(office):
    with Client(office.url, office.admin) as client:
        yield client


def agree(client, question):
    return client.act(str(question.url), "go_on", seen=re.search(r'name="seen" value="(\w+)"', question.text)[1])


def at(page, **query):
    return f"/console/{page}?{urlencode(query)}"


TOUR = {
    "people": at("people"),
    "group": at("group", name="hr"),
    "users": at("users", find="p0"),
    "user": at("user", name="ann"),
    "blocks": at("blocks"),
    "keys": at("keys"),
    "new-key": at("new-key"),
    "change": at("change", change="group_add", group="hr", members="group:staff"),
    "access": at("access", id=PAY, user="p01"),
    "oversharing": at("oversharing", list="folders"),
    "served": at("oversharing", list="served"),
}


@pytest.mark.parametrize("look", LOOKS, ids=str)
def test_every_page_is_sound(office, chromium, look):
    with browsing(chromium, office.url, look) as tab:
        tab.sign_in(office.admin)
        for name, address in TOUR.items():
            assert "Secret title" not in tab.open(address).check(name).text


@pytest.mark.parametrize("look", BOTH, ids=str)
def test_a_change_that_widens_access_asks_first(office, chromium, look):
    user = f"new-{look.language}"
    with browsing(chromium, office.url, look) as tab:
        tab.sign_in(office.admin).open(at("group", name="hr")).type("#add-who", user).enter()
        assert tab.t("people_gains", people=1, documents=2) in tab.text
        assert BOARD in tab.text and BOARD not in office.listed(user)
        assert tab.t("people_done_group_add") in tab.press("people_yes_group_add").text
        assert BOARD in office.listed(user)

        tab.open(at("access", id=BOARD)).type("#block-who", user).enter()
        assert tab.t("people_done_block") in tab.text and BOARD not in office.listed(user)
        assert tab.t("people_cause_blocked") in tab.type("#query-user", user).enter().text
        tab.press("people_lift", "main").press("people_yes_unblock")
        assert tab.t("people_cause_allowed") in tab.text

        tab.open(at("user", name=user)).press("people_remove")
        assert tab.t("people_done_group_remove") in tab.text and BOARD not in office.listed(user)


@pytest.mark.parametrize("look", BOTH, ids=str)
def test_a_key_is_shown_once_and_revoked(office, chromium, look):
    with browsing(chromium, office.url, look) as tab:
        tab.sign_in(office.admin).open(at("new-key", user="p02")).type("#for_user-expires", "2001-01-01")
        assert "2001-01-01" in tab.enter().error("#for_user-expires")
        assert tab.t("people_key_opens", documents=2) in tab.type("#for_user-expires", "2099-01-01").enter().text
        secret = tab.press("people_yes_key_create").check("secret").page.inner_text("#secret")
        with Client(office.url) as client:
            assert client.call("POST /v1/list", secret).status_code == 200
            shown_at = tab.page.url
            assert tab.page.reload() and tab.page.inner_text("#secret") == secret
            assert secret not in tab.press("people_copied").text
            assert tab.page.request.get(shown_at).status == 404
            assert stored_bytes(office, secret.encode()) == set()
            tab.press("people_revoke").check("sure")
            assert client.call("POST /v1/list", secret).status_code == 200
            assert tab.t("people_done_revoke") in tab.press("people_revoke_key_yes").text
            assert client.call("POST /v1/list", secret).status_code == 401


def test_leaving_a_denied_group_and_being_enabled_ask_too(office, admin):
    office.ok("group", "add", "staff", "user:tom")
    asked = admin.act(at("group", name="temps"), "remove", group="temps", who="user:tom")
    assert (
        asked.url.path == "/console/change"
        and PAY in asked.text.replace("<wbr>", "")
        and PAY not in office.listed("tom")
    )
    assert "The user was disabled" in admin.act(at("user", name="p03"), "disable").text
    asked = admin.act(at("user", name="p03"), "enable")
    assert "This widens access" in asked.text and office.ok("user", "show", "p03")["disabled"]
    assert "The user was enabled" in agree(admin, asked).text
    assert "Disable yourself" in admin.act(at("user", name="root"), "disable").text


def test_joining_a_group_that_carries_a_role_says_so(admin):
    assert (
        "role “auditor”. Known people who gain it: 1."
        in admin.act(TOUR["group"], "add", group="hr", who="user:p09").text
    )


def test_reopening_shows_who_gains(office, admin):
    first = {"id": "memo", "version": "1", "text": "A memo.", "allow": ["group:staff"]}
    second = {"id": "memo", "version": "2", "text": "Another.", "allow": ["group:hr"]}
    for record in (first, second, {**second, "draft": True}):
        put(office, record)
    assert "Reopen" in admin.get(at("access", id="memo")).text
    asked = admin.act(at("access", id="memo"), "reopen", document="memo")
    assert "p00" in asked.text and "memo" not in office.listed("p00")
    agree(admin, asked)
    assert "memo" in office.listed("p00")


def test_a_slow_preview_is_waited_for_and_changes_nothing(office, admin, monkeypatch):
    may_end, preview = threading.Event(), Previews.preview
    monkeypatch.setattr(tasks, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(Previews, "preview", lambda *given: may_end.wait(60) and preview(*given))
    waiting = admin.act(at("group", name="hr"), "add", group="hr", kind="user", who="p05")
    assert "Refresh" in waiting.headers and "Yes, add" not in waiting.text
    may_end.set()
    eventually(lambda: "Yes, add" in admin.get(waiting.url).text)
    assert BOARD not in office.listed("p05")


def test_groups_are_created_paged_and_deleted(office, admin):
    assert "The group was created" in admin.act(at("people"), "create", group="Choir").text
    assert "Added to the group" in admin.act(at("group", name="choir"), "add", group="choir", who="user:a, user:b").text
    assert "Delete the group choir?" in admin.act(at("group", name="choir"), "delete").text
    assert "It had 2 members" in admin.act(at("group", name="choir"), "delete", sure="1").text
    assert "whose members would get in" in admin.act(at("group", name="temps"), "delete", sure="1").text

    def turn(page, way):
        return admin.get(html.unescape(re.search(rf'rel="{way}" href="([^"]+)"', page.text)[1]))

    first = admin.get(at("group", name="staff"))
    assert "p59" in (second := turn(first, "next")).text and "p59" not in first.text
    assert "p00" in turn(second, "prev").text


def test_a_mistyped_name_is_said_to_be_one(admin):
    for address in (at("user", name="anm"), at("users", find="anm"), at("access", id=PAY, user="anm")):
        assert re.search(r"anm has never been seen.*Did you mean ann\?", admin.get(address).text, re.DOTALL)
    for field, typed in (("who", {"who": "stuff", "document": PAY}), ("document", {"who": "hr", "document": "dcs"})):
        refused = admin.act(at("blocks"), "block", kind="group", **typed)
        assert refused.status_code == 422
        assert f'id="block-{field}-error"' in refused.text and f'value="{typed[field]}"' in refused.text


def test_oversharing_follows_its_remedy(office, admin):
    assert PAY in (page := admin.get(at("oversharing")).text)
    assert f"Narrow the rule for “hr” in {office.docs}/sourcegate.yaml" in page
    admin.act(at("blocks"), "block", kind="everyone", document=PAY)
    assert PAY not in admin.get(at("oversharing", list="sensitive")).text
    office.ok("access", "unblock", "everyone", PAY)
    assert 'id="query-nearly-error"' in admin.get(at("oversharing", nearly="most")).text
    assert 'id="query-path-error"' in admin.get(at("oversharing", path="nowhere")).text


def test_other_roles_are_refused_and_odd_addresses_fail_gently(office, admin):
    odd = ("name", "id", "user", "find", "after", "page", "change", "back", "path", "list", "days")
    with Client(office.url, office.reader) as reader:
        for address in TOUR.values():
            page = address.partition("?")[0]
            assert reader.get(address).status_code == reader.get(page).status_code == 403
            assert admin.get(page).status_code < 500
            for value in ("\0", "²", HOSTILE):
                for sent in (f"{page}?", f"{address}&"):
                    shown = admin.get(sent + urlencode({name: value for name in odd if f"{name}=" not in sent}))
                    assert shown.status_code < 500 and HOSTILE not in shown.text
        assert reader.act(TOUR["change"], "go_on").status_code == 403
    assert "group:staff" not in office.ok("group", "show", "hr")["members"]


def test_an_answer_counts_only_for_the_gains_that_were_shown(office, admin):
    office.ok("group", "add", "newcomers", "user:new1")
    asked = admin.act(TOUR["group"], "add", group="hr", who="group:newcomers")
    office.ok("group", "add", "newcomers", "user:new2")
    again = agree(admin, asked)
    assert "Nothing was changed" in again.text and "new2" in again.text and PAY not in office.listed("new2")
    agree(admin, again)
    assert PAY in office.listed("new2")
    office.ok("group", "remove", "hr", "group:newcomers")


@pytest.mark.parametrize("who", ["p01, p02", "张 三，李四"])
def test_two_names_are_never_taken_for_one(office, admin, who):
    assert "Give each on its own" in admin.act(at("blocks"), "block", kind="user", who=who, document=PAY).text
    assert admin.act(at("user", name="p01"), "add", from_user="1", who="user:p01", group="hrr").status_code == 422


def test_a_key_limited_to_folders_is_led_only_to_pages_that_it_opens(office, admin):
    with Client(admin.url, office.key("--user", "desk", "--role", "administrator", "--path", "docs")) as limited:
        menu = limited.get("/console", follow_redirects=True).text.partition('class="menu"')[2].partition("</nav>")[0]
        assert [limited.get(link).status_code for link in re.findall(r'href="([^"]+)"', menu)] == [200] * 3
