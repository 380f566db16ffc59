"""Writes the files that `encoder` runs, and checks them against sentence-transformers.

It imports torch, so it runs in a process of its own: `python -m sourcegate.retrieval.export MODEL FOLDER`.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode

from sourcegate.retrieval import graph
from sourcegate.retrieval.encoder import MAX_TOKENS, BytePairs, ExportedModel, one_line

MIN_COSINE = 0.99

_SENTENCES = [
    "How many books may a student borrow?",
    "Refunds over $1,250.00 need the director's approval (see section 4.2), within 30 days of 2024-07-01.",
    "图书逾期未还的，每册每日缴纳滞纳金0.1元。",
    "## Setup\n\n| Key | Value |\n|---|---|\n| retries | 3 |\n\n    pip install --upgrade pip",
    "  Die Kündigungsfrist beträgt drei Monate. 休暇の申請 🙂 ",
]
PROBES = ["leave", *_SENTENCES, " ".join(_SENTENCES), " ".join(_SENTENCES * 12)]


def export(model: str, folder: Path) -> None:
    reference = SentenceTransformer(model, device="cpu", model_kwargs={"dtype": torch.float32})
    limit = reference.max_seq_length = min(MAX_TOKENS, reference.max_seq_length or MAX_TOKENS)
    expected = {
        "query": np.asarray(reference.encode_query(PROBES, batch_size=1, normalize_embeddings=True)),
        "document": np.asarray(reference.encode_document(PROBES, batch_size=1, normalize_embeddings=True)),
    }
    prompts = {"query": _prompt(reference, "query"), "document": _prompt(reference, "document", "passage", "corpus")}
    tokenizer = Tokenizer.from_str(reference.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(limit)
    settings = {
        "model": model,
        "dimensions": expected["query"].shape[1],
        "prompts": prompts,
        "byte_pairs": _write_tokenizer(tokenizer, limit, folder),
    }
    (folder / "settings.json").write_text(json.dumps(settings))

    for int8 in (True, False):  # a model that quantises badly is still worth running in float32
        network = graph.build(reference, limit, pools_all=not any(unpooled for _, unpooled in prompts.values()))
        if int8:
            graph.quantise(network)
        # Weights in a file of their own are memory-mapped, so only the rows of the tokens met are ever read.
        (folder / "weights.bin").unlink(missing_ok=True)
        onnx.save(network, folder / "model.onnx", save_as_external_data=True, location="weights.bin")
        del network
        shutil.copymode(folder / "model.onnx", folder / "weights.bin")  # onnx makes it owner-only
        cosine = _worst_cosine(ExportedModel(folder), tokenizer, expected)
        if cosine >= MIN_COSINE:
            return
    raise ValueError(f"its ONNX export disagrees with sentence-transformers (cosine {cosine:.3f})")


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
        export(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:  # the parent shows the last line of stderr as the cause
        sys.exit("\n" + one_line(error))
