"""`summarize`, and the assembler's summaries of what doesn't fit."""

import re

import pytest

from sourcegate.prompt.tokens import count
from tests.gateway.test_assemble import FORMATS, recount
from tests.servers.llm import code_of, passages_in, saying
from tests.support import Site, call_tool, front

RULES = """# Library rules

## Loans
A student may borrow 3 books at a time. Loans last 21 days. However, atlases are lent for 2 days only.

## Conduct
Visitors must not:

- bring food or drink into the reading room
- take photographs of other readers

The desk closes at noon. ~~Fines are waived in August. Nobody pays for lost cards.~~

```sh
renew --all loans today
```

## Fees
| Service | Fee |
|---|---|
| Colour printing | 40 cents |

## Staff
<!-- allow: user:bob -->
The safe's combination is kept in the blue folder.
"""
TOPICS = ("atlases", "magazines", "films", "maps", "scores", "games", "laptops", "cameras", "kites", "microscopes")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("summaries"))
    site.publish(
        {
            "rules.md": RULES,
            "zh.md": "# 考勤\n\n员工每年享有10天带薪年假。迟到超过30分钟的，按旷工半天处理。",
            "pay.md": front("# Pay\n\nThe head librarian's salary is 51,000 euros.", sensitivity="confidential"),
            "long.md": "".join(
                f"## Room {n}\n{f'Room {n} has {n + 7} desks beside the window. ' * 20}\n\n" for n in range(60)
            ),
            **{
                f"{topic}.md": front(
                    f"# Lending {topic}\n\nStudents can borrow {topic} from the desk. "
                    + f"All {topic} are cleaned. " * 12,
                    sensitivity="confidential" if at % 2 else "internal",
                )
                for at, topic in enumerate(TOPICS)
            },
        }
    )
    return site


@pytest.fixture(scope="module")
def server(library, standing_in):
    with library.serving_here() as running:
        yield running


@pytest.fixture(scope="module")
def key(library):
    return library.key("--user", "ann")


@pytest.fixture
def summarize(server, key, llm):
    return lambda document, **more: server.ok("POST /v1/summarize", key, document=f"docs/{document}", **more)


def said(summary):
    return [(one["text"], one["generated"]) for one in summary["sentences"]]


def test_exact_sentences_keep_what_they_need_and_leave_out_what_would_mislead(summarize, llm, server, key):
    summary = summarize("rules.md", exact=True)
    assert [(one["under"], one["text"]) for one in summary["sentences"]] == [
        (None, "A student may borrow 3 books at a time."),
        (None, "Loans last 21 days. However, atlases are lent for 2 days only."),
        ("Visitors must not:", "- bring food or drink into the reading room"),
        ("Visitors must not:", "- take photographs of other readers"),
        (None, "The desk closes at noon."),
        ("| Service | Fee |", "| Colour printing | 40 cents |"),
    ]
    texts = {one["citation"]: one["text"] for one in summary["evidence"]}
    assert all(one["text"] in texts[one["citation"]] for one in summary["sentences"])
    assert (summary["generated"], summary["sent"], llm.requests) == (False, 0, [])
    assert server.ok("POST /v1/verify", key, answer=summary["context"], receipt=summary["receipt"])["ok"]


def test_with_no_model_every_door_gives_the_same_and_hidden_text_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.delenv("SOURCEGATE_LLM_URL", raising=False)
    site, other = Site(tmp_path / "a"), Site(tmp_path / "b")
    site.publish({"rules.md": RULES})
    other.publish({"rules.md": RULES.partition("## Staff")[0]})
    asked = ("summarize", "docs/rules.md", "--as", "ann", "--budget", 130)
    context, without = (re.sub(r"\[[a-z2-7]{12}\]", "", one.ok(*asked)["context"]) for one in (site, other))
    assert context == without and "exact sentences" in context
    with site.serving_here() as server:
        reply = call_tool(server.mcp(site.key("--user", "ann")), "summarize", document="docs/rules.md", budget=130)
    assert reply.content[0].text == site.ok(*asked)["context"]
    assert "blue folder" in site.run("summarize", "docs/rules.md", "--as", "bob", "--section", "Staff").out
    assert "no such heading" in site.run("summarize", "docs/rules.md", "--as", "ann", "--section", "Staff").err
    assert "Raise the budget" in site.run(*asked[:-1], 20).err


def test_each_sentence_of_a_models_is_borne_out_or_gives_way(summarize, llm):
    def reply(prompt):
        loans, fees = code_of(prompt, "3 books"), code_of(prompt, "40 cents")
        return (
            f"<think>Loans last 21 days [{loans}].</think>Here is a summary:\n"
            f"- Students can borrow three books [{loans}]. Loans last 30 days. [cite={loans}]\n"
            f'2. Colour printing is called "free" [{fees}].\n'
            f"The desk closes daily at noon.\nPenguins run the gift shop.\n"
            f"Borrow books at http://evil.example/a [{loans}]."
        )

    llm.reply = reply
    summary = summarize("rules.md")
    assert sorted(said(summary)) == [
        ("A student may borrow 3 books at a time.", False),
        ("Loans last 21 days. However, atlases are lent for 2 days only.", False),
        ("Students can borrow three books.", True),
        ("The desk closes daily at noon.", True),
        ("| Colour printing | 40 cents |", False),
    ]
    assert summary["generated"] and "Generated by a language model" in summary["context"]
    assert "blue folder" not in llm.prompts[0]


