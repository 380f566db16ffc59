"""The console's translation of what operations say: that the catalogue follows the source, and how it is read."""

import json
import re
import time
from collections import Counter
from itertools import groupby

import pytest
from pydantic_core._pydantic_core import list_all_errors

from sourcegate.doors.console.messages import said
from sourcegate.doors.console.messages.catalogue import PLACEHOLDER, catalogue, tables, uncapitalised
from tests.console.sentences import STOP, sentences, strings_by_file

ROWS = [(file, english, chinese) for file, _, table in tables() for english, chinese in table.items()]


def words_of(text):
    return tuple(re.findall(r"[a-z]+", text.lower()))


def test_every_message_in_the_source_has_a_translation():
    """A message that is joined from pieces is listed whole, and that stands for its pieces."""
    known = {uncapitalised(english) for _, english, _ in ROWS}
    joined = "\n".join(sorted(known - sentences().keys()))

    def is_piece(key):
        is_whole = sentences()[key][0][0].isupper() and not key.endswith((",", ":", "{}"))
        return not is_whole and re.search(".*".join(map(re.escape, key.strip("{}").split("{}"))), joined)

    missing = [found for key, found in sentences().items() if key not in known and not is_piece(key)]
    to_paste = "\n".join(
        f"# {file}\n" + "\n".join(f'{json.dumps(english, ensure_ascii=False)} = ""' for english, _ in own)
        for file, own in groupby(missing, lambda found: found[1])
    )
    if missing:
        pytest.fail(
            "Translate these under [sentences] in doors/console/messages/zh/, as messages/catalogue.py describes. "
            f"List what is no message in tests/console/sentences.py.\n{to_paste}",
            pytrace=False,
        )


def test_the_catalogue_has_nothing_that_the_source_no_longer_says():
    texts = [text for strings in strings_by_file().values() for text in strings]
    pieces = {words_of(piece) for text in texts for one in STOP.split(text) for piece in one.split("{}")}
    pieces |= {("pages",), ("entry",)}
    pydantic = "\n".join(re.sub(r"\{\w+\}", "{}", one["message_template_python"]) for one in list_all_errors())
    pydantic = pydantic.replace("character{}", "character").replace("item{}", "item")

    def is_joined(words):
        return not words or any(words[:n] in pieces and is_joined(words[n:]) for n in range(1, len(words) + 1))

    def is_said(file, english):
        if file == "pydantic.toml":
            generic = re.sub(r"^(List|Dictionary|Value) should have", "{} should have", english)
            return re.sub(r"(character|item)s", r"\1", generic) in pydantic.split("\n")
        return uncapitalised(english) in sentences() or is_joined(words_of(english))

    stale = [f"{file}: {english}" for file, english, _ in ROWS if not is_said(file, english)]
    if stale:
        pytest.fail("Remove these from doors/console/messages/zh/:\n" + "\n".join(stale), pytrace=False)


def test_each_translation_is_chinese_and_takes_every_value_once():
    assert [key for key, n in Counter(uncapitalised(one) for one in catalogue_keys()).items() if n > 1] == []
    assert [english for _, english, chinese in ROWS if chinese.isascii()] == []
    for entry in catalogue().entries.values():
        assert sorted(slot.value for slot in entry.slots) == list(range(entry.english.count("{}"))), entry.english
    for _, english, chinese in ROWS:
        for code in re.findall(r"`[^`]*`|--[a-z-]+|SOURCEGATE_\w+", english):
            assert code in PLACEHOLDER.sub("{}", chinese), english


def catalogue_keys():
    return [english for _, name, table in tables() if name != "words" for english in table]


def test_each_entry_is_the_one_that_its_own_message_finds():
    """No other takes it first, and its values come through as they are."""
    samples = {"n": "7{}", "o": "the Z{}", "c": "'Z{}'"}
    for entry in catalogue().entries.values():
        values = [samples.get(kind, "Z{}.Z").format(at) for at, kind in sorted(entry.slots)]
        message = "".join(a + b for a, b in zip(entry.english.split("{}"), [*values, ""], strict=True))
        translated = said("zh", message)
        assert [part for part in (*entry.chinese, *values) if part not in translated] == [], message


