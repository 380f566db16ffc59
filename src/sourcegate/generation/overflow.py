"""Summaries of what doesn't fit a prompt."""

from collections.abc import Callable, Sequence

from sourcegate.api.assembly import Turn
from sourcegate.api.fields import LEVELS, Sensitivity
from sourcegate.api.reading import Evidence
from sourcegate.generation.extracts import Original
from sourcegate.generation.llm import Llm
from sourcegate.generation.summaries import Summarised, summarise
from sourcegate.prompt import render
from sourcegate.prompt.assembler.screen import Placed


class Overflow:
    def __init__(
        self, llm: Llm | None, may_leave: Callable[[Sequence[Evidence]], set[str]], ceiling: Sensitivity, question: str
    ) -> None:
        """`may_leave` gives the citations of those within the model's ceiling. `ceiling` is the prompt's."""
        self._llm, self._may_leave, self._ceiling, self._question = llm, may_leave, ceiling, question
        self.made: list[Summarised] = []

    def turns(self, unfit: Sequence[Placed[Turn]], tokens: int) -> str:
        originals = [Original(f"turns.{one.at}", one.item.text, one.item.role, self._within(one.item)) for one in unfit]
        return self._kept(summarise(originals, "of=earlier_turns", tokens, self._llm))

    def evidence(self, unfit: Sequence[Evidence], tokens: int) -> str:
        open_, ordered = self._may_leave(unfit), (one for own in render.by_document(unfit) for one in own)
        originals = [Original.of(one, render.place(one), one.citation in open_) for one in ordered]
        return self._kept(summarise(originals, "of=more_evidence", tokens, self._llm, self._question))

    def _within(self, turn: Turn) -> bool:
        """With no label, an answer or a tool's result may quote anything that such a prompt can hold."""
        level = turn.sensitivity or (LEVELS[0] if turn.role == "user" else self._ceiling)
        return self._llm is not None and LEVELS.index(level) <= LEVELS.index(self._llm.endpoint.ceiling)

    def _kept(self, summary: Summarised) -> str:
        self.made.append(summary)
        return summary.context
