"""Fitting evidence into a token budget."""

from collections.abc import Sequence
from typing import NamedTuple

from sourcegate.gateway.context import render
from sourcegate.gateway.context.tokens import count
from sourcegate.gateway.models.reading import Evidence, Omitted


class Packed(NamedTuple):
    evidence: list[Evidence]
    omitted: list[Omitted]
    context: str
    tokens: int


def pack(candidates: Sequence[Evidence], budget: int) -> Packed:
    """The best passages that fit whole."""
    # Each rendered part ends a line, where tiktoken starts afresh, so the counts of the parts add up.
    room = budget - count(render.PREAMBLE) - count(render.omissions(len(candidates)))
    kept: list[Evidence] = []
    omitted = []
    for evidence in candidates:
        cost = count(render.passage(evidence))
        if cost <= room:
            room -= cost
            kept.append(evidence.model_copy(update={"ref": len(kept) + 1}))
        else:
            omitted.append(Omitted(citation=evidence.citation, reason="budget"))
    context = render.passages(kept, len(omitted)) if candidates else render.NOT_FOUND
    tokens = count(context)
    return Packed(kept, omitted, context, tokens) if tokens <= budget else Packed(kept, omitted, "", 0)