@pytest.mark.parametrize(
    ("message", "chinese"),
    [
        ("It is a draft.: it holds no text. Split it", "It is a draft.：其中没有文本。请拆分。"),
        ('Nothing lies at "It is a draft. Try again.".', "“It is a draft. Try again.”处没有任何内容。"),
        ("the group photo.png: it is an image.", "the group photo.png：这是图片。"),
        (
            "a: b against c.md: line 3: a section mark names nobody.",
            "a: b against c.md：第 3 行：有章节标记未指定任何人。",
        ),
        ("Nobody has defined group:St. Mary. Check its name.", "尚未定义 group:St. Mary。请检查名称。"),
        ("group:St. Mary is a new group. Did you mean group:a?", "group:St. Mary 是新建的组。是否应为 group:a？"),
        ('No source is named "<b>{0}</b>".', "没有名为“<b>{0}</b>”的来源。"),
        ("it can't be read (Permission denied). Try again", "无法读取（Permission denied）。请重试。"),
        ("Broken pipe, in a way. Try again.", "Broken pipe, in a way. 请重试。"),
        ("Broken pipe.", "Broken pipe."),
        ("fs1 refused bob: the account is disabled. Enable it.", "fs1 拒绝了 bob：该账户已停用。请启用。"),
        ("5 books against 10 books; [2] is newer", "一处为“5 books”，另一处为“10 books”；[2] 较新。"),
        ("may against must not", "一处为“可以”，另一处为“不得”。"),
        ("group:R or D or group:b, except user:c", "group:R or D 或 group:b，但不含 user:c。"),
        (
            'the rule for "a in b" in r.yaml, which inherits from --allow admits nobody.',
            "r.yaml 中针对“a in b”的规则（继承自 --allow 选项）不允许任何人阅读。",
        ),
        ("Passed over as no documents: images (3), settings (1).", "以下不是文档，已略过：图片 (3)、配置文件 (1)。"),
        ("slanted text on pages 1, 2 and 3 more is left out", "第 1, 2 页及另外 3 页的倾斜文字已略去。"),
        ("", ""),
    ],
)
def test_sentences_are_translated_and_names_are_not(message, chinese):
    assert said("zh", message) == chinese


@pytest.mark.parametrize(
    ("message", "tidied"),
    [
        ("it is empty. Ask a question", "It is empty. Ask a question."),
        ("two editions of one passage differ; [1] is newer", "Two editions of one passage differ; [1] is newer."),
        ("must against may", "Must against may."),
        ("Did you mean allow?", "Did you mean allow?"),
        ("user:bob is denied by --allow.", "user:bob is denied by --allow."),
        ("everyone is allowed by --allow.", "everyone is allowed by --allow."),
        ("notes.md: it is empty", "notes.md: it is empty."),
        ("a plan.md is in force again.", "a plan.md is in force again."),
        ("handbook is a store, not a folder of documents", "handbook is a store, not a folder of documents."),
    ],
)
def test_english_is_made_a_sentence_and_names_keep_their_case(message, tidied):
    assert said("en", message) == tidied


@pytest.mark.parametrize(
    "unit", ['"', "(", ". ", ": ", "Try again. ", "x is allowed by the y; ", "line 1: ", '" is ', "user:a or ", "1"]
)
def test_time_is_linear_on_hostile_text(unit):
    def seconds(size):
        message, start = f"line {unit * (size // len(unit))}x", time.process_time()
        said("zh", message)
        return time.process_time() - start

    seconds(10)
    assert seconds(32_000) < 24 * seconds(4_000) + 0.05


def test_real_failures_and_explanations_leave_no_english(site):
    site.write({"a.md": "Loans last a week.", "b.md": "", "c.md": "<!-- allow: -->\nText.", "d.doc": "Old."})
    site.rules({"path": ".", "allow": ["group:staff"]}, {"path": "a.md", "allow": ["user:bob"], "inherit": True})
    site.ok("group", "add", "staff", "user:ann")
    report = site.run("index", site.docs, "--json").json
    messages = [one["reason"] for one in (*report["failed"], *report["skipped"])]
    messages += [site.ok("access", "explain", user, "docs/a.md")["reason"] for user in ("ann", "eve")]
    assert len(messages) == 5
    assert [one for message in messages if re.search(r"\b[a-z]+ [a-z]+\b", one := said("zh", message))] == []
