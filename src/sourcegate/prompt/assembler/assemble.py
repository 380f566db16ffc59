"""From a request and what its queries found, to a prompt: screen → fix the prefix and task → share the rest → write."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

from sourcegate.api.assembly import Assemble, Assembly, Turn
from sourcegate.api.errors import Invalid
from sourcegate.api.reading import MAX_BUDGET, Evidence
from sourcegate.catalog.encoding import sha256
from sourcegate.prompt.assembler import apis
from sourcegate.prompt.assembler.chat import Chat
from sourcegate.prompt.assembler.decision import Decision
from sourcegate.prompt.assembler.layout import FRAMING, Contents, Layout, Prompt, declared
from sourcegate.prompt.assembler.pieces import Pieces
from sourcegate.prompt.assembler.screen import Placed, Screen
from sourcegate.prompt.assembler.searches import Findings, Searches
from sourcegate.prompt.assembler.shares import divide

SUMMARY_SHARE, LONGEST_SUMMARY, SHORTEST_SUMMARY = 0.3, 1200, 100
"""What summaries may take: of the room, at the most, and for one at the least."""


class Summariser(Protocol):
    """Each gives a labelled, inert text of up to so many tokens, or an empty one."""

    def turns(self, unfit: Sequence[Placed[Turn]], tokens: int) -> str: ...
    def evidence(self, unfit: Sequence[Evidence], tokens: int) -> str: ...


def _layout(request: Assemble) -> Layout:
    if request.format == "yaml":
        return Decision()
    # With thinking on, Anthropic refuses a call of a tool that comes without the model's own signed thoughts.
    api, usual = (apis.openai, "tool") if request.format == "openai" else (apis.anthropic, "user")
    return Chat(api, (request.evidence_in or usual) == "tool")


def assemble(
    request: Assemble, findings: Sequence[Findings], screen: Screen, summariser: Summariser | None
) -> Assembly:
    """`findings` are those of the request's searches, in order."""
    layout = _layout(request)
    fixed = Contents(
        "\n\n".join(placed.item.text for placed in screen.admitted("instructions", request.instructions)),
        declared([placed.item for placed in screen.admitted("tools", request.tools)]),
        screen.task(request.task),
    )
    budget, least = request.window - request.reserve, layout.write(fixed).tokens
    if least > budget:
        raise Invalid(
            f"The instructions, tools and task take {least} tokens: {least - budget} more than the {budget} that the "
            "window leaves after the reserve. Shorten them, widen the window or lower the reserve."
        )

    state = Pieces(screen.notes("state", request.state), partial(layout.note_cost, "state"))
    memory = Pieces(screen.notes("memory", request.memory), partial(layout.note_cost, "memory"))
    turns = Pieces(screen.exchanges(request.turns), layout.turn_cost, gapless=True)
    searches = Searches(request, findings, layout.lookup_cost)
    # Evidence is offered spare room last, so its weakest passages are shed before any memory or turn.
    parts = {"state": state.fit, "turns": turns.fit, "memory": memory.fit, "evidence": searches.fit}

    def written(summaries: Sequence[str] = ()) -> Prompt:
        kept = fixed._replace(state=state.kept(), memory=memory.kept(), turns=turns.kept(), lookups=searches.kept())
        return layout.write(kept._replace(summaries=summaries))

    # The overhead is an upper bound, so everything may fit even where the shares would shed something.
    for room in (MAX_BUDGET, max(0, budget - least - layout.overhead())):
        usage = divide(room, request.shares, parts)
        if (prompt := written()).tokens <= budget:
            break
    spare = min(LONGEST_SUMMARY, max(SHORTEST_SUMMARY, int(room * SUMMARY_SHARE)))
    if summariser and 2 * spare <= room < MAX_BUDGET and (turns.unfit() or searches.unfit()):
        usage = divide(room - spare, request.shares, parts)
        summaries = _summaries(layout, summariser, turns.unfit(), searches.unfit(), spare)
        usage["summary"], prompt = sum(map(layout.summary_cost, summaries)), written(summaries)
    assert prompt.tokens <= budget, "a layout understated a cost"
    return Assembly(
        **prompt.arguments,
        context=prompt.context,
        tokens=prompt.tokens,
        format=request.format,
        budget=budget,
        usage={"fixed": prompt.tokens - sum(usage.values()), **usage},
        prefix_sha256=sha256(prompt.prefix),
        evidence=searches.evidence(),
        conflicts=searches.conflicts(),
        omitted=[*screen.omitted, *state.omitted(), *searches.omitted(), *memory.omitted(), *turns.omitted()],
    )


def _summaries(
    layout: Layout, summariser: Summariser, turns: list[Placed[Turn]], evidence: list[Evidence], room: int
) -> list[str]:
    makers = [partial(summariser.turns, turns)] * bool(turns) + [partial(summariser.evidence, evidence)] * bool(
        evidence
    )
    makers, made = makers[: room // SHORTEST_SUMMARY], []
    for left, make in zip(range(len(makers), 0, -1), makers, strict=True):
        # A layout adds its framing, or an indent to each line.
        summary = make(room // left * 9 // 10 - FRAMING)
        if summary and (cost := layout.summary_cost(summary)) <= room:
            made.append(summary)
            room -= cost
    return made