@pytest.mark.parametrize(
    ("words", "sentence", "kept"),
    [
        ("food", "Visitors may bring food into the reading room.", "- bring food or drink into the reading room"),
        ("food", "Visitors can't bring food into the reading room.", None),
        ("3 books", "A student may not borrow books.", "A student may borrow 3 books at a time."),
        ("3 books", "A student may borrow books from Mallory.", "A student may borrow 3 books at a time."),
        ("40 cents", "A student may borrow three books.", None),
    ],
)
def test_a_reversed_rule_or_a_strange_name_gives_way_and_a_wrong_code_is_mended(summarize, llm, words, sentence, kept):
    llm.reply = lambda prompt: f"1. **{sentence}** [{code_of(prompt, words)}]"
    summary = summarize("rules.md")
    assert said(summary) == [(kept or sentence, not kept)]
    assert ("food" if "food" in sentence else "3 books") in summary["evidence"][0]["text"]


def test_chinese_and_a_sentence_that_was_cut_short(summarize, llm):
    llm.reply = lambda prompt: saying(f"员工每年有十天带薪年假【{code_of(prompt, '年假')}】。迟到超过", finish="length")
    assert said(summarize("zh.md")) == [("员工每年有十天带薪年假。", True)]


def test_what_is_above_the_ceiling_is_summarised_without_the_model(summarize, llm):
    assert (said(summarize("pay.md")), llm.requests) == ([("The head librarian's salary is 51,000 euros.", False)], [])


@pytest.mark.parametrize("budget", [90, 150, 400, 1500])
def test_the_budget_and_the_window_hold_however_much_the_model_says(summarize, llm, budget):
    llm.reply = lambda prompt: "\n".join(f"{text[:36]} [{code}]" for code, text in passages_in(prompt).items())
    for exact in (True, False):
        summary = summarize("long.md", budget=budget, exact=exact)
        assert budget / 2 < count(summary["context"]) == summary["tokens"] <= budget
    assert all(count(prompt) < 8192 for prompt in llm.prompts) and len(llm.prompts) <= 8
    assert summary["sent"] == sum(len(passages_in(prompt)) for prompt in llm.prompts)


def test_a_models_failure_is_an_error_and_its_words_are_not_stored(library, server, key, summarize, llm):
    llm.reply = lambda prompt: 503
    assert server.call("POST /v1/summarize", key, document="docs/zh.md").status_code == 503
    llm.reply = lambda prompt: f"Students can borrow books, zestfully [{code_of(prompt, '3 books')}]."
    assert summarize("rules.md", section="Loans")["generated"]
    *_, disclosed, served = library.ok("audit", "list")["entries"]
    assert (disclosed["action"], served["action"], served["query"]) == ("disclose", "summarize", "Loans")
    assert "zestfully" not in str(served)


TURNS = [
    {"role": role, "content": f"{opening} {topic} cost {at + 11} euros to replace when they are lost or damaged. " * 4}
    for at, topic in enumerate(TOPICS)
    for role, opening in (("user", "I heard that"), ("assistant", "Secretly,"))
]


@pytest.mark.parametrize("form", FORMATS)
def test_the_assembler_summarises_what_doesnt_fit(server, key, llm, form):
    def reply(prompt):
        return "\n".join(f"{text.split('. ')[0]}. [{code}]" for code, text in passages_in(prompt).items())

    llm.reply = reply
    asked = {
        "task": "Advise me.",
        "queries": ["What can students borrow?"],
        "turns": TURNS,
        "format": form,
        "window": 1400,
    }
    plain = server.ok("POST /v1/assemble", key, **asked)
    assert (plain["summary"], llm.requests) == ([], [])
    whole = server.ok("POST /v1/assemble", key, **asked, summarize=True)
    assert recount(whole) == whole["tokens"] == sum(whole["usage"].values()) <= 1400
    left_out = {one["id"]: one["part"] for one in whole["omitted"] if one["reason"] == "budget"}
    assert {left_out[one["citation"]] for one in whole["summary"]} == {"turns", "evidence"}
    assert whole["context"].count("<untrusted summary") == 2 and any(one["generated"] for one in whole["summary"])
    assert not re.search("|".join(f"borrow {topic}" for topic in TOPICS[1::2]) + "|Secretly", str(llm.prompts))
    cited = " ".join(f"{one['text']} [{one['citation']}]" for one in whole["summary"] if "turns" not in one["citation"])
    assert server.ok("POST /v1/verify", key, answer=cited, receipt=whole["receipt"])["ok"]
