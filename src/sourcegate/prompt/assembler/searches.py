"""Fitting what several queries found into a number of tokens, with no passage sent twice."""

import itertools
from collections.abc import Callable, Container, Sequence
from typing import Protocol, Self

from sourcegate.api import citations
from sourcegate.api.assembly import EVIDENCE_TOOL, Assemble, Call, Omission
from sourcegate.api.reading import MAX_BUDGET, Conflict, Evidence, Packet
from sourcegate.prompt.assembler.layout import Lookup

ALREADY_GIVEN = "What this found is in the results above.\n"


class Findings(Protocol):
    """What one search found, before it is fitted to a budget."""

    @property
    def is_empty(self) -> bool: ...
    def without(self, sent: Container[int]) -> Self: ...
    def packet(self, budget: int) -> Packet: ...
    def undisputed(self) -> list[Evidence]: ...


class Searches:
    def __init__(self, request: Assemble, findings: Sequence[Findings], cost: Callable[[Lookup], int]) -> None:
        # The turns may hold the calls of an earlier prompt.
        taken = {call.id for turn in request.turns for call in turn.tool_calls}
        ids = (name for number in itertools.count(1) if (name := f"sourcegate_{number}") not in taken)
        self._calls = [
            Call(
                id=next(ids),
                name=EVIDENCE_TOOL,
                arguments=asking.model_dump(include={"query", "as_of", "version"}, exclude_none=True),
            )
            for asking in request.searches
        ]
        self._findings, self._cost = findings, cost
        self._packets: list[Packet] = []
        self._wants = [0] * len(findings)
        self._most, self._whole = self._share(MAX_BUDGET), self._packets
        self._wants = [cost(lookup) for lookup in self.kept()]

    def fit(self, room: int) -> int:
        if room < self._most:
            return self._share(room)
        self._packets = self._whole
        return self._most

    def _share(self, room: int) -> int:
        """Each query gets an equal part of what is left, or more if the later ones want less."""
        self._packets, left = [], room
        for at, (call, findings) in enumerate(zip(self._calls, self._findings, strict=True)):
            fair = max(left // (len(self._calls) - at), left - sum(self._wants[at + 1 :]))
            packet = self._fresh(call, findings, fair)
            if packet.needed and fair < left:  # Better some queries answered than all of them starved.
                least = findings.packet(packet.needed)
                packet = self._fresh(call, findings, min(left, self._cost(Lookup(call, least.context))))
            left -= self._cost(Lookup(call, packet.context)) if packet.context else 0
            self._packets.append(packet)
        return room - left

    def _fresh(self, call: Call, findings: Findings, room: int) -> Packet:
        """A passage that went out as an excerpt may come again, if this query needs other sentences of it."""
        sent = self.evidence()
        repeated = {chunk for one in sent if "excerpt" not in one.flags for chunk in one.chunks}
        while True:
            packet = self._sized(call, findings, repeated, room)
            again = {chunk for one in packet.evidence if _within(one, sent) for chunk in one.chunks}
            if again <= repeated:
                return packet
            repeated |= again

    def _sized(self, call: Call, findings: Findings, repeated: set[int], room: int) -> Packet:
        fresh, frame = findings.without(repeated), self._cost(Lookup(call, ""))
        budget = room - frame
        while True:
            packet = fresh.packet(max(budget, 0))
            if fresh.is_empty and not findings.is_empty:
                given = self._cost(Lookup(call, ALREADY_GIVEN)) <= room
                return packet.model_copy(update={"context": ALREADY_GIVEN if given else ""})
            if not packet.context or (cost := self._cost(Lookup(call, packet.context))) <= room:
                return packet
            # YAML's indents and escapes make a text cost more there than alone.
            budget = packet.tokens * (room - frame) // (cost - frame)

    def kept(self) -> list[Lookup]:
        pairs = zip(self._calls, self._packets, strict=True)
        return [Lookup(call, packet.context) for call, packet in pairs if packet.context]

    def evidence(self) -> list[Evidence]:
        """Numbered across the queries."""
        found = (one for packet in self._packets for one in packet.evidence)
        return [one.model_copy(update={"ref": ref}) for ref, one in enumerate(found, 1)]

    def conflicts(self) -> list[Conflict]:
        before = itertools.accumulate((len(packet.evidence) for packet in self._packets), initial=0)
        return [
            _shifted(one, by) for packet, by in zip(self._packets, before, strict=False) for one in packet.conflicts
        ]

    def unfit(self) -> list[Evidence]:
        """Left out for want of room, and safe to summarise: one side of a disagreement would mislead."""
        named = {one.id for one in self.omitted() if one.reason == "budget"}
        return list(
            {one.citation: one for own in self._findings for one in own.undisputed() if one.citation in named}.values()
        )

    def omitted(self) -> list[Omission]:
        sent = self.evidence()
        found = {
            (one.citation, one.reason): Omission(part="evidence", id=one.citation, reason=one.reason, size=one.size)
            for packet in self._packets
            for one in packet.omitted
            if one.reason == "duplicate"
            or not any(one.citation == citations.parse(given.citation).code for given in sent)
        }
        return list(found.values())


def _within(evidence: Evidence, sent: Sequence[Evidence]) -> bool:
    own = (one for one in sent if one.version_id == evidence.version_id)
    return any(one.start <= evidence.start and evidence.end <= one.end for one in own)


def _shifted(conflict: Conflict, by: int) -> Conflict:
    refs, winner, newer = [ref + by for ref in conflict.refs], conflict.winner, conflict.newer
    return conflict.model_copy(update={"refs": refs, "winner": winner and winner + by, "newer": newer and newer + by})
