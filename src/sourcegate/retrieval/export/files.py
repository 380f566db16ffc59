"""Writes a model's folder, and accepts it only if it answers the probes as sentence-transformers does."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from tokenizers import Tokenizer

from sourcegate.retrieval.encoder import ExportedModel, Role
from sourcegate.retrieval.export.graph import Floats
from sourcegate.retrieval.export.quantise import quantise
from sourcegate.retrieval.export.vocabulary import write_tokenizer
from sourcegate.retrieval.reranker import ExportedReranker

MIN_COSINE = 0.99
MAX_LOGIT_ERROR = 0.3  # on average, where logits run from about -10 to 10

_SENTENCES = [
    "How many books may a student borrow?",
    "Refunds over $1,250.00 need the director's approval (see section 4.2), within 30 days of 2024-07-01.",
    "图书逾期未还的，每册每日缴纳滞纳金0.1元。",
    "## Setup\n\n| Key | Value |\n|---|---|\n| retries | 3 |\n\n    pip install --upgrade pip",
    "  Die Kündigungsfrist beträgt drei Monate. 休暇の申請 🙂 ",
]
PROBES = ["leave", *_SENTENCES, " ".join(_SENTENCES), " ".join(_SENTENCES * 12)]
PAIRS = [(query, text) for query in _SENTENCES[:3] for text in PROBES[:-1]] + [(PROBES[1], PROBES[-1])]


def write_encoder(
    folder: Path,
    model: str,
    build: Callable[[], onnx.ModelProto],
    tokenizer: Tokenizer,
    prompts: dict[Role, tuple[str, int]],
    expected: dict[Role, Floats],
) -> None:
    """A prompt comes with how many tokens pooling leaves out for it. `expected` has a unit vector for each probe."""
    settings = {
        "model": model,
        "dimensions": expected["query"].shape[1],
        "prompts": prompts,
        "byte_pairs": write_tokenizer(tokenizer, folder),
    }
    (folder / "settings.json").write_text(json.dumps(settings))

    def disagreement() -> str | None:
        cosine = _worst_cosine(ExportedModel(folder), tokenizer, expected)
        return None if cosine >= MIN_COSINE else f"cosine {cosine:.3f}"

    _write_network(build, disagreement, folder)


def write_reranker(
    folder: Path, model: str, build: Callable[[], onnx.ModelProto], tokenizer: Tokenizer, prompt: str, expected: Floats
) -> None:
    """`expected` has a logit for each pair."""
    (folder / "settings.json").write_text(json.dumps({"model": model, "prompt": prompt}))
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)

    def disagreement() -> str | None:
        exported = ExportedReranker(folder)
        error = np.abs([exported.logit(*pair) for pair in PAIRS] - expected).mean()
        return None if error <= MAX_LOGIT_ERROR else f"logits differ by {error:.2f}"

    _write_network(build, disagreement, folder)


def truncating(tokenizer: Tokenizer, limit: int) -> Tokenizer:
    tokenizer.no_padding()
    tokenizer.enable_truncation(limit)
    return tokenizer


def _write_network(build: Callable[[], onnx.ModelProto], disagreement: Callable[[], str | None], folder: Path) -> None:
    for int8 in (True, False):  # a model that quantises badly is still worth running in float32
        network = build()
        if int8:
            quantise(network)
        # Weights in a file of their own are memory-mapped, so only the rows of the tokens met are ever read.
        (folder / "weights.bin").unlink(missing_ok=True)
        onnx.save(network, folder / "model.onnx", save_as_external_data=True, location="weights.bin")
        del network
        shutil.copymode(folder / "model.onnx", folder / "weights.bin")  # onnx makes it owner-only
        if not (found := disagreement()):
            return
    raise ValueError(f"its ONNX export disagrees with sentence-transformers ({found})")


def _worst_cosine(exported: ExportedModel, tokenizer: Tokenizer, expected: dict[Role, Floats]) -> float:
    if any(exported.tokens(text) != tokenizer.encode(text).ids for text in PROBES):
        raise ValueError("its exported tokenizer disagrees with sentence-transformers")
    cosines = [
        exported.embed(text, role) @ vector
        for role, vectors in expected.items()
        for text, vector in zip(PROBES, vectors, strict=True)
    ]
    return float(np.min(cosines))
