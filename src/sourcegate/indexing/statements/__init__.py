"""What a chunk states, and where two chunks disagree, with no language model."""

from sourcegate.indexing.statements.compare import Disagreement
from sourcegate.indexing.statements.pairing import disagreements
from sourcegate.indexing.statements.quantity import Quantity, quantities
from sourcegate.indexing.statements.stored import Side, analyse

__all__ = ["Disagreement", "Quantity", "Side", "analyse", "disagreements", "quantities"]
