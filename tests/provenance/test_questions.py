"""Totals, unanswered searches, exposure by person and kept checkpoints."""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
import time_machine

from sourcegate.catalog import dates, tallies
from sourcegate.gateway.store import Store
from sourcegate.provenance.log import Event
from sourcegate.settings import load_settings
from tests.store_formats import rewind
from tests.support import Site, stored_bytes

PAY = "# Pay\nThe zebracorn salary is 90,000 a year."
TALLIES = ("log_count", "log_served", "log_delivery")


def opened(site):
    return closing(Store(load_settings(str(site.store))))


def logged(site, *events):
    with opened(site) as store, store.catalog.write() as db:
        store.journal.log.append(db, *events)


def asking(query, user="ann", outcome="not_found", agent=None, door="http", action="search", **detail):
    return Event("default", action, outcome, user, agent, door, detail, query, {"served": []})


def test_tallies_follow_the_log_and_the_migration_makes_the_same(either_site):
    site = either_site
    with time_machine.travel("2030-01-01T12:00Z"):
        site.publish({"pay.md": PAY, "lunch.md": "Lunch is at noon."})
        for user in ("ann", "bob", "ann"):
            receipt = site.search("salary", user)["receipt"]
        reply = {"served": site.ok("audit", "show", receipt)["detail"]["served"]}
        logged(site, Event("default", "search", "found", "cy", "console:root", "console", {}, "salary", reply))
    with time_machine.travel("2030-01-05T12:00Z"):
        (site.docs / "pay.md").rename(site.docs / "wages.md")
        site.publish({})
        for query in ("lunch", "lunch", "salary", "axolotl"):
            site.search(query)
        page = site.ok("audit", "exposure", "docs/pay.md", "--limit", 2)
    assert [(one["user"], one["times"]) for one in page["people"]] == [("ann", 3), ("root", 1)]
    assert (page["total_people"], page["total_times"], {one["user"] for one in page["readers"]}) == (
        3,
        5,
        {"ann", "root"},
    )
    assert [one["id"] for one in site.ok("audit", "find", "PAY docs")["documents"]] == ["docs/wages.md"]
    assert site.ok("audit", "find", "%")["total"] == 0
    assert [one["question"] for one in site.ok("audit", "unanswered")["questions"]] == ["axolotl"]
    assert site.ok("audit", "totals", "--document", "docs/wages.md", "--action", "search")["entries"] == 5
    assert site.ok("audit", "totals", "--since", "2030-01-05T11:30", "--action", "search")["entries"] == 4

    def tables(db):
        return [sorted(db.exec_driver_sql(f"SELECT * FROM {table}")) for table in TALLIES]

    with opened(site) as store, store.catalog.write() as db:
        recent = dates.start_of("2030-01-03", store.catalog.zone)
        assert [one[:2] for one in tallies.most_served(db, "default", 0, 1)] == [("docs/wages.md", 4)]
        assert [one.times for one in tallies.most_served(db, "default", recent, 5)] == [2, 1]
        kept = tables(db)
        rewind(db, "0005")
    with opened(site) as store, store.catalog.read() as db:
        assert tables(db) == kept
    site.ok("audit", "verify")


def test_totals_are_those_of_the_list(site):
    site.publish({"pay.md": PAY})
    for minute, action in enumerate(["search", "fetch", "search"] * 8):
        with time_machine.travel(f"2030-01-01T{10 + minute // 6}:{minute % 6}0Z", tick=False):
            logged(site, asking("q", f"u{minute % 2}", ("weak", "found")[minute % 5 == 0], action=action))
    for selection in (
        (),
        ("--since", "2030-01-01T10:25Z", "--until", "2030-01-01T12:35Z"),
        ("--since", "2030-01-01T11:10Z", "--until", "2030-01-01T11:40Z"),
        ("--since", "2030-01-01T11:00Z", "--outcome", "weak"),
        ("--user", "u1", "--action", "search,fetch"),
    ):
        listed = Counter((one["action"], one["outcome"]) for one in site.ok("audit", "list", *selection)["entries"])
        totals = site.ok("audit", "totals", *selection)["kinds"]
        assert {(one["action"], one["outcome"]): one["entries"] for one in totals} == listed != {}


