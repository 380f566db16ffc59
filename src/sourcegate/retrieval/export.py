"""Writes the files that `encoder` and `reranker` run, and checks them against sentence-transformers.

It imports torch, so it runs in a process of its own: `python -m sourcegate.retrieval.export KIND MODEL FOLDER`.
"""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Tokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode

from sourcegate.retrieval import graph
from sourcegate.retrieval.bytepairs import BytePairs
from sourcegate.retrieval.encoder import ExportedModel
from sourcegate.retrieval.prepared import MAX_TOKENS, one_line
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


def export(model: str, folder: Path) -> None:
    reference = SentenceTransformer(model, device="cpu", model_kwargs={"dtype": torch.float32})
    tokenizer, limit = _truncating_tokenizer(reference)
    expected = {
        "query": np.asarray(reference.encode_query(PROBES, batch_size=1, normalize_embeddings=True)),
        "document": np.asarray(reference.encode_document(PROBES, batch_size=1, normalize_embeddings=True)),
    }
    prompts = {"query": _prompt(reference, "query"), "document": _prompt(reference, "document", "passage", "corpus")}
    settings = {
        "model": model,
        "dimensions": expected["query"].shape[1],
        "prompts": prompts,
        "byte_pairs": _write_tokenizer(tokenizer, limit, folder),
    }
    (folder / "settings.json").write_text(json.dumps(settings))

    def disagreement() -> str | None:
        cosine = _worst_cosine(ExportedModel(folder), tokenizer, expected)
        return None if cosine >= MIN_COSINE else f"cosine {cosine:.3f}"

    pools_all = not any(unpooled for _, unpooled in prompts.values())
    _write_network(lambda: graph.build(reference, limit, pools_all), disagreement, folder)


def export_reranker(model: str, folder: Path) -> None:
    reference = CrossEncoder(model, device="cpu", model_kwargs={"dtype": torch.float32})
    _require_one_trained_score(reference)
    tokenizer, limit = _truncating_tokenizer(reference)
    expected = np.asarray(reference.predict(PAIRS, batch_size=1, activation_fn=torch.nn.Identity()))
    prompt = reference.prompts.get(reference.default_prompt_name or "") or ""
    (folder / "settings.json").write_text(json.dumps({"model": model, "prompt": prompt}))
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)

    def disagreement() -> str | None:
        exported = ExportedReranker(folder)
        for pair in PAIRS:
            if exported.tokens(*pair).ids != reference.preprocess([pair], prompt=prompt)["input_ids"][0].tolist():
                raise ValueError("it does not read a question and a passage as a plain pair of texts")
        error = np.abs([exported.logit(*pair) for pair in PAIRS] - expected).mean()
        return None if error <= MAX_LOGIT_ERROR else f"logits differ by {error:.2f}"

    _write_network(lambda: graph.build_reranker(reference, limit), disagreement, folder)


def _require_one_trained_score(reference: CrossEncoder) -> None:
    """Given an embedding model, sentence-transformers would add a head with random weights and carry on."""
    config: Any = reference[0].config
    trained = len(reference) > 1 or any(name.endswith("Classification") for name in config.architectures or ())
    if not trained or reference.num_labels != 1:
        raise ValueError("it is not a cross-encoder that gives one score to a pair")


