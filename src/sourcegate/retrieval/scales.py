"""What a model's cosines mean: where unrelated texts lie, and the floor under which a passage is no evidence."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from sourcegate.retrieval.encoder import Encoder


class Scale(NamedTuple):
    unrelated: float
    floor: float
    """For an English question and passage of usual length that share no word."""

    def score(self, cosine: float) -> float:
        """0 for unrelated texts, and 1 for equal ones."""
        return (cosine - self.unrelated) / (1 - self.unrelated)


MEASURED = {"ibm-granite/granite-embedding-97m-multilingual-r2": Scale(0.7, 0.838)}
"""Set on public question sets; docs/performance.md gives the result."""

_ANSWERED = (
    ("How long is parental leave?", "Employees may take sixteen weeks off after the birth of a child."),
    ("What do I do if I forget my password?", "Use the reset link on the sign-in page to choose a new one."),
    ("When does the pool close?", "Swimming is possible from six in the morning until nine at night."),
    ("Why does bread rise?", "Yeast ferments the sugars in dough, and the gas is trapped by gluten."),
    ("Who approves large purchases?", "Orders above 5,000 dollars need the finance director's signature."),
    ("How far away is the Moon?", "The Moon orbits the Earth at about 384,000 kilometres."),
    ("Can tenants keep a dog?", "Pets are allowed in the flats with the landlord's written consent."),
    ("Which oil does the engine take?", "Fill the crankcase with four litres of synthetic 5W-30."),
)
_FLOOR = 0.8
"""Where the measured floor lies between the unrelated pairs above (0) and the answered ones (1), a little lowered."""


def scale_of(model: str, encoder: "Encoder") -> Scale:
    if model in MEASURED:
        return MEASURED[model]
    questions = np.array([encoder.query(question) for question, _ in _ANSWERED])
    cosines = questions @ encoder.passages_on_cpu([answer for _, answer in _ANSWERED]).T
    answered, unrelated = float(cosines.diagonal().mean()), float(cosines[~np.eye(len(cosines), dtype=bool)].mean())
    return Scale(round(unrelated, 3), round(unrelated + _FLOOR * max(answered - unrelated, 0.01), 3))
