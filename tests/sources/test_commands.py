"""`source add`, `sync`, `source list` and `source remove`, and what `status` says of runs."""

import threading

import pytest

from sourcegate.indexing import publishing
from tests.support import put

HOURS = "The library opens at eight."


@pytest.fixture
def site(either_site):
    return either_site


def test_a_source_is_added_synced_listed_and_removed(site):
    site.write({"a.md": HOURS})
    assert "No rule says who" in site.run("source", "add", "hb", site.docs).err
    assert "no kind of source" in site.run("source", "add", "hb", "ftp://localhost", "--allow", "everyone").err
    site.ok("source", "add", "hb", site.docs, "--allow", "everyone")
    assert site.listed() == []
    assert (site.ok("sync", "hb")["added"], site.listed()) == (1, ["hb/a.md"])
    site.ok("source", "add", "hb", site.docs, "--allow", "user:hal")
    with site.serving_here() as server:
        admin = site.key("--user", "root", "--role", "administrator")
        assert server.ok("POST /v1/sync", admin)["updated"] == 1
        assert (site.listed(), site.listed("hal")) == ([], ["hb/a.md"])
        (source,) = server.ok("GET /v1/sources", admin)["sources"]
        assert (source["allow"], [run["counts"]["added"] for run in source["runs"]]) == (["user:hal"], [0, 1])
    assert site.run("source", "remove", "hb").status == 2
    site.ok("source", "remove", "hb", "--yes")
    assert (site.listed("hal"), site.ok("source", "list")["sources"]) == ([], [])
    assert "No source is named" in site.run("sync", "hb").err


def test_index_keeps_the_last_allow_and_says_so(site):
    site.write({"a.md": HOURS})
    site.index("--allow", "user:hal")
    assert (site.index()["notes"], site.listed("hal")) == (["As in the last run: --allow user:hal"], ["docs/a.md"])


def test_one_refused_source_stops_no_other_and_status_shows_it(site):
    site.rules({"path": ".", "allow": ["everyone"]})
    site.publish({"a.md": HOURS})
    site.records({"id": "r", "text": HOURS})
    site.write({"sourcegate.yaml": "rules: ["})
    (site.root / "records.jsonl").write_text('{"id": "r", "text": "Closed.", "allow": []}')
    assert (site.run("sync").status, site.listed()) == (1, ["docs/a.md"])
    docs, records = site.ok("status")["sources"]
    assert ([run["outcome"] for run in docs["runs"]], records["failed"]) == (["refused", "done"], [])
    assert "YAML is broken" in docs["failed"][0]["reason"]


def test_status_shows_a_source_whose_files_all_failed(site):
    site.write({"a.md": ""})
    site.failures("--allow", "everyone")
    assert [(one["name"], len(one["failed"])) for one in site.ok("status")["sources"]] == [("docs", 1)]


def test_status_remembers_a_failed_put_and_names_what_it_closed(site):
    for record in ({"id": "a", "text": HOURS}, {"id": "a", "text": ""}, {"id": "b", "text": HOURS}):
        put(site, record)
    (source,) = site.ok("status")["sources"]
    assert ([one["path"] for one in source["failed"]], source["closed"]) == (["a"], ["a"])
    assert "until its failure is mended: a" in site.run("status").out
    put(site, {"id": "a", "text": HOURS})
    assert [(one["failed"], one["closed"]) for one in site.ok("status")["sources"]] == [([], [])]


def test_of_two_sources_that_take_one_id_at_once_one_wins(site, monkeypatch):
    site.ok("group", "add", "staff")
    both_planned, embed, reports = threading.Barrier(2), publishing.embed, {}

    def waiting(*args):
        both_planned.wait(60)
        return embed(*args)

    def send(source):
        reports[source] = put(site, {"id": "a", "text": HOURS}, source=source)

    with monkeypatch.context() as patch:
        patch.setattr(publishing, "embed", waiting)
        threads = [threading.Thread(target=send, args=[source]) for source in "xy"]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    (winner,) = (source for source, report in reports.items() if not report["failed"])
    assert (put(site, {"id": "a", "text": HOURS, "allow": []}, source=winner)["failed"], site.listed()) == ([], [])


def test_an_erasure_between_embedding_and_storing_loses_no_vector(site, monkeypatch):
    put(site, {"id": "first", "text": HOURS})
    embed, erased = publishing.embed, []

    def overtaken(*args):
        yield from embed(*args)
        erased.append(erased or site.ok("erase", "first", "--yes"))

    monkeypatch.setattr(publishing, "embed", overtaken)
    put(site, {"id": "second", "text": HOURS}, source="other")
    assert site.texts("opening hours") == [HOURS]


def test_adding_a_source_again_keeps_a_schedule_of_never(site):
    site.publish({"a.md": "Some text."})

    def every(*more):
        site.ok("source", "add", "docs", site.docs, *more)
        return site.ok("source", "list")["sources"][0]["every"]

    assert [every(), every("--every", "never"), every("--max-age", "7d")] == ["15m", "never", "never"]
