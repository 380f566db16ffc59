"""Checking an answer's citations: were they served, and do they say what the answer says?"""

from datetime import tzinfo
from functools import cache

from sourcegate.api import citations
from sourcegate.api.errors import Invalid
from sourcegate.api.reading import Checked, Evidence
from sourcegate.catalog.database import Connection
from sourcegate.identity.scope import Scope
from sourcegate.search import passages
from sourcegate.search.assertions import assertions, unsupported

MOST_CITATIONS = 1000


def check(
    db: Connection, scope: Scope, answer: str, served: list[str], numbered: bool, zone: tzinfo, now: int
) -> list[Checked]:
    """`numbered` says that `served` is one reply's, so that [1] can stand for its first citation."""

    @cache
    def opened(citation: str) -> Evidence | None:
        cited = citations.parse(citation)
        run = passages.cited(db, scope, cited, now) or passages.cited_before_rereading(db, scope, cited)
        whole = passages.evidence(run, 1.0, zone, now, now) if run else None
        return passages.excerpt(whole, *cited.part) if whole and cited.part else whole

    def handed(citation: str) -> list[str]:
        return [one for one in served if citations.stands_for(citation, one)]

    faults: dict[str, tuple[list[str], list[str]]] = {}
    made = assertions(answer, served, numbered)
    if sum(len(assertion.citations) for assertion in made) > MOST_CITATIONS:
        raise Invalid(f"The answer has over {MOST_CITATIONS} citations. Verify it in parts.")
    for assertion in made:
        # Text that has been revoked is not consulted: the verdicts would let it be guessed.
        cited = [evidence for citation in assertion.citations for one in handed(citation) if (evidence := opened(one))]
        quotes, numbers = unsupported(assertion.text, cited)
        for citation in assertion.citations:
            before = faults.get(citation, ([], []))
            faults[citation] = before[0] + quotes, before[1] + numbers
    checked = []
    for citation, (quotes, numbers) in faults.items():
        evidence, was_served = opened(citation), bool(handed(citation))
        judged, timely = was_served and evidence is not None, evidence is not None and evidence.in_force
        checked.append(
            Checked(
                citation=citation,
                served=was_served,
                readable=evidence is not None,
                in_force=timely,
                missing_quotes=quotes if judged else None,
                missing_numbers=numbers if judged else None,
                ok=judged and timely and not quotes and not numbers,
            )
        )
    return checked
