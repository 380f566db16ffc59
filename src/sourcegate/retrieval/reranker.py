"""A second opinion on the best candidates, from a cross-encoder that reads the question and a passage together."""

import json
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tokenizers import Encoding, Tokenizer

from sourcegate.retrieval.prepared import Network, as_models_read, load, on_all_cores, tokenizable

MAX_QUERY_CHARACTERS = 2048  # the tokenizer pairs every piece cut from the query with every piece cut from the text

WEIGHT = 0.4
TEMPERATURE = 4.0
"""Logits run from about -10 to 10, and a plain sigmoid would flatten the differences among good passages."""


class Reranker:
    """A sentence-transformers CrossEncoder, by name or folder. Thread-safe; no score depends on another candidate."""

    def __init__(self, model: str, cache: Path) -> None:
        self._model = load("reranker", model, cache, ExportedReranker)

    def rescore(self, query: str, texts: Sequence[str], scores: Sequence[float]) -> list[float]:
        """Blends the first stage's scores, from 0 to 1, with the model's, which alone would rank worse."""
        distinct = list(dict.fromkeys(texts))
        read = on_all_cores(partial(self._model.logit, as_models_read(query)), list(map(as_models_read, distinct)))
        logits = dict(zip(distinct, read, strict=True))
        return [blend(score, logits[text]) for score, text in zip(scores, texts, strict=True)]


def blend(score: float, logit: float) -> float:
    sigmoid = (1 + math.tanh(logit / TEMPERATURE / 2)) / 2  # this form can't overflow
    return min(1.0, max(0.0, (1 - WEIGHT) * score + WEIGHT * sigmoid))


class ExportedReranker:
    def __init__(self, folder: Path) -> None:
        self._prompt: str = json.loads((folder / "settings.json").read_bytes())["prompt"]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._network = Network(folder)

    def tokens(self, query: str, text: str) -> Encoding:
        return self._tokenizer.encode(tokenizable(self._prompt + query[:MAX_QUERY_CHARACTERS]), tokenizable(text))

    def logit(self, query: str, text: str) -> float:
        pair = self.tokens(query, text)
        return float(self._network(ids=pair.ids, segments=pair.type_ids).item())
