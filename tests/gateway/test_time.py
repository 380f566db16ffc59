"""Versions in time, history, diffs and conflicts, as a caller meets them."""

import json
from datetime import date, timedelta

import pytest
import time_machine

from tests.support import call_tool, comparable, front

RULE = "A student may borrow {} books."
ASK = "How many books may a student borrow?"


def loans(count, **fields):
    return {"id": "loans", "text": RULE.format(count), **fields}


def counted(site, *args):
    return [int(text.split()[4]) for text in site.texts(ASK, "ann", *args)]


def test_an_end_date_includes_its_day_in_the_stores_zone(site, monkeypatch):
    monkeypatch.setenv("SOURCEGATE_TIMEZONE", "Asia/Shanghai")
    site.records(loans(5, valid_from="2030年1月1日", valid_to="31 Jan 2030"))
    for clock, expected in (
        ("2029-12-31T15:59Z", []),
        ("2029-12-31T16:01Z", [5]),
        ("2030-01-31T15:59Z", [5]),
        ("2030-01-31T16:01Z", []),
    ):
        with time_machine.travel(clock):
            assert counted(site) == expected


@pytest.mark.parametrize(
    ("records", "reason"),
    [
        ([loans(5, valid_to="2020-01-01")], "expired"),
        ([loans(5, valid_from="2999-01-01")], "not_yet_in_force"),
        ([loans(5), {"id": "new", "text": "Closed.", "supersedes": ["loans"], "valid_to": "2020-01-01"}], "superseded"),
    ],
)
def test_in_force_or_said_so(site, records, reason):
    site.records(*records)
    packet = site.search(ASK)
    assert (packet["status"], [one["reason"] for one in packet["omitted"]]) == ("not_found", [reason])
    assert "not in force" in packet["context"]
    fetched = site.ok("fetch", packet["omitted"][0]["citation"], "--as", "ann")
    assert (fetched["in_force"], "not_in_force" in fetched["context"]) == (False, True)


def test_a_draft_is_never_in_force_and_retires_nothing(site):
    site.records(
        loans(5, version="1"),
        loans(9, version="2", draft=True),
        {**loans(7, draft=True, supersedes="loans"), "id": "x"},
    )
    assert (counted(site), counted(site, "--version", "2")) == ([5], [])
    site.records(loans(5, version="1"), loans(9, version="2"))
    assert counted(site) == [9]


def test_editing_a_file_keeps_history_and_a_correction_does_not(site):
    site.publish({"a.md": front(RULE.format(5), version=1, valid_from="2020-01-01")})
    site.publish({"a.md": front(RULE.format(4), version=2, valid_from="2021-01-01")})
    wrong = site.search(ASK)["evidence"][0]["citation"]
    site.publish({"a.md": front(RULE.format(3), version=2, valid_from="2021-01-01")})
    assert (counted(site), counted(site, "--as-of", "2020-06-01")) == ([3], [5])
    assert site.run("fetch", wrong, "--as", "ann").status == 1
    site.publish({"a.md": front(RULE.format(3), version=2, valid_from="2022-01-01")})
    history = site.ok("history", "docs/a.md", "--as", "ann")["versions"]
    assert [(v["name"], v["valid_to"], v["status"]) for v in history] == [
        ("1", "2021-12-31", "superseded"),
        ("2", None, "in_force"),
    ]


def test_an_undated_edit_is_a_new_version_from_when_it_was_indexed(site):
    for day, count in (("2030-01-01", 5), ("2030-02-01", 3)):
        with time_machine.travel(f"{day}T12:00Z"):
            site.publish({"a.md": RULE.format(count)})
    with time_machine.travel("2030-02-01T13:00Z"):
        assert [counted(site, "--as-of", day) for day in ("2030-01-31", "2030-02-01")] == [[5], [3]]
        names = [version["name"] for version in site.ok("history", "docs/a.md", "--as", "ann")["versions"]]
        (change,) = site.ok("diff", "docs/a.md", *names, "--as", "ann")["changes"]
        assert (change["old"]["text"], change["new"]["text"]) == (RULE.format(5), RULE.format(3))


def test_two_files_that_claim_one_version_both_fail(site):
    site.write(
        {
            f"{name}.md": front(RULE.format(n), id="loans", version=label)
            for name, n, label in (("a", 5, "v2"), ("b", 3, "2"))
        }
    )
    assert site.failures("--allow", "everyone").keys() == {"a.md", "b.md"}
    assert counted(site) == []


