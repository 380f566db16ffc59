import random

import ir_measures
import pytest

from sourcegate.gateway.evaluation.ranking import ndcg, recall


def test_measures_are_those_of_ir_measures():
    rng, documents = random.Random(0), [f"d{number}" for number in range(25)]
    grades, ranked = {}, {}
    for question in map(str, range(300)):
        judged = rng.sample(documents, rng.choice([1, 2, 5, 20]))
        grades[question] = {document: rng.choice([-1, 0, 1, 1, 2, 4]) for document in judged}
        ranked[question] = rng.sample(documents, rng.choice([0, 1, 9, 10, 11, 20]))
    run = {question: {one: float(-rank) for rank, one in enumerate(found)} for question, found in ranked.items()}
    for theirs, ours in (ir_measures.nDCG @ 10, ndcg), (ir_measures.R @ 10, recall):
        expected = {one.query_id: one.value for one in ir_measures.iter_calc([theirs], grades, run)}
        assert {question: ours(ranked[question], grades[question]) for question in grades} == pytest.approx(expected)
