"""One question's ranking against its grades, as trec_eval scores it. A grade of 1 or more is relevant."""

import math
from collections.abc import Iterable, Mapping, Sequence

DEPTH = 10


def ndcg(ranked: Sequence[str], grades: Mapping[str, int]) -> float:
    ideal = _gain(sorted(grades.values(), reverse=True)[:DEPTH])
    return _gain(grades.get(document, 0) for document in ranked[:DEPTH]) / ideal if ideal else 0.0


def recall(ranked: Sequence[str], grades: Mapping[str, int]) -> float:
    relevant = {document for document, grade in grades.items() if grade > 0}
    return len(relevant.intersection(ranked[:DEPTH])) / len(relevant) if relevant else 0.0


def _gain(grades: Iterable[int]) -> float:
    return sum(max(grade, 0) / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))
