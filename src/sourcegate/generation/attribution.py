"""Which passage a model's sentence was made from, going by its words."""

from collections.abc import Sequence

from sourcegate.retrieval.terms import Keywords

CITED, UNCITED = 0.3, 0.6
"""The share of a sentence's words that a passage must hold: if the model cited it, and if it cited none."""
FEWEST_WORDS = 2


def holder(words: Keywords, folded_texts: Sequence[str]) -> tuple[int, float]:
    """The first of the texts that holds the most of them, and that share."""
    shares = [words.coverage(text, is_folded=True) * (len(words.words) >= FEWEST_WORDS) for text in folded_texts]
    return shares.index(max(shares)), max(shares)
