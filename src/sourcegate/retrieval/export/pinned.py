"""The default models, from their weights alone.

Each is read at a fixed revision, so what sentence-transformers makes of the probes is known, and is stored beside this
file. `python -m tests.retrieval.probes` writes it again, for another revision or other probes.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 - gives NumPy the bfloat16 that safetensors asks it for
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from tokenizers import Tokenizer

from sourcegate.retrieval.export import modernbert, roberta
from sourcegate.retrieval.export.files import truncating, write_encoder, write_reranker
from sourcegate.retrieval.export.graph import Floats, Weights
from sourcegate.retrieval.prepared import MAX_TOKENS, PINNED, Kind

VECTORS, LOGITS = (Path(__file__).with_name(name) for name in ("probe_vectors.npy", "probe_logits.npy"))


def export_encoder(model: str, folder: Path) -> None:
    config, weights, tokenizer = _download("encoder", model)
    build, vectors = partial(modernbert.build, modernbert.current(config), weights, MAX_TOKENS), np.load(VECTORS)
    no_prompt = ("", 0)
    write_encoder(
        folder,
        model,
        build,
        tokenizer,
        prompts={"query": no_prompt, "document": no_prompt},
        expected={"query": vectors, "document": vectors},
    )


def export_reranker(model: str, folder: Path) -> None:
    config, weights, tokenizer = _download("reranker", model)
    write_reranker(folder, model, partial(roberta.build, config, weights, MAX_TOKENS), tokenizer, "", np.load(LOGITS))


def _download(kind: Kind, model: str) -> tuple[dict[str, Any], Weights, Tokenizer]:
    """Files that the hub's cache holds already are read without the network."""
    path_of: Callable[[str], str] = partial(hf_hub_download, model, revision=PINNED[kind, model])
    config, checkpoint = json.loads(Path(path_of("config.json")).read_bytes()), path_of("model.safetensors")

    def weights(name: str) -> Floats:
        with safe_open(checkpoint, "numpy") as tensors:
            return np.asarray(tensors.get_tensor(name), np.float32)

    return config, weights, truncating(Tokenizer.from_file(path_of("tokenizer.json")), MAX_TOKENS)
