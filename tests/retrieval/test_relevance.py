"""The floor and the two Chinese scripts, on the real model. `reworded.tsv` is model-written."""

from pathlib import Path

import pytest

from tests.support import Site

PAIRS = [line.split("\t") for line in Path(__file__).with_name("reworded.tsv").read_text("utf-8").splitlines()]
LANGUAGES = {"en": PAIRS[:24], "zh": PAIRS[24:]}
UNRELATED = {
    "en": ["How do penguins raise their chicks?", "chocolate cake recipe", "Who composed The Magic Flute?", "xyzzy"],
    "zh": ["企鹅怎样抚养幼崽？", "红烧肉的做法", "《魔笛》是谁作曲的？", "量子色动力学"],
}


@pytest.fixture(scope="module")
def handbooks(tmp_path_factory):
    """Each language's answers, for the user of that name."""
    site = Site(tmp_path_factory.mktemp("handbooks"))
    records = (
        {"id": f"{language}{number}", "text": answer, "allow": [f"user:{language}"]}
        for language, pairs in LANGUAGES.items()
        for number, (_, answer) in enumerate(pairs)
    )
    assert site.records(*records).status == 0
    with site.serving_here() as server:
        keys = {language: site.key("--user", language) for language in LANGUAGES}
        yield lambda user, query: [
            one["text"] for one in server.ok("POST /v1/search", keys[user], query=query)["evidence"]
        ]


@pytest.mark.parametrize(
    ("asked", "written", "least"), [("en", "en", 20), ("zh", "zh", 15), ("en", "zh", 21), ("zh", "en", 21)]
)
def test_short_questions_that_share_no_word_with_the_answer_find_it(handbooks, asked, written, least):
    """Within English, a 21st answer clears the floor by 0.0003 in float32, and int8 moves a cosine by about 0.002."""
    pairs = zip(LANGUAGES[asked], LANGUAGES[written], strict=True)
    assert sum(answer in handbooks(written, question) for (question, _), (_, answer) in pairs) >= least


@pytest.mark.parametrize("written", LANGUAGES)
def test_unrelated_questions_find_nothing(handbooks, written):
    assert [query for queries in UNRELATED.values() for query in queries if handbooks(written, query)] == []


def test_either_chinese_script_finds_the_other_with_the_same_score_and_quotes_it_as_written(site):
    simplified, traditional = "图书逾期未还的，每册每日缴纳滞纳金。", "圖書逾期未還的，每冊每日繳納滯納金。"
    texts = {"cn": simplified, "tw": traditional}
    site.records(
        *({"id": user, "title": "规则", "text": text, "allow": [f"user:{user}"]} for user, text in texts.items())
    )
    found = [site.search(query, user)["evidence"][0] for user in texts for query in ("滞纳金怎么缴", "滯納金怎麼繳")]
    assert [one["text"] for one in found] == [simplified, simplified, traditional, traditional]
    assert len({one["score"] for one in found}) == 1
