"""What a search found, before it is fitted to a budget and a format."""

from bisect import bisect_right
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import accumulate

from sourcegate.api.reading import MAX_BUDGET, Evidence, Fate, Format, Match, Omitted, Packet
from sourcegate.prompt import hosts, render
from sourcegate.prompt.tokens import count
from sourcegate.retrieval.terms import Keywords
from sourcegate.search import passages
from sourcegate.search.growth import Grown
from sourcegate.search.pack import Packer, Quote
from sourcegate.search.resolve import Resolved
from sourcegate.search.shortlist import Candidate
from sourcegate.search.trace import Trace

WEAK_TOKENS = 1000
"""A weak packet is short: enough for the model to tell whether it answers. A `limit` says otherwise."""


@dataclass(frozen=True)
class Findings:
    resolved: Resolved
    grown: Grown
    quote: Quote
    match: Match | None
    limit: int | None
    out_of_force: list[Omitted]
    unknown: list[str] | None
    keywords: Keywords
    as_of: str
    zone: tzinfo
    trace: Trace

    @property
    def is_empty(self) -> bool:
        return not any(offer.hits for offer in self.grown.offers)

    def without(self, sent: Container[int]) -> "Findings":
        """With these chunks as duplicates. One side of a disagreement stays unless all of its sides go."""
        offers, repeated = [], []
        for offer in self.grown.offers:
            if offer.hits and all(one.chunk.id in sent for one in offer.hits):
                repeated += offer.hits
            elif offer.hits or not any(chunk.id in sent for chunk in (offer.to.chunk, *offer.runs[0])):
                offers.append(offer)
        resolved = self.resolved._replace(duplicates=[*self.resolved.duplicates, *repeated])
        return replace(self, resolved=resolved, grown=self.grown._replace(offers=offers))

    def packet(self, budget: int, form: Format = "text") -> Packet:
        note = render.unknown_filter(self.unknown) + render.lapsed(one.reason for one in self.out_of_force)
        note += render.WEAK * (self.match == "weak" and not self.is_empty)
        if self.is_empty:
            context = render.NOT_FOUND + note
            context *= count(context) <= budget
            packet = Packet(status="not_found", as_of=self.as_of, evidence=[], context=context, tokens=count(context))
        elif form == "manifest":
            packet = self._manifest(budget, note)
        else:
            packer = Packer(self.grown, self.resolved.disputes, self.quote, self.keywords, self.zone, note)
            packed = packer.pack(
                budget, self.limit, WEAK_TOKENS if self.match == "weak" and not self.limit else MAX_BUDGET
            )
            packet = Packet(
                status="found" if packed.evidence else "over_budget",
                as_of=self.as_of,
                omitted=[passages.left_out(one.chunk, "budget") for one in packed.left_out],
                **packed._asdict(),
            )
        packet.unknown = self.unknown
        packet.match = self.match if packet.status == "found" else None
        packet.omitted += [passages.left_out(one.chunk, "duplicate") for one in self.resolved.duplicates]
        packet.omitted += self.out_of_force
        if form in hosts.BLOCKS:
            packet.blocks = hosts.BLOCKS[form](packet)
        return packet

    def undisputed(self) -> list[Evidence]:
        """Each hit that no other disagrees with, alone."""
        disputed = {side.id for one in self.resolved.disputes for side in one.sides}
        return [self.quote([one.chunk], one.score) for one in self._hits() if one.chunk.id not in disputed]

    def decided(self, packet: Packet) -> Trace:
        """The trace, once it is known what went out."""
        unfit = {one.citation for one in packet.omitted if one.reason == "budget"}
        fates: tuple[tuple[Iterable[int], Fate], ...] = (
            ((one.chunk.id for one in self._hits() if one.chunk.citation in unfit), "budget"),
            ((one.chunk.id for one in self.resolved.duplicates), "duplicate"),
            ((chunk for one in packet.evidence for chunk in one.chunks), "served"),
        )
        for found, fate in fates:
            for chunk in found:
                if chunk in self.trace.fates:
                    self.trace.decide(chunk, fate)
        return self.trace

    def _hits(self) -> list[Candidate]:
        hits = {one.chunk.id: one for offer in self.grown.offers for one in offer.hits}
        return sorted(hits.values(), key=lambda one: -one.score)

    def _manifest(self, budget: int, note: str) -> Packet:
        hits = self._hits()[: self.limit]
        found: list[Evidence] = [self.quote([one.chunk], one.score) for one in hits]
        frame = count(render.manifest([], note, len(found)))
        sizes = list(accumulate((count(render.reference(one)) for one in found), initial=frame))[1:]
        fit = bisect_right(sizes, budget)
        context = render.manifest(found[:fit], note, len(found) - fit) if fit else ""
        return Packet(
            status="found" if fit else "over_budget",
            as_of=self.as_of,
            evidence=[],
            references=[passages.reference(one) for one in found[:fit]],
            omitted=[passages.left_out(one.chunk, "budget") for one in hits[fit:]],
            needed=None if fit else sizes[0],
            context=context,
            tokens=count(context),
        )
