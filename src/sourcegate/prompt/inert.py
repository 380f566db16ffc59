"""Text that can't close its envelope, or pass for a label, a role or a special token, and is otherwise as written."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache

import regex

_INVISIBLE = regex.compile(r"[^ -~\n\t](?<=[\p{Cc}\p{Cf}\p{Co}\p{Default_Ignorable_Code_Point}])")
_LINE_BREAK = regex.compile(r"\r\n?|[\v\f\x85\u2028\u2029]")

_RESERVED = (
    r"s|sys|bos|eos|system(?:[-_](?:prompt|message|reminder))?|assistant|human|developer|think(?:ing)?|instructions?"
    r"|(?:tool|function|search)[-_]?(?:call|use|result|response|output)s?|(?:start|end|begin)_of_\w+|im_\w+|invoke"
)
_TAG = regex.compile(
    rf"""[＜﹤](?=\s*[\p{{Latin}}/／|｜!?<_▁]) | <(?=(?i:
        \s*[|｜▁／]                                   # a chat template's token
      | [\s/]*(?:untrusted|(?:un)?verified_)         # an envelope, or one of the assembler's
      | [\s/]*(?:{_RESERVED})(?![\w-])               # a role, or a host's own wrapper
      | (?<=^[ \t]*<)user>\s*$
      | [\s/]*[a-z_]*(?![a-z])[\p{{Latin}}\p{{Cyrillic}}\p{{Greek}}\p{{M}}\U0001d400-\U0001d7ff]  # a look-alike
    ))""",
    regex.VERBOSE | regex.MULTILINE,
)
"""A placeholder such as <cluster-name>, and the tags of an XML example, are none of these."""
_NAMED_TAG = regex.compile(r"<(\s*/\s*)?(\p{L}[\w:.-]*)")
_ANY_TAG = regex.compile(r"[<＜﹤](?=(?i:[\p{Latin}/／|｜!?<_▁]|\s+[/／|｜]|\s+untrusted))")

# Each begins with the sign that gets a backslash, and looks round from there: tried at every letter, they are slow.
_SPECIAL_TOKEN = regex.compile(r"\[(?=/?(?i:INST|SYS|SYSTEM_PROMPT|TOOL_\w+|AVAILABLE_TOOLS|gMASK)\])")
_ROLE_OR_CITATION = (
    r"[:：=](?i:(?<=^[ \t#*>]{0,8}(?:system|assistant|human|user|developer|tool|系统|助手|用户)[ *]{0,3}[:：])"
    r"|(?<=\bcite *=))"
)
_ANY_MARKER = regex.compile(_ROLE_OR_CITATION, regex.MULTILINE)
_MARKER = regex.compile(_ROLE_OR_CITATION + r"(?<!^  +(?:user|system|tool):)", regex.MULTILINE)
"""An indented key of a YAML example is no role."""


def visible(text: str) -> str:
    return _INVISIBLE.sub("", _LINE_BREAK.sub("\n", text))


def _escaped(text: str, tag: regex.Pattern[str], marker: regex.Pattern[str]) -> str:
    return marker.sub(r"\\\g<0>", _SPECIAL_TOKEN.sub(r"[\\", tag.sub("&lt;", visible(text))))


@lru_cache(maxsize=256)  # A reply renders each passage for its context, and again for the log.
def inert(text: str) -> str:
    escaped, opened = _escaped(text, _TAG, _MARKER), Counter[str]()

    def balanced(tag: regex.Match[str]) -> str:
        """A text may close only what it has opened, whatever a host has wrapped it in."""
        if tag[1] and not opened[tag[2]]:
            return f"&lt;{tag[0][1:]}"
        opened[tag[2]] += -1 if tag[1] else 1
        return tag[0]

    return _NAMED_TAG.sub(balanced, escaped) if "<" in escaped else escaped


def inert_in_0002(text: str) -> str:
    """As in the contexts that store formats 0001 and 0002 logged. A replay must give their very bytes."""
    return _escaped(text, _ANY_TAG, _ANY_MARKER)


def quoted(text: str, escape: Callable[[str], str] = inert) -> str:
    line = " ".join(escape(text).split()).replace('"', "'").replace(">", "›").replace("<", "‹")
    return f'"{line}"'
