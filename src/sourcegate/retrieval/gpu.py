"""Passages on a CUDA GPU, with the promise that the CPU keeps: a vector depends on its own text alone.

A GPU's vectors differ slightly from the CPU's. So the `device` setting alone decides which is used: never the size of a
job, and never a failure halfway, or else hidden text that came in the same job would move a visible score.
"""

import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sourcegate.api.errors import Unavailable
from sourcegate.retrieval.prepared import PINNED, one_line

DEVICE = "cuda"
ROWS = 32
WIDTH_STEP = 64
MIN_COSINE = 0.98  # to the CPU's vector, which is itself only held to 0.99 of the reference
PROBE = "Refunds over $1,250.00 need the director's approval. 图书逾期未还的，每册每日缴纳滞纳金0.1元。"


class Batches:
    """Runs sentence-transformers on batches whose shape a text's own length decides, because shapes choose kernels.

    It takes tokens, and loads the model at first use. `probe` is some tokens, and the CPU's vector for them.
    """

    def __init__(self, model: str, unpooled: int, probe: tuple[list[int], NDArray[np.float32]]) -> None:
        self._name, self._unpooled = model, unpooled
        self._probe, self._expected = probe
        self._model: Any = None
        self._capacities: dict[int, int] = {}
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[list[int]]) -> NDArray[np.float32]:
        try:
            with self._lock:
                return self._embed(texts)
        except Exception as error:  # torch, CUDA and the hub share no narrower class
            raise Unavailable(
                f"model {self._name}: it failed on the GPU ({one_line(error)}). "
                "Try again, or set SOURCEGATE_DEVICE=cpu."
            ) from error

    def _embed(self, texts: Sequence[list[int]]) -> NDArray[np.float32]:
        if self._model is None:
            self._model = self._load()
        by_width = defaultdict(list)
        for at, ids in enumerate(texts):
            by_width[self._width(self._model, ids)].append(at)
        vectors = np.empty((len(texts), len(self._expected)), np.float32)
        for width, places in by_width.items():
            capacity = self._capacity(width)
            for start in range(0, len(places), capacity):
                batch = places[start : start + capacity]
                vectors[batch] = self._run(self._model, [texts[at] for at in batch], width)
        return vectors

    def _load(self) -> Any:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        import torch
        from sentence_transformers import SentenceTransformer

        revision = PINNED.get(("encoder", self._name))
        options: dict[str, Any] = {"device": DEVICE, "revision": revision, "model_kwargs": {"dtype": torch.float32}}
        try:  # the export has usually downloaded it, but of the default model only the files that it reads
            model = SentenceTransformer(self._name, local_files_only=not revision, **options)
        except OSError:
            model = SentenceTransformer(self._name, **options)
        [vector] = self._run(model.eval(), [self._probe], self._width(model, self._probe))
        if not (cosine := vector @ self._expected) >= MIN_COSINE:
            raise ValueError(f"its vectors disagree with the CPU's: cosine {cosine:.3f}")
        return model

    @staticmethod
    def _width(model: Any, ids: list[int]) -> int:
        padded = len(ids) + -len(ids) % WIDTH_STEP
        return min(padded, max(len(ids), model.max_seq_length or padded))

    def _capacity(self, width: int) -> int:
        """How many texts share a batch: one only, if the kernels for this shape sum each row in a different order."""
        if width not in self._capacities:
            vectors = self._run(self._model, [(self._probe * width)[:width]] * (ROWS - 1), width)
            self._capacities[width] = len(vectors) if (vectors == vectors[0]).all() else 1
        return self._capacities[width]

    def _run(self, model: Any, texts: Sequence[list[int]], width: int) -> NDArray[np.float32]:
        import torch

        # The last row is always padding: given a batch with none, transformers drops the mask and changes kernels.
        ids = np.full((ROWS, width), model.tokenizer.pad_token_id or 0, np.int64)
        lengths = np.ones((ROWS, 1), np.int64)
        for row, tokens in enumerate(texts):
            ids[row, : len(tokens)], lengths[row] = tokens, len(tokens)
        arrays = {"input_ids": ids, "attention_mask": (np.arange(width) < lengths).astype(np.int64)}
        features: dict[str, Any] = {name: torch.from_numpy(array).to(DEVICE) for name, array in arrays.items()}
        if self._unpooled:
            features["prompt_length"] = self._unpooled
        with torch.inference_mode():
            vectors = torch.nn.functional.normalize(model(features)["sentence_embedding"])
        return vectors[: len(texts)].cpu().numpy()