def test_supersedes_in_chains_and_over_several_in_any_order(site):
    def law(name, count, year, *replaces):
        return {**loans(count, valid_from=f"{year}-01-01", supersedes=replaces), "id": name}

    assert "not indexed" in site.records(law("c", 3, 2022, "b"), name="late.jsonl").json["notes"][0]
    site.records(law("b", 2, 2021, "a1", "a2"), law("a1", 1, 2020), law("a2", 9, 2020))
    assert [sorted(counted(site, "--as-of", f"{year}-06-01")) for year in (2020, 2021, 2022)] == [[1, 9], [2], [3]]
    history = site.ok("history", "b", "--as", "ann")
    assert (history["supersedes"], history["superseded_by"]) == (["a1", "a2"], ["c"])
    assert "circle" in site.records(law("b", 2, 2021, "a1"), law("a1", 1, 2020, "c")).err
    site.records(law("b", 2, 2021, "a1"), law("a1", 1, 2020))
    assert "b is in force again" in site.records(law("c", 3, 2022), name="late.jsonl").json["notes"][0]
    assert sorted(counted(site)) == [2, 3]


def test_a_hidden_successor_ends_what_it_replaces_and_is_never_named(site):
    soon = str(date.today() + timedelta(9))
    site.records(loans(5))
    alone = comparable(site.search(ASK)), comparable(site.ok("history", "loans", "--as", "ann"))
    site.records(loans(5), {**loans(3, valid_from=soon, supersedes=["loans"], allow=["user:bob"]), "id": "secret"})
    assert (comparable(site.search(ASK)), comparable(site.ok("history", "loans", "--as", "ann"))) == alone
    assert "changes_soon" in site.search(ASK, "bob")["evidence"][0]["flags"]
    later = site.search(ASK, "ann", "--as-of", soon)
    assert (later["status"], "secret" in json.dumps(later)) == ("not_found", False)


def test_a_packet_says_what_is_about_to_change_and_that_versions_exist(site):
    start = date.today() + timedelta(9)
    site.records(loans(5, valid_from="2020-01-01"), loans(3, valid_from=str(start)))
    packet = site.search(ASK)
    (found,) = packet["evidence"]
    assert (found["flags"], found["valid_to"], found["other_versions"]) == (
        ["changes_soon"],
        str(start - timedelta(1)),
        1,
    )
    assert 'Other versions exist of "loans"' in packet["context"]
    assert site.search(ASK, "ann", "--as-of", "2021-01-01")["evidence"][0]["flags"] == []


def test_version_matches_a_label_or_its_prefix_and_leaves_unversioned_documents_in(site):
    labelled = (loans(count, version=label) for count, label in ((1, "2.0"), (2, "20.1.0"), (3, "20.19.0"), (4, "21")))
    site.records(*labelled, {"id": "faq", "text": "A student should return books before borrowing more."})
    for asked, expected in (("20", "20.19.0"), ("v2", "2.0"), ("20.1", "20.1.0"), ("22", None)):
        assert {found["version"] for found in site.search(ASK, "ann", "--version", asked)["evidence"]} == {
            expected,
            None,
        }


def test_coexisting_versions_retire_nothing(site):
    site.records(*(loans(n, version=str(n), coexist=True) for n in (1, 2)))
    packet = site.search(ASK)
    assert (len(packet["evidence"]), packet["conflicts"]) == (2, [])


LOANS = "# Rules\n## Loans\nWelcome. A student may borrow "
OLD = LOANS + "5 books. Loans last three weeks.\n## Food\nNo food is allowed.\n## Pay\n{}Pay is 10."
NEW = LOANS + "3 books. Loans last\nthree weeks.\n## Rooms\n自习室可以预约。\n## Pay\n{}Pay is 20."


