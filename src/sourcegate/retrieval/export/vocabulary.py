"""A tokenizer's files: its own, or the tables of `BytePairs` where that can stand in."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from sourcegate.retrieval.bytepairs import BytePairs

# Byte-level vocabularies write a printable Latin-1 byte as itself, and the others as the letters from U+0100 on.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(0x100 + place): byte for place, byte in enumerate(sorted(set(range(0x100)) - set(_PRINTABLE)))
}


def write_tokenizer(tokenizer: Tokenizer, folder: Path) -> dict[str, Any] | None:
    """Moves the vocabulary into tables for `BytePairs` if it can stand in, and returns its arguments."""
    spec = json.loads(tokenizer.to_str())
    model, arguments = spec["model"], None
    if _is_plain_byte_bpe(spec):
        vocabulary = model["vocab"]
        words = [
            (BytePairs.word_key(bytes(map(_BYTE_OF.__getitem__, word))), token)
            for word, token in vocabulary.items()
            if _BYTE_OF.keys() >= set(word)
        ]
        pairs = [
            (BytePairs.pair_key(vocabulary[left], vocabulary[right]), rank, vocabulary[left + right])
            for rank, (left, right) in enumerate(model["merges"])
        ]
        for name, rows in ("words.npy", words), ("pairs.npy", pairs):
            np.save(folder / name, np.ascontiguousarray(np.array(sorted(rows), np.uint64).T))
        special = {token["content"]: token["id"] for token in spec["added_tokens"]}
        spec["model"] = {"type": "WordLevel", "vocab": special | {"": BytePairs.WORD}, "unk_token": ""}
        limit, spec["truncation"] = spec["truncation"]["max_length"], None
        arguments = {
            "byte_ids": [vocabulary.get(letter) for letter in sorted(_BYTE_OF, key=_BYTE_OF.__getitem__)],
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
