"""Prompts and summaries, made for one request from what its caller may read."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Final

from sourcegate.api.assembly import Assemble, Assembly, Matched
from sourcegate.api.errors import Invalid
from sourcegate.api.reading import Evidence
from sourcegate.api.summaries import Summarize, Summary
from sourcegate.catalog import dates
from sourcegate.gateway.reader.reading import Reading
from sourcegate.prompt import render
from sourcegate.prompt.tokens import count
from sourcegate.search import passages
from sourcegate.search.findings import Findings
from sourcegate.search.read import whole

if TYPE_CHECKING:
    from sourcegate.generation.extracts import Original

MOST_SUMMARISED = 5000
"""Passages: about a million tokens."""
_MATCHES: Final = ("not_found", "weak", "strong")


class Composing(Reading):
    def assemble(self, request: Assemble) -> Assembly:
        from sourcegate.prompt.assembler.assemble import assemble
        from sourcegate.prompt.assembler.screen import Screen

        narrowed, ceiling = self._under(request.ceiling)
        # The caller is checked even if there is nothing to search for.
        with self._reading("assemble", request) as (_, scope, now):
            readable = len(scope.readable.tags)
        findings, matches = list[Findings](), list[Matched]()
        for question in request.queries:
            own = [
                narrowed.find(asking, request.window // len(request.searches) // 2) for asking in question.readings()
            ]
            scope = own[-1][0]
            findings += (found for _, found in own)
            matches.append(_MATCHES[max(0 if one.is_empty else _MATCHES.index(one.match or "weak") for _, one in own)])
        overflow = None
        if request.summarize:
            from sourcegate.generation.overflow import Overflow

            overflow = Overflow(self._llm(), self._may_leave, ceiling, request.query or "")
        assembly = assemble(request, findings, Screen(ceiling, now, self._zone), overflow)
        assembly.matches, assembly.narrowed = matches, len(scope.readable.tags) < readable
        made = overflow.made if overflow else []
        assembly.summary = [sentence for one in made for sentence in one.sentences]
        served = [*assembly.evidence, *_passages(own for one in made for own in (*one.cited, *one.sent))]
        outcome = "not_found" if "not_found" in matches else "weak" if "weak" in matches else "done"
        detail = {"omitted": [one.model_dump() for one in assembly.omitted], "matches": matches}
        return self._recorded("assemble", request, scope, assembly, outcome, served, **detail)

    def summarize(self, request: Summarize) -> Summary:
        from sourcegate.generation.extracts import Original
        from sourcegate.generation.summaries import summarise

        with self._reading("summarize", request) as (db, scope, now):
            found = whole(db, scope, request, self._zone, now, MOST_SUMMARISED)
        open_ = set() if request.exact else self._may_leave(found)
        originals = [Original.of(one, render.section(one), one.citation in open_) for one in found]
        made = summarise(originals, render.about_version(found[0]), request.budget, self._llm() if open_ else None)
        if not made.sentences:
            raise Invalid("No sentence of it fits the budget. Raise the budget, or `read` it.")
        for ref, one in enumerate(cited := _passages(made.cited), 1):
            one.ref = ref
        summary = Summary(
            document=found[0].document,
            title=found[0].title,
            generated=any(one.generated for one in made.sentences),
            sentences=made.sentences,
            evidence=cited,
            passages=len(found),
            sent=len(made.sent),
            context=made.context,
            tokens=count(made.context),
        )
        # The model's words may come from any passage that it read.
        served = _passages([*made.cited, *made.sent])
        return self._recorded("summarize", request, scope, summary, "found", served, generated=summary.generated)

    def _may_leave(self, found: Sequence[Evidence]) -> set[str]:
        """The citations of those within the language model's ceiling."""
        if (llm := self._llm()) is None:
            return set()
        with self._catalog.read() as db:
            scope = self._scopes.of(db, self._under(llm.endpoint.ceiling)[0]._identity, dates.now())
            passed = passages.recheck(db, scope, [chunk for one in found for chunk in one.chunks])
        return {one.citation for one in found if passed.keys() >= set(one.chunks)}


def _passages(originals: Iterable["Original"]) -> list[Evidence]:
    return list({one.citation: one.evidence for one in originals if one.evidence}.values())