def test_unanswered_searches_are_grouped_counted_and_erased(site):
    site.publish({"pay.md": PAY})
    groups = [
        ["婚假有几天", "婚假有幾天？", "婚假有几天", "婚假有几天"],
        ["when do my stock options vest", "When will my stock options vest?", "when do my stock optoins vest"],
        ["食堂饭卡怎么充值", "食堂饭卡怎么冲值"],
        *([one] for one in ("产假有几天", "when do my stock options expire", "FY25 bonus date", "FY24 bonus date")),
    ]
    logged(
        site,
        *(asking(query, f"u{at % 3}") for group in groups for at, query in enumerate(group)),
        asking("viewed", agent="console:root", door="console"),
        asking("answered", outcome="found"),
        asking("answered\naxolotl tank", "dee", "weak", action="assemble", matches=["strong", "weak"]),
    )
    found = site.ok("audit", "unanswered")["questions"]
    assert [(one["question"], one["times"], one["people"]) for one in found[:2]] == [
        (groups[0][0], 4, 3),
        (found[1]["question"], 3, 3),
    ]
    assert sorted(sorted(asked["query"] for asked in one["entries"]) for one in found) == sorted(
        map(sorted, [*groups, ["axolotl tank"]])
    )
    assert site.ok("audit", "unanswered", "--until", "2020-01-01")["questions"] == []
    site.ok("audit", "erase-queries", "--user", "dee", "--yes")
    assert "axolotl" not in site.run("audit", "unanswered").out
    assert stored_bytes(site, b"axolotl", b"optoins") == {b"optoins"}


def test_the_list_names_the_source_whose_freshness_changed(site):
    site.publish({"pay.md": PAY})
    logged(site, Event("default", "freshness", "stale", None, None, "schedule", {"source": "wiki", "reasons": []}))
    assert site.run("audit", "list").out.rstrip().endswith("source wiki")


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("signed"))
    site.publish({"pay.md": PAY})
    site.search("salary")
    site.ok("group", "add", "staff", "user:ann", "--tenant", "other")
    return site


def verified(site, note, folder):
    (folder / "kept").write_text(note)
    return site.run("audit", "verify", "--since", folder / "kept")


@pytest.mark.parametrize(
    "mangle",
    [
        lambda note: note.replace("\n", "\r\n    "),
        lambda note: "Here it is:\n\n> " + note.replace("\n", "\n> ") + "\nRegards",
        lambda note: note.replace("—", "--").replace("\n\n", "\n"),
        lambda note: note.replace("—", "â€”").replace("\n", "\u00a0\u200b"),
        lambda note: "\n".join(note[at : at + 40] for at in range(0, len(note), 40)),
        lambda note: json.dumps({"checkpoint": note}),
        json.dumps,
    ],
)
def test_a_checkpoint_survives_being_pasted(signed, mangle, tmp_path):
    assert "sound" in verified(signed, mangle(signed.run("audit", "checkpoint").out), tmp_path).out


def test_a_bad_copy_or_the_wrong_checkpoint_raises_no_alarm(signed, site, tmp_path):
    note = signed.run("audit", "checkpoint").out
    site.publish({"pay.md": PAY})
    logged(site, asking("q"))
    origin, size, _ = note.split("\n", 2)
    with signed.serving_here() as server:
        key = signed.key("--user", "aud", "--role", "auditor")
        for pasted, said in (
            (note[:-12], "not a whole checkpoint"),
            (note.replace(origin, origin[:-1] + "01"[origin[-1] == "0"], 1), "not a whole checkpoint"),
            (note.replace(f"\n{size}\n", "\n7\n"), "does not match its own signature"),
            (signed.run("audit", "checkpoint", "--tenant", "other").out, 'of the tenant "other"'),
            (site.run("audit", "checkpoint").out, "another store's"),
        ):
            reply = server.call("GET /v1/audit/verify", key, since=pasted).json()
            assert (reply["code"], said in reply["detail"]) == ("invalid", True)


def test_a_checkpoint_of_this_log_under_another_key_is_an_alarm(signed, site, tmp_path):
    shutil.copytree(signed.store, site.store)
    (site.store / "log.key").write_bytes(bytes(32))
    assert "key was replaced" in verified(site, signed.run("audit", "checkpoint").out, tmp_path).err


@pytest.mark.parametrize(
    "tampering",
    [
        "DELETE FROM log_delivery",
        "UPDATE log_delivery SET user = 'bob'",
        "UPDATE log_served SET times = 2",
        "UPDATE log_count SET outcome = 'weak' WHERE action = 'search'",
    ],
)
def test_the_tallies_are_verified(signed, site, tampering):
    shutil.copytree(signed.store, site.store)
    with closing(sqlite3.connect(site.store / "catalog.sqlite3")) as raw:
        raw.executescript(tampering)
    assert "who was given what, were changed" in site.run("audit", "verify").err