def test_diff_aligns_cites_focuses_and_hides(site):
    mark = "<!-- allow: user:bob -->\n"
    site.records(
        *(
            {"id": "r", "version": f"v{n}", "valid_from": f"202{n}-01-01", "text": text}
            for n, text in ((1, OLD.format("")), (2, NEW.format(mark)))
        )
    )
    diff = site.ok("diff", "r", "1", "2022/6/1", "--as", "ann")
    assert [(c["kind"], c["old"] and c["old"]["text"], c["new"] and c["new"]["text"]) for c in diff["changes"]] == [
        ("changed", RULE.format(5), RULE.format(3)),
        ("added", None, "自习室可以预约。"),
        ("removed", "No food is allowed.", None),
    ]
    for side in (diff["changes"][0]["old"], diff["changes"][0]["new"]):
        assert site.ok("fetch", side["citation"], "--as", "ann")["text"] == side["text"]
    assert "Pay is 10" in site.ok("diff", "r", "1", "2", "--as", "bob")["context"]
    assert [
        c["kind"] for c in site.ok("diff", "r", "1", "2", "--as", "ann", "--query", "Can I eat food?")["changes"]
    ] == ["removed"]
    assert [c["version"] for c in site.ok("history", "r", "--as", "ann", "--query", ASK)["changes"]] == ["v2"]
    small = site.ok("diff", "r", "1", "2", "--as", "ann", "--budget", 70)
    assert (small["tokens"] <= 70, small["omitted"] + len(small["changes"]), small["omitted"] > 0) == (True, 3, True)
    assert "or one of: v1, v2" in site.run("diff", "r", "1", "7", "--as", "ann").err
    with site.serving_here() as server:
        key = site.key("--user", "ann")
        diff = site.ok("diff", "r", "1", "2", "--as", "ann")  # Its links now lead to this server.
        assert comparable(server.ok("POST /v1/diff", key, document="r", old="1", new="2")) == comparable(diff)
        assert call_tool(server.mcp(key), "diff", document="r", old="1", new="2").content[0].text == diff["context"]
        assert '"v1" from=2021-01-01' in call_tool(server.mcp(key), "history", document="r").content[0].text
        hidden = server.call("POST /v1/history", site.key("--user", "ann", "--path", "other"), document="r")
        assert hidden.json() == server.call("POST /v1/history", key, document="missing").json()


@pytest.mark.parametrize(
    "names",
    [
        ("hr/leave-v1.md", "hr/leave-v2.md"),
        ("法[1](2020-01-01).md", "法[1](2021-01-01).md"),
        ("tos/2020-01-01.md", "tos/2021-01-01.md"),
    ],
)
def test_the_indexer_points_out_a_family_with_a_rule_that_works(site, names):
    (note,) = site.publish(
        {name: RULE.format(count) for name, count in zip(names, (5, 3), strict=True)}
        | {"ch-1.md": "One.", "ch-2.md": "Two."}
    )["notes"]
    assert sorted(counted(site)) == [3, 5]
    site.write({"sourcegate.yaml": "rules:\n" + note.split("add this rule: ")[1]})
    assert (site.publish({})["notes"], counted(site)) == ([], [3])


def test_a_conflict_comes_back_with_both_sides_or_neither(site):
    padding = " Bring your card to the desk, and wait for the librarian to call your name." * 3
    site.records(
        {"id": "rules", "text": RULE.format(3) + padding, "valid_from": "2020-01-01"},
        {"id": "faq", "text": RULE.format("five") + padding, "valid_from": "2021-01-01"},
        {"id": "staff", "text": "A teacher may borrow 10 books."},
        {"id": "hidden", "text": RULE.format(7), "allow": ["user:bob"]},
    )
    packet = site.search(ASK, "ann", "--limit", 1)
    (conflict,) = packet["conflicts"]
    by_ref = {found["ref"]: found["document"] for found in packet["evidence"]}
    assert ({by_ref[ref] for ref in conflict["refs"]}, conflict["resolution"], by_ref[conflict["newer"]]) == (
        {"rules", "faq"},
        "unresolved",
        "faq",
    )
    assert {sentence["text"] for sentence in conflict["sentences"]} == {RULE.format(3), RULE.format("five")}
    sizes = set()
    for budget in range(40, 300, 20):
        packet = site.search(ASK, "ann", "--budget", budget)
        sides = sum(found["document"] in ("rules", "faq") for found in packet["evidence"])
        assert sides == 2 * len(packet["conflicts"])
        sizes.add(sides)
    assert sizes == {0, 2}


def test_authority_marks_a_winner_and_the_owner_can_list_conflicts(site):
    site.records(
        {"id": "rules", "text": "每名学生可借3本书。", "authority": 5}, {"id": "faq", "text": "每名学生可借五本书。"}
    )
    packet = site.search("学生能借几本书？")
    (conflict,) = packet["conflicts"]
    assert (conflict["resolution"], packet["evidence"][conflict["winner"] - 1]["document"]) == ("authority", "rules")
    (listed,) = site.ok("conflicts")["conflicts"]
    assert [side["text"] for side in listed["sides"]] == ["每名学生可借五本书。", "每名学生可借3本书。"]
    with site.serving_here() as server:
        over_http = server.call("GET /v1/conflicts", site.key("--user", "root", "--role", "administrator")).text
    assert ("faq" in over_http, "本" in over_http) == (True, False)


@pytest.fixture
def site(either_site):
    """Every scenario here runs on both kinds of store."""
    return either_site
