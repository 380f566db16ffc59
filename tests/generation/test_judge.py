"""`conflicts --judge`."""

import pytest

from tests.support import front

QUESTION = "Who approves travel requests?"
FILES = {
    "a.md": front("# Travel\n\nTravel requests are approved by the finance director.", authority=-5),
    "b.md": "# Trips\n\nYour line manager is the one who approves travel requests.",
    "c.md": "# Booking\n\nBook the journey once the travel request has been approved.",
    "secret.md": front("# Board\n\nThe chair approves the board's travel requests.", sensitivity="confidential"),
    "closed.md": front("# Old\n\nThe porter approves travel requests.", allow=[]),
    "blocked.md": "# Draft\n\nThe cook approves travel requests.",
}


@pytest.fixture
def judged(either_site, llm):
    either_site.publish(FILES)
    either_site.ok("access", "block", "everyone", "docs/blocked.md")
    llm.reply = lambda prompt: "**Yes**, ZEBRA." if "director" in prompt and "manager" in prompt else "No."
    return either_site


def test_what_the_model_finds_waits_for_an_administrator(judged, llm):
    before = judged.search(QUESTION)["context"]
    assert judged.ok("conflicts")["conflicts"] == [] == llm.requests
    found = judged.ok("conflicts", "--judge")
    (one,) = found["conflicts"]
    assert (one["kind"], one["resolution"], one["winner"]) == ("judged", "unresolved", None)
    assert (found["read"], found["queued"], found["left"]) == (3, 1, 0)
    assert not any(word in str(llm.prompts) for word in ("chair", "porter", "cook")) and "ZEBRA" not in str(found)
    assert judged.search(QUESTION)["context"] == before
    assert len(judged.ok("audit", "list", "--action", "disclose")["entries"]) == 3

    assert judged.ok("conflicts", "--judge")["read"] == 0
    judged.ok("conflict", "scan")
    assert judged.ok("conflict", "list")["counts"]["unresolved"] == 1
    loser, winner = (side["citation"] for side in sorted(one["sides"], key=lambda side: side["document"]))
    judged.ok("conflict", "settle", winner, loser)
    assert f"{winner} holds, as an administrator has decided" in judged.search(QUESTION)["context"]
    assert [own["resolution"] for own in judged.ok("conflicts")["conflicts"]] == ["settled"]
    judged.ok("conflict", "reopen", winner, loser)
    assert judged.ok("conflict", "list")["counts"]["unresolved"] == 1 and judged.search(QUESTION)["context"] == before

    judged.publish({"b.md": "# Trips\n\nThe finance director approves travel requests."})
    assert judged.ok("conflicts")["conflicts"] == []


def test_a_run_that_stops_goes_on_where_it_was(site, llm, monkeypatch):
    site.publish({name: FILES[name] for name in ("a.md", "b.md", "c.md")})
    llm.reply = lambda prompt: "No doubt: yes and no."
    assert (
        "read 1 pairs: 0 disagree, and 1 were unclear.\n2 likely" in site.run("conflicts", "--judge", "--pairs", 1).out
    )
    llm.reply = lambda prompt: 500 if len(llm.requests) == 3 else "是的。"
    assert "status 500" in site.run("conflicts", "--judge").err
    found = site.ok("conflicts", "--judge")
    assert (found["read"], len(found["conflicts"])) == (2, 3)
    monkeypatch.delenv("SOURCEGATE_LLM_URL")
    assert "Set SOURCEGATE_LLM_URL" in site.run("conflicts", "--judge").err
