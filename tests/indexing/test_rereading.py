"""What an older extractor read is read again, as a correction."""

from contextlib import contextmanager

import pytest

from sourcegate.text import formats
from sourcegate.text.content import Content

PAGE = "<h1>Claims</h1><p>The limit is $500<sup>1</sup> a year."


@pytest.fixture
def older(monkeypatch):
    """Within it, files are read as by a release that glued a raised digit to its number."""
    read = formats.read

    def glued(*args):
        return Content(*(content := read(*args))._replace(text=content.text.replace("^", "")))

    @contextmanager
    def reading():
        with monkeypatch.context() as patch:
            patch.setattr(formats, "EXTRACTOR", 0)
            patch.setattr(formats, "read", glued)
            yield

    return reading


@pytest.mark.parametrize(
    "rule", [{}, {"version": "1"}, {"valid_from": "2020-01-01"}], ids=["plain", "labelled", "dated"]
)
def test_the_next_run_corrects_it_and_old_citations_still_open(site, older, rule):
    site.write({"a.html": PAGE, "b.md": "Lunch is at noon."})
    site.rules({"path": ".", "allow": ["everyone"], **rule})
    with older():
        site.index()
    (before,) = site.search("claim limit")["evidence"]
    assert "$5001" in before["text"]
    report = site.index()
    assert [report[name] for name in ("added", "updated", "read_again", "unchanged", "chunks_embedded")] == [
        0,
        1,
        1,
        1,
        1,
    ]
    assert "$500^1" in site.texts("claim limit")[0]
    assert len(site.ok("history", "docs/a.html", "--as", "ann")["versions"]) == 1
    opened = site.ok("fetch", before["citation"], "--as", "ann", "--around", 2)
    assert (opened["text"], opened["in_force"], "read_again" in opened["flags"]) == (before["text"], True, True)
    assert site.index()["unchanged"] == 2
    site.ok("audit", "verify")
    site.rules({"path": ".", "allow": ["user:bob"], **rule})
    site.index()
    assert [site.run("fetch", before["citation"], "--as", user).status for user in ("ann", "bob")] == [1, 0]
    site.ok("delete", "docs/a.html")
    assert site.run("fetch", before["citation"], "--as", "bob").status == 1


def test_an_authors_correction_closes_the_earlier_readings_too(site, older):
    site.write({"a.html": PAGE})
    site.rules({"path": ".", "allow": ["everyone"], "version": "1"})
    with older():
        site.index()
    (before,) = site.search("claim limit")["evidence"]
    site.index()
    site.write({"a.html": PAGE.replace("500", "600")})
    site.index()
    assert site.run("fetch", before["citation"], "--as", "ann").status == 1


def test_an_erased_file_stays_out_however_it_is_read(site, older):
    with older():
        site.publish({"a.html": PAGE, "b.md": "Lunch is at noon."})
        site.ok("erase", "docs/a.html", "--yes")
    for _ in range(2):
        assert "erased" in site.index()["skipped"][0]["reason"]
    assert site.listed() == ["docs/b.md"]


def test_a_withheld_passage_stays_withheld_however_it_is_read(site, older, monkeypatch):
    page = PAGE + "<h2>Lunch</h2><p>Lunch is at noon."
    with older():
        site.publish({"a.html": page})
    before = site.search("claim limit")["evidence"][0]["citation"]
    site.ok("withhold", before)
    read = formats.read
    monkeypatch.setattr(
        formats, "read", lambda *args: (own := read(*args))._replace(text=own.text.replace("^1", " (note 1)"))
    )
    for text in (page, page.replace("noon", "one")):
        site.publish({"a.html": text})
        shown = site.run("read", "docs/a.html", "--as", "ann").out
        assert "$500" not in shown and "Lunch is at" in shown
    assert site.run("fetch", before, "--as", "ann").status == 1
    site.ok("release", before)
    assert "$500 (note 1)" in site.run("read", "docs/a.html", "--as", "ann").out
