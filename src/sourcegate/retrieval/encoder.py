"""Text to unit vectors. Only `passages`, and only on a GPU, imports torch."""

import json
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from sourcegate.retrieval import gpu
from sourcegate.retrieval.bytepairs import BytePairs
from sourcegate.retrieval.prepared import Network, as_models_read, load, on_all_cores, require_models_extra, tokenizable

Role = Literal["query", "document"]


class Encoder:
    """A sentence-transformers model, by name or folder. Thread-safe; a vector depends on its own text alone."""

    def __init__(self, model: str, cache: Path, device: Literal["cpu", "cuda"] = "cpu") -> None:
        self._name, self._device = model, device
        self._model = load("encoder", model, cache, ExportedModel)
        self.dimensions = self._model.dimensions

    def query(self, text: str) -> NDArray[np.float32]:
        return self._model.embed(as_models_read(text), "query")

    def start_query(self, text: str, pool: Executor) -> Callable[[], list[float]]:
        """Returns once the model is running, with a function that waits for the vector.

        Qdrant Edge holds the GIL, so a thread that had not reached the model by then would wait out the lexical leg.
        """
        inputs, running = self._model.inputs(as_models_read(text), "query"), threading.Event()

        def run() -> list[float]:
            running.set()
            return list(self._model.vector(*inputs).tolist())

        future = pool.submit(run)
        running.wait()
        return future.result

    def passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Vectors to store. If the device is a GPU it makes them all, however few: `gpu` says why."""
        if not texts or self._device == "cpu":
            return self.passages_on_cpu(texts)
        return self._batches.embed([self._model.inputs(as_models_read(text), "document")[0] for text in texts])

    def passages_on_cpu(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """For vectors that a search needs and does not store."""
        vectors = on_all_cores(lambda text: self._model.embed(as_models_read(text), "document"), texts)
        return np.array(vectors, np.float32).reshape(len(texts), self.dimensions)

    @cached_property
    def _batches(self) -> gpu.Batches:
        require_models_extra("SOURCEGATE_DEVICE=cuda needs the extra `models`")
        ids, unpooled = self._model.inputs(gpu.PROBE, "document")
        return gpu.Batches(self._name, unpooled, (ids, self._model.embed(gpu.PROBE, "document")))


class ExportedModel:
    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / "settings.json").read_bytes())
        self.dimensions: int = settings["dimensions"]
        self._prompts = settings["prompts"]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._pairs = BytePairs(folder, **settings["byte_pairs"]) if settings["byte_pairs"] else None
        self._network = Network(folder)

    def tokens(self, text: str) -> list[int]:
        text = tokenizable(text)
        return self._pairs.encode(self._tokenizer, text) if self._pairs else self._tokenizer.encode(text).ids

    def inputs(self, text: str, role: Role) -> tuple[list[int], int]:
        """The tokens of the prompt and the text, and how many of them pooling leaves out."""
        prompt, unpooled = self._prompts[role]
        return self.tokens(prompt + text), unpooled

    def embed(self, text: str, role: Role) -> NDArray[np.float32]:
        return self.vector(*self.inputs(text, role))

    def vector(self, ids: list[int], unpooled: int) -> NDArray[np.float32]:
        vector = self._network(ids=ids, unpooled=unpooled)
        return np.asarray(vector / np.linalg.norm(vector), np.float32)
