"""RoBERTa and its classifier, written out from their weights. A pair's tokens are all of one segment."""

from typing import Any

import onnx

from sourcegate.retrieval.export.graph import Weights, start


def fits(config: dict[str, Any]) -> bool:
    return (
        config["model_type"] in ("roberta", "xlm-roberta")
        and config["hidden_act"] == "gelu"
        and not config.get("is_decoder")
    )


def build(config: dict[str, Any], weights: Weights, limit: int) -> onnx.ModelProto:
    """The model in float32, for pairs of up to `limit` tokens."""
    heads, depth = config["num_attention_heads"], config["num_hidden_layers"]
    op = start("roberta", ids=[1, "tokens"], segments=[1, "tokens"])

    def norm(x: str, name: str) -> str:
        scale, bias = (weights(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return op("LayerNormalization", x, scale, bias, epsilon=config["layer_norm_eps"])

    def linear(x: str, name: str) -> str:
        return op("Add", op("MatMul", x, weights(f"{name}.weight").T), weights(f"{name}.bias"))

    def residual(x: str, y: str, name: str) -> str:
        return norm(op("Add", x, linear(y, f"{name}.dense")), name)

    words, places, segments = (
        weights(f"roberta.embeddings.{table}_embeddings.weight") for table in ("word", "position", "token_type")
    )
    places = places[config["pad_token_id"] + 1 :][:limit] + segments[0]
    x = op("Slice", places, [0], op("Shape", "ids", start=1), [0])
    x = norm(op("Add", op("Gather", words, "ids"), x), "roberta.embeddings")
    for number in range(depth):
        layer = f"roberta.encoder.layer.{number}"
        k, v = (linear(x, f"{layer}.attention.self.{part}") for part in ("key", "value"))
        if number == depth - 1:  # from here on, the classifier reads the first token only
            x = op.first_tokens(x, 1)
        q = linear(x, f"{layer}.attention.self.query")
        x = residual(x, op("Attention", q, k, v, q_num_heads=heads, kv_num_heads=heads), f"{layer}.attention.output")
        x = residual(x, op("Gelu", linear(x, f"{layer}.intermediate.dense")), f"{layer}.output")
    x = linear(op("Tanh", linear(x, "classifier.dense")), "classifier.out_proj")
    return op.finish(op("Squeeze", x, [1]), 1)
