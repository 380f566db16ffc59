"""ModernBERT with CLS pooling, written out from its weights: tracing fuses neither attention nor rotary positions."""

from typing import Any

import numpy as np
import onnx

from sourcegate.retrieval.export.graph import FUSED, Weights, start
from sourcegate.retrieval.export.quantise import HADAMARD, ROTATED, rotate_rows


def fits(config: dict[str, Any]) -> bool:
    return (
        config["model_type"] == "modernbert"
        and config["hidden_activation"] in ("silu", "gelu")
        and not (config["attention_bias"] or config["mlp_bias"] or config["norm_bias"])
        and all(rope["rope_type"] == "default" for rope in config["rope_parameters"].values())
    )


def current(config: dict[str, Any]) -> dict[str, Any]:
    """A configuration that transformers 4 saved, with the fields that transformers 5 derives from it."""
    every, depth = config["global_attn_every_n_layers"], config["num_hidden_layers"]
    return config | {
        "layer_types": ["sliding_attention" if number % every else "full_attention" for number in range(depth)],
        "rope_parameters": {
            "full_attention": {"rope_theta": config["global_rope_theta"]},
            "sliding_attention": {"rope_theta": config["local_rope_theta"]},
        },
    }


def build(config: dict[str, Any], weights: Weights, limit: int) -> onnx.ModelProto:
    """The model in float32, for texts of up to `limit` tokens."""
    heads, kinds, reach = config["num_attention_heads"], config["layer_types"], config["local_attention"] // 2
    head_size = config["hidden_size"] // heads
    op = start("modernbert", ids=[1, "tokens"], unpooled=[1])

    def norm(x: str, name: str) -> str:
        return op("LayerNormalization", x, weights(f"{name}.weight"), epsilon=config["norm_eps"])

    steps, length = np.arange(limit), op("Shape", "ids", start=1)
    window = np.where(abs(steps[:, None] - steps) <= reach, 0, -np.inf).astype(np.float32)
    near = op("Slice", window, [0, 0], op("Concat", length, length, axis=0))
    waves = {}
    for kind in sorted(set(kinds)):
        theta = float(config["rope_parameters"][kind]["rope_theta"])
        angles = np.outer(steps, theta ** -(np.arange(0, head_size, 2) / head_size))
        waves[kind] = [op.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

    def placed(x: str, kind: str) -> str:
        return op("RotaryEmbedding", x, [0], *waves[kind], num_heads=heads, domain=FUSED)  # positions count from 0

    x = norm(op("Gather", weights("embeddings.tok_embeddings.weight"), "ids"), "embeddings.norm")
    held = limit
    for number, (kind, needed) in enumerate(zip(kinds, _tokens_needed(kinds, reach, limit), strict=True)):
        layer = f"layers.{number}"
        to_q, to_k, to_v = np.split(weights(f"{layer}.attn.Wqkv.weight"), 3)
        out, marks = weights(f"{layer}.attn.Wo.weight").T, {}
        if head_size % len(HADAMARD) == 0:
            # Attention only averages each head's values, so the rotation that `quantise` wants can be in the weights.
            to_v, out, marks = rotate_rows(to_v), rotate_rows(out), {"doc_string": ROTATED}
        y = norm(x, f"{layer}.attn_norm") if number else x
        k, v = placed(op("MatMul", y, to_k.T), kind), op("MatMul", y, to_v.T)
        mask = [near] if kind == "sliding_attention" else []
        if needed < held:
            mask = [op("Slice", each, [0, 0], [needed, held]) for each in mask]
            x, y, held = op.first_tokens(x, needed), op.first_tokens(y, needed), needed
        q = placed(op("MatMul", y, to_q.T), kind)
        attended = op("Attention", q, k, v, *mask, q_num_heads=heads, kv_num_heads=heads)
        x = op("Add", x, op("MatMul", attended, out, **marks))

        y = norm(x, f"{layer}.mlp_norm")
        y, gate = (op("MatMul", y, part.T) for part in np.split(weights(f"{layer}.mlp.Wi.weight"), 2))
        y = op("QuickGelu", y, alpha=1.0, domain=FUSED) if config["hidden_activation"] == "silu" else op("Gelu", y)
        x = op("Add", x, op("MatMul", op("Mul", y, gate), weights(f"{layer}.mlp.Wo.weight").T))
    return op.finish(op("Squeeze", norm(x, "final_norm"), [1]), config["hidden_size"])


def _tokens_needed(kinds: list[str], reach: int, limit: int) -> list[int]:
    """For each layer, how many leading tokens of its output can affect the vector. The rest are never computed.

    Pooling reads the first token alone, and a sliding layer looks only `reach` tokens further than those it gives.
    """
    needed = [1]
    for kind in reversed(kinds[1:]):
        needed.append(min(limit, needed[-1] + reach) if kind == "sliding_attention" else limit)
    return needed[::-1]
