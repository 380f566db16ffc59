"""Running the questions, and judging what comes back."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

from sourcegate.api.base import place_name
from sourcegate.api.errors import Forbidden
from sourcegate.api.reading import MAX_BUDGET, Ablated, Evidence, Packet
from sourcegate.gateway.evaluation.cases import Case, held
from sourcegate.gateway.evaluation.ranking import ndcg, recall
from sourcegate.gateway.operations import perform
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity

TOLERANCE = 0.005
"""How far a share may fall under its baseline."""
RANKED = 20
"""Passages to ask for, so that ten documents are among them."""


class Scores(BaseModel):
    """A share is null if no question says what to expect."""

    questions: int
    ndcg_at_10: float | None
    recall_at_10: float | None
    answers_kept: float | None
    weak: float | None = None
    """Of the answerable questions."""
    doubted: float | None = None
    """Of the others, those that were weak or not found."""
    not_found: float
    leaks: list[str]
    outdated: int
    tokens: float
    p50_ms: float
    p95_ms: float


class Evaluation(Scores):
    plain_rag: float | None = None
    """Its `answers_kept`."""
    without: dict[str, Scores] = {}
    regressions: list[str] = []


def measure(
    store: Store, identity: Identity, cases: Sequence[Case], progress: Callable[[], None], **options: Any
) -> Scores:
    def ask(case: Case, **more: object) -> Packet:
        request = Ablated.model_validate(case.model_dump(include={"query", "as_of", "version"}) | options | more)
        try:
            packet: Packet = perform(store, identity._replace(user=case.user), "ablated_search", request)
        except Forbidden:  # A disabled user gets nothing, which may be just what the question checks.
            return Packet(status="not_found", as_of="", evidence=[], context="", tokens=0)
        return packet

    ask(cases[0])  # Loads the model.
    packets, seconds, leaks, graded = [], [], [], []
    for number, case in enumerate(cases):
        start = time.perf_counter()
        packets.append(ask(case))
        seconds.append(time.perf_counter() - start)
        deep = ask(case, limit=RANKED, budget=MAX_BUDGET)
        if case.grades:
            graded.append((list(dict.fromkeys(_as_expected(one, case) for one in deep.evidence)), case.grades))
        named = {one.document for one in deep.omitted} | {name for one in deep.evidence for name in _names(one)}
        shown = (typed for typed in case.forbidden_documents if any(_within(name, typed) for name in named))
        texts = [text for one in (packets[-1], deep) for text in (one.context, *(own.text for own in one.evidence))]
        found = [*shown, *held(case.forbidden_phrases, texts)]
        leaks += [f'question {number + 1}: {case.user} got "{leaked}"' for leaked in found]
        progress()
    asked = list(zip(cases, packets, strict=True))
    p50, p95 = np.percentile(seconds, [50, 95]) * 1000
    return Scores(
        questions=len(cases),
        ndcg_at_10=_share([ndcg(*one) for one in graded]),
        recall_at_10=_share([recall(*one) for one in graded]),
        answers_kept=_share([case.is_answered_by(packet.context) for case, packet in asked if case.expected_phrases]),
        weak=_share([packet.match == "weak" for case, packet in asked if case.answerable]),
        doubted=_share([packet.match != "strong" for case, packet in asked if not case.answerable]),
        not_found=sum(packet.status == "not_found" for packet in packets) / len(cases),
        leaks=leaks,
        outdated=sum(not one.in_force for case, packet in asked if not case.version for one in packet.evidence),
        tokens=sum(packet.tokens for packet in packets) / len(cases),
        p50_ms=p50,
        p95_ms=p95,
    )


def _names(evidence: Evidence) -> tuple[str, str]:
    return evidence.document, f"{evidence.source}/{evidence.path}"


def _within(name: str, typed: str) -> bool:
    """A question may name a document or a folder as a reader would: by the end of its id, or by its path."""
    return f"/{place_name(typed)}/" in f"/{name}/"


def _as_expected(evidence: Evidence, case: Case) -> str:
    meant = (typed for typed in case.grades if any(f"/{name}".endswith(f"/{typed}") for name in _names(evidence)))
    return evidence.document if evidence.document in case.grades else next(meant, evidence.document)


def _share(verdicts: Sequence[float]) -> float | None:
    return sum(verdicts) / len(verdicts) if verdicts else None


def regressions(now: Scores, baseline: Scores) -> list[str]:
    """Times are left out: they follow the machine."""
    watched = ("ndcg_at_10", "recall_at_10", "answers_kept", "doubted")
    shares = ((name, getattr(now, name), getattr(baseline, name)) for name in watched)
    return [
        f"{name} fell from {old:.3f} to {new or 0:.3f}"
        for name, new, old in shares
        if old and (new or 0) < old - TOLERANCE
    ]
