"""Any model that sentence-transformers can load, checked against it. This needs the extra `models`."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Tokenizer

from sourcegate.retrieval.encoder import Role
from sourcegate.retrieval.export import modernbert, roberta, traced
from sourcegate.retrieval.export.files import PAIRS, PROBES, truncating, write_encoder, write_reranker
from sourcegate.retrieval.export.graph import Floats, Weights
from sourcegate.retrieval.prepared import MAX_TOKENS


def export_encoder(model: str, folder: Path) -> None:
    reference = SentenceTransformer(model, device="cpu", model_kwargs={"dtype": torch.float32})
    tokenizer, limit = _truncating_tokenizer(reference)
    expected: dict[Role, Floats] = {
        "query": np.asarray(reference.encode_query(PROBES, batch_size=1, normalize_embeddings=True)),
        "document": np.asarray(reference.encode_document(PROBES, batch_size=1, normalize_embeddings=True)),
    }
    prompts: dict[Role, tuple[str, int]] = {
        "query": _prompt(reference, "query"),
        "document": _prompt(reference, "document", "passage", "corpus"),
    }

    def build() -> onnx.ModelProto:
        pools_all = not any(unpooled for _, unpooled in prompts.values())
        if pools_all and _pools_the_first_token(reference) and modernbert.fits(_config(reference)):
            return modernbert.build(_config(reference), _weights(reference), limit)
        return traced.encoder(reference)

    write_encoder(folder, model, build, tokenizer, prompts, expected)


def export_reranker(model: str, folder: Path) -> None:
    reference = CrossEncoder(model, device="cpu", model_kwargs={"dtype": torch.float32})
    _require_one_trained_score(reference)
    tokenizer, limit = _truncating_tokenizer(reference)
    expected = np.asarray(reference.predict(PAIRS, batch_size=1, activation_fn=torch.nn.Identity()))
    prompt = reference.prompts.get(reference.default_prompt_name or "") or ""
    for query, text in PAIRS:
        read = reference.preprocess([(query, text)], prompt=prompt)["input_ids"][0].tolist()
        if tokenizer.encode(prompt + query, text).ids != read:
            raise ValueError("it does not read a question and a passage as a plain pair of texts")
    if len(reference) == 1 and roberta.fits(_config(reference)):
        build = partial(roberta.build, _config(reference), _weights(reference), limit)
    else:
        build = partial(traced.reranker, reference)
    write_reranker(folder, model, build, tokenizer, prompt, expected)


def _config(reference: Any) -> dict[str, Any]:
    return dict(reference[0].config.to_dict())


def _weights(reference: Any) -> Weights:
    tensors = reference[0].auto_model.state_dict()
    return lambda name: tensors[name].numpy()


def _pools_the_first_token(reference: SentenceTransformer) -> bool:
    stages = [type(stage).__name__ for stage in reference][1:]
    return stages in (["Pooling"], ["Pooling", "Normalize"]) and reference[1].pooling_mode == "cls"


def _require_one_trained_score(reference: CrossEncoder) -> None:
    """Given an embedding model, sentence-transformers would add a head with random weights and carry on."""
    config: Any = reference[0].config
    trained = len(reference) > 1 or any(name.endswith("Classification") for name in config.architectures or ())
    if not trained or reference.num_labels != 1:
        raise ValueError("it is not a cross-encoder that gives one score to a pair")


def _truncating_tokenizer(reference: SentenceTransformer | CrossEncoder) -> tuple[Tokenizer, int]:
    """Caps the reference's length, and returns a copy of its tokenizer with that limit."""
    limit = reference.max_seq_length = min(MAX_TOKENS, reference.max_seq_length or MAX_TOKENS)
    return truncating(Tokenizer.from_str(reference.tokenizer.backend_tokenizer.to_str()), limit), limit


def _prompt(reference: SentenceTransformer, *names: str) -> tuple[str, int]:
    """The prompt that sentence-transformers would choose, and how many tokens pooling leaves out for it."""
    known = [name for name in (*names, reference.default_prompt_name) if name in reference.prompts]
    prompt = (reference.prompts[known[0]] if known else None) or ""
    if not prompt or all(getattr(stage, "include_prompt", True) for stage in reference):
        return prompt, 0
    return prompt, int(reference.preprocess([""], prompt=prompt)["prompt_length"])