def _truncating_tokenizer(reference: SentenceTransformer | CrossEncoder) -> tuple[Tokenizer, int]:
    """Caps the reference's length, and returns a copy of its tokenizer with that limit."""
    limit = reference.max_seq_length = min(MAX_TOKENS, reference.max_seq_length or MAX_TOKENS)
    tokenizer = Tokenizer.from_str(reference.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(limit)
    return tokenizer, limit


def _write_network(build: Callable[[], onnx.ModelProto], disagreement: Callable[[], str | None], folder: Path) -> None:
    for int8 in (True, False):  # a model that quantises badly is still worth running in float32
        network = build()
        if int8:
            graph.quantise(network)
        # Weights in a file of their own are memory-mapped, so only the rows of the tokens met are ever read.
        (folder / "weights.bin").unlink(missing_ok=True)
        onnx.save(network, folder / "model.onnx", save_as_external_data=True, location="weights.bin")
        del network
        shutil.copymode(folder / "model.onnx", folder / "weights.bin")  # onnx makes it owner-only
        if not (found := disagreement()):
            return
    raise ValueError(f"its ONNX export disagrees with sentence-transformers ({found})")


def _worst_cosine(exported: ExportedModel, tokenizer: Tokenizer, expected: dict[Any, Any]) -> float:
    if any(exported.tokens(text) != tokenizer.encode(text).ids for text in PROBES):
        raise ValueError("its exported tokenizer disagrees with sentence-transformers")
    cosines = [
        exported.embed(text, role) @ vector
        for role, vectors in expected.items()
        for text, vector in zip(PROBES, vectors, strict=True)
    ]
    return float(np.min(cosines))


def _prompt(reference: SentenceTransformer, *names: str) -> tuple[str, int]:
    """The prompt that sentence-transformers would choose, and how many tokens pooling leaves out for it."""
    known = [name for name in (*names, reference.default_prompt_name) if name in reference.prompts]
    prompt = (reference.prompts[known[0]] if known else None) or ""
    if not prompt or all(getattr(stage, "include_prompt", True) for stage in reference):
        return prompt, 0
    return prompt, int(reference.preprocess([""], prompt=prompt)["prompt_length"])


def _write_tokenizer(tokenizer: Tokenizer, limit: int, folder: Path) -> dict[str, Any] | None:
    """Moves the vocabulary into tables for `BytePairs` if it can stand in, and returns its arguments."""
    spec = json.loads(tokenizer.to_str())
    model, arguments = spec["model"], None
    if _is_plain_byte_bpe(spec):
        byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}  # type: ignore[no-untyped-call]
        vocabulary = model["vocab"]
        words = [
            (BytePairs.word_key(bytes(map(byte_of.__getitem__, word))), token)
            for word, token in vocabulary.items()
            if byte_of.keys() >= set(word)
        ]
        pairs = [
            (BytePairs.pair_key(vocabulary[left], vocabulary[right]), rank, vocabulary[left + right])
            for rank, (left, right) in enumerate(model["merges"])
        ]
        for name, rows in ("words.npy", words), ("pairs.npy", pairs):
            np.save(folder / name, np.ascontiguousarray(np.array(sorted(rows), np.uint64).T))
        special = {token["content"]: token["id"] for token in spec["added_tokens"]}
        spec["model"] = {"type": "WordLevel", "vocab": special | {"": BytePairs.WORD}, "unk_token": ""}
        spec["truncation"] = None
        arguments = {
            "byte_ids": [vocabulary.get(letter) for letter in sorted(byte_of, key=byte_of.__getitem__)],
            "limit": limit,
            "closing": tokenizer.encode("a").special_tokens_mask[::-1].index(0),
        }
    (folder / "tokenizer.json").write_text(json.dumps(spec))
    return arguments


def _is_plain_byte_bpe(spec: dict[str, Any]) -> bool:
    """Whether each word is exactly a slice of the text, looked up whole and otherwise merged from its bytes."""
    model, splitter = spec["model"], spec["pre_tokenizer"] or {}
    *splits, last = splitter.get("pretokenizers") or [splitter]
    extras = ("dropout", "unk_token", "byte_fallback", "continuing_subword_prefix", "end_of_word_suffix")
    return bool(
        model.get("ignore_merges")
        and not any(model[option] for option in extras)
        and spec["normalizer"] is None
        and all(split["type"] == "Split" for split in splits)
        and last.get("type") == "ByteLevel"
        and not last["add_prefix_space"]
        and (spec["post_processor"] or {}).get("type") == "TemplateProcessing"
    )


if __name__ == "__main__":
    try:
        {"encoder": export, "reranker": export_reranker}[sys.argv[1]](sys.argv[2], Path(sys.argv[3]))
    except Exception as error:  # the parent shows the last line of stderr as the cause
        sys.exit("\n" + one_line(error))
