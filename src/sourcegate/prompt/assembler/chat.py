"""A prompt as a conversation, and its cost, whichever API it is for."""

from collections.abc import Callable, Sequence
from typing import Any

from sourcegate.api.assembly import Item, Turn
from sourcegate.catalog.encoding import dump
from sourcegate.prompt.assembler.layout import FRAMING, Contents, Lookup, Prompt
from sourcegate.prompt.inert import inert, quoted
from sourcegate.prompt.tokens import count, count_lines

OPENING = Turn(text="(The conversation continues.)")
"""Anthropic takes no conversation that opens with the assistant."""
_TAGS = {"state": "verified_state", "memory": "unverified_memory"}

Api = Callable[[str, Sequence[dict[str, Any]], Sequence[Turn]], dict[str, Any]]


class Chat:
    def __init__(self, api: Api, as_tool: bool) -> None:
        """Unless `as_tool`, evidence comes before the task, in the user's turn."""
        self._api, self._as_tool = api, as_tool

    def overhead(self) -> int:
        return self.turn_cost(OPENING) + FRAMING

    def note_cost(self, part: str, item: Item) -> int:
        return count(_note(part, item))

    def turn_cost(self, turn: Turn) -> int:
        calls = (FRAMING + count(call.id) + count(call.name) + count(dump(call.arguments)) for call in turn.tool_calls)
        return FRAMING + count_lines(turn.text) + count(turn.tool_call_id or "") + sum(calls)

    def lookup_cost(self, lookup: Lookup) -> int:
        return sum(map(self.turn_cost, _exchange(lookup) if self._as_tool else [_said(lookup.context)]))

    def summary_cost(self, summary: str) -> int:
        return self.turn_cost(_said(summary))

    def write(self, contents: Contents) -> Prompt:
        notes = "".join(_note(part, item) for part in _TAGS for item in getattr(contents, part))
        quoting, calling = ((), contents.lookups) if self._as_tool else (contents.lookups, ())
        texts = (notes, *contents.summaries, *(lookup.context for lookup in quoting), contents.task)
        turns = [
            *contents.turns,
            *map(_said, filter(None, texts)),
            *(turn for lookup in calling for turn in _exchange(lookup)),
        ]
        if turns[0].role != "user":
            turns.insert(0, OPENING)
        arguments = self._api(contents.instructions, contents.tools, turns)
        tokens = (
            (FRAMING + count(contents.instructions) if contents.instructions else 0)
            + sum(FRAMING + count(dump(tool)) for tool in arguments["tools"])
            + sum(map(self.turn_cost, turns))
            + FRAMING
        )
        return Prompt(dump(arguments), dump([contents.instructions, arguments["tools"]]), tokens, arguments)


def _note(part: str, item: Item) -> str:
    # It ends a line and starts with no space or slash. No token spans that, so the counts of notes add up.
    source = f" source={quoted(item.source)}" if item.source else ""
    return f"<{_TAGS[part]}{source}>\n{inert(item.text)}\n</{_TAGS[part]}>\n"


def _said(text: str) -> Turn:
    return Turn.model_construct(text=text)


def _exchange(lookup: Lookup) -> tuple[Turn, Turn]:
    return (
        Turn.model_construct(role="assistant", tool_calls=[lookup.call]),
        Turn.model_construct(role="tool", tool_call_id=lookup.call.id, text=lookup.context),
    )
