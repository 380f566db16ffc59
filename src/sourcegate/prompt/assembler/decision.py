"""A prompt as one YAML document: the decision packet."""

import re
from typing import Any

import yaml

from sourcegate.api.assembly import Item, Turn
from sourcegate.prompt.assembler.layout import FRAMING, Contents, Lookup, Prompt
from sourcegate.prompt.inert import inert
from sourcegate.prompt.tokens import count

SECTIONS = ("turns", "verified_state", "unverified_memory", "untrusted_summaries", "untrusted_evidence")
_UNWRAPPED = 2**30
_NEEDS_ESCAPES = re.compile(r"[\x85\u2028\u2029]|(?:\A|\n)\n\Z")
"""A block would change these line breaks, or end the document to keep its last blank lines."""


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = '"' if _NEEDS_ESCAPES.search(text) else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def _yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=_UNWRAPPED)


class Decision:
    """Each entry of a section starts a line with a dash. No token spans that, so their counts add up."""

    def overhead(self) -> int:
        return sum(count(f"{section}:\n") for section in SECTIONS)

    def note_cost(self, part: str, item: Item) -> int:
        return count(_note(item))

    def turn_cost(self, turn: Turn) -> int:
        return count(_turn(turn))

    def lookup_cost(self, lookup: Lookup) -> int:
        return count(_lookup(lookup))

    def summary_cost(self, summary: str) -> int:
        return count(_yaml([summary]))

    def write(self, contents: Contents) -> Prompt:
        prefix = _yaml({"instructions": contents.instructions, "tools": contents.tools})
        bodies = (
            "".join(map(_turn, contents.turns)),
            "".join(map(_note, contents.state)),
            "".join(map(_note, contents.memory)),
            "".join(_yaml([summary]) for summary in contents.summaries),
            "".join(map(_lookup, contents.lookups)),
        )
        sections = (f"{section}:\n{body}" for section, body in zip(SECTIONS, bodies, strict=True) if body)
        context = "".join((prefix, *sections, _yaml({"task": contents.task})))
        return Prompt(context, prefix, count(context) + 2 * FRAMING, {})


def _entry(**fields: object) -> str:
    return _yaml([{name: value for name, value in fields.items() if value}])


def _note(item: Item) -> str:
    return _entry(text=inert(item.text), source=inert(item.source or ""))


def _turn(turn: Turn) -> str:
    """Here a role is only text, so a turn is made inert too."""
    calls = [{"id": call.id, "name": call.name, "arguments": _inert(call.arguments)} for call in turn.tool_calls]
    return _entry(role=turn.role, tool_call_id=turn.tool_call_id, text=inert(turn.text), tool_calls=calls)


def _lookup(lookup: Lookup) -> str:
    return _entry(**_inert(lookup.call.arguments), result=lookup.context)


def _inert(value: Any) -> Any:
    if isinstance(value, dict):
        return {inert(key): _inert(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return list(map(_inert, value))
    return inert(value) if isinstance(value, str) else value
