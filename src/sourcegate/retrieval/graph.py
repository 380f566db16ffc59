"""ONNX graphs for one text at a time: how to get one from a model, and how to quantise it.

An encoder takes `ids` (1, tokens) and `unpooled` (how many leading tokens pooling leaves out), and gives
(1, dimensions). A reranker takes `ids` and `segments` (which text of the pair each token is from), and gives one logit.
"""

from functools import cache, reduce
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper
from sentence_transformers import CrossEncoder, SentenceTransformer

OPSET = 23  # the first with Attention
FUSED = "com.microsoft"

# Without VNNI, x86 sums pairs of 8-bit products in 16 bits, which saturates unless the weights keep to 7.
WEIGHT_LIMIT = 63

# An orthogonal, symmetric 32 by 32 matrix that spreads one large value evenly over its block.
HADAMARD = (reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 5) / np.sqrt(32)).astype(np.float32)


class Builder:
    """`op("Add", x, y)` appends a node and returns its output's name. Any input but a name becomes a constant."""

    def __init__(self, graph: onnx.GraphProto, prefix: str) -> None:
        self.graph, self.prefix = graph, prefix

    def __call__(self, kind: str, *inputs: ArrayLike, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"{self.prefix}.{kind}.{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, value: ArrayLike) -> str:
        name = f"{self.prefix}.constant.{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def first_token(self, x: str) -> str:
        return self("Slice", x, [0], [1], [-2])

    def finish(self, output: str, width: int) -> onnx.ModelProto:
        self.graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, width]))
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(self.graph, opset_imports=opsets, ir_version=11)


def _start(name: str, **shapes: list[int | str]) -> Builder:
    inputs = [helper.make_tensor_value_info(each, TensorProto.INT64, shape) for each, shape in shapes.items()]
    return Builder(helper.make_graph([], name, inputs, []), name)


def _weight(module: Any) -> Any:
    return module.weight.detach().numpy()


def build(reference: SentenceTransformer, limit: int, pools_all: bool) -> onnx.ModelProto:
    """The model in float32, for texts of up to `limit` tokens."""
    if pools_all and _is_plain_modernbert(reference):
        return _modernbert(reference[0].auto_model, limit)
    example = (torch.ones((1, 8), dtype=torch.int64), torch.tensor([1]))
    return _trace(_OneText(reference), example, ({1: torch.export.Dim.DYNAMIC}, None))


def build_reranker(reference: CrossEncoder, limit: int) -> onnx.ModelProto:
    """The model in float32, for pairs of up to `limit` tokens."""
    if _is_plain_roberta(reference):
        return _roberta(reference[0].auto_model, limit)
    example = (torch.full((1, 8), 2), torch.zeros((1, 8), dtype=torch.int64))
    return _trace(_OnePair(reference), example, ({1: torch.export.Dim.DYNAMIC},) * 2)


def _trace(module: torch.nn.Module, example: tuple[torch.Tensor, ...], shapes: tuple[Any, ...]) -> onnx.ModelProto:
    program = torch.onnx.export(module.eval(), example, dynamic_shapes=shapes, dynamo=True)
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    return model


class _OneText(torch.nn.Module):
    def __init__(self, reference: SentenceTransformer) -> None:
        super().__init__()
        self.stages = torch.nn.ModuleList(reference)

    def forward(self, ids: torch.Tensor, unpooled: torch.Tensor) -> Any:
        transformer, *rest = self.stages
        features = transformer({"input_ids": ids, "attention_mask": torch.ones_like(ids)})
        features["attention_mask"] = (torch.arange(ids.shape[1]) >= unpooled).long()[None]
        for stage in rest:
            features = stage(features)
        return features["sentence_embedding"]


class _OnePair(torch.nn.Module):
    def __init__(self, reference: CrossEncoder) -> None:
        super().__init__()
        self.stages = torch.nn.ModuleList(reference)
        self.segmented = "token_type_ids" in reference.preprocess([("a", "b")])

    def forward(self, ids: torch.Tensor, segments: torch.Tensor) -> Any:
        features = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        if self.segmented:
            features["token_type_ids"] = segments
        for stage in self.stages:
            features = stage(features)
        return features["scores"]


def _is_plain_modernbert(reference: SentenceTransformer) -> bool:
    if [type(stage).__name__ for stage in reference][1:] not in (["Pooling"], ["Pooling", "Normalize"]):
        return False
    config: Any = reference[0].config
    return bool(
        config.model_type == "modernbert"
        and reference[1].pooling_mode == "cls"
        and config.hidden_activation in ("silu", "gelu")
        and not (config.attention_bias or config.mlp_bias or config.norm_bias)
        and all(rope["rope_type"] == "default" for rope in config.rope_parameters.values())
    )


def _modernbert(model: Any, limit: int) -> onnx.ModelProto:
    """ModernBERT with CLS pooling, written out: tracing is slow, and fuses neither attention nor rotary positions."""
    config, heads = model.config, model.config.num_attention_heads
    op = _start("modernbert", ids=[1, "tokens"], unpooled=[1])

    def norm(x: str, module: Any) -> str:
        return op("LayerNormalization", x, _weight(module), epsilon=config.norm_eps)

    def project(x: str, module: Any, parts: int) -> list[str]:
        return [op("MatMul", x, part.T) for part in np.split(_weight(module), parts)]

    steps, length = np.arange(limit), op("Shape", "ids", start=1)
    positions = op("Slice", steps[None], [0], length, [1])
    window = np.where(abs(steps[:, None] - steps) <= config.sliding_window, 0, -np.inf).astype(np.float32)
    near = op("Slice", window, [0, 0], op("Concat", length, length, axis=0))
    rotary = {}
    for kind in sorted(set(config.layer_types)):
        angles = np.outer(steps, getattr(model.rotary_emb, f"{kind}_inv_freq").numpy())
        rotary[kind] = [op.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

    x = norm(op("Gather", _weight(model.embeddings.tok_embeddings), "ids"), model.embeddings.norm)
    for layer, kind in zip(model.layers, config.layer_types, strict=True):
        q, k, v = project(x if layer is model.layers[0] else norm(x, layer.attn_norm), layer.attn.Wqkv, 3)
        q, k = (op("RotaryEmbedding", y, positions, *rotary[kind], num_heads=heads, domain=FUSED) for y in (q, k))
        if layer is model.layers[-1]:  # from here on, pooling reads the first token only
            x, q, near = map(op.first_token, (x, q, near))
        mask = [near] if kind == "sliding_attention" else []
        attended = op("Attention", q, k, v, *mask, q_num_heads=heads, kv_num_heads=heads)
        x = op("Add", x, *project(attended, layer.attn.Wo, 1))
        y, gate = project(norm(x, layer.mlp_norm), layer.mlp.Wi, 2)
        y = op("QuickGelu", y, alpha=1.0, domain=FUSED) if config.hidden_activation == "silu" else op("Gelu", y)
        x = op("Add", x, *project(op("Mul", y, gate), layer.mlp.Wo, 1))
    return op.finish(op("Squeeze", norm(x, model.final_norm), [1]), config.hidden_size)


def _is_plain_roberta(reference: CrossEncoder) -> bool:
    config: Any = reference[0].config
    return bool(
        len(reference) == 1
        and config.model_type in ("roberta", "xlm-roberta")
        and config.hidden_act == "gelu"
        and not config.is_decoder
    )


def _roberta(model: Any, limit: int) -> onnx.ModelProto:
    """RoBERTa and its classifier, written out for the same reasons. Its tokens are all of one segment."""
    config, heads, tables = model.config, model.config.num_attention_heads, model.roberta.embeddings
    op = _start("roberta", ids=[1, "tokens"], segments=[1, "tokens"])

    def norm(x: str, module: Any) -> str:
        bias = module.bias.detach().numpy()
        return op("LayerNormalization", x, _weight(module), bias, epsilon=config.layer_norm_eps)

    def linear(x: str, module: Any) -> str:
        return op("Add", op("MatMul", x, _weight(module).T), module.bias.detach().numpy())

    def residual(x: str, y: str, module: Any) -> str:
        return norm(op("Add", x, linear(y, module.dense)), module.LayerNorm)

    places = _weight(tables.position_embeddings)[config.pad_token_id + 1 :][:limit]
    x = op("Slice", places + _weight(tables.token_type_embeddings)[0], [0], op("Shape", "ids", start=1), [0])
    x = norm(op("Add", op("Gather", _weight(tables.word_embeddings), "ids"), x), tables.LayerNorm)
    layers = model.roberta.encoder.layer
    for layer in layers:
        attention = layer.attention.self
        k, v = linear(x, attention.key), linear(x, attention.value)
        if layer is layers[-1]:  # from here on, the classifier reads the first token only
            x = op.first_token(x)
        attended = op("Attention", linear(x, attention.query), k, v, q_num_heads=heads, kv_num_heads=heads)
        x = residual(x, attended, layer.attention.output)
        x = residual(x, op("Gelu", linear(x, layer.intermediate.dense)), layer.output)
    x = linear(op("Tanh", linear(x, model.classifier.dense)), model.classifier.out_proj)
    return op.finish(op("Squeeze", x, [1]), 1)


def quantise(model: onnx.ModelProto) -> None:
    """Turns products with weights into int8, and look-up tables into float16, in place. It needs no calibration.

    ONNX Runtime gives all of an input one 8-bit range, which a few huge values would use up. So inputs and weights are
    rotated alike, which evens out the channels, and tokens are brought to one scale where they differ most.
    """
    graph = model.graph
    matrices = {t.name: t for t in graph.initializer if t.data_type == TensorProto.FLOAT and len(t.dims) == 2}
    nodes, op = list(graph.node), Builder(graph, "int8")
    del graph.node[:]

    @cache
    def rotate(x: str) -> str:
        return op("Reshape", op("MatMul", op("Reshape", x, [-1, len(HADAMARD)]), HADAMARD), op("Shape", x))

    def product(x: str, weights: NDArray[np.float32]) -> str:
        rows, columns = weights.shape
        if rows % len(HADAMARD) == 0:
            x, weights = rotate(x), (HADAMARD @ weights.reshape(-1, len(HADAMARD), columns)).reshape(rows, columns)
        scale = np.maximum(abs(weights).max(axis=0) / WEIGHT_LIMIT, np.float32(1e-12))
        quantised = np.rint(weights / scale).astype(np.int8)
        if rows <= columns:
            return op("DynamicQuantizeMatMul", x, quantised, scale, domain=FUSED)
        # An MLP's down-projection: no normalisation precedes it, and a few tokens dwarf the rest.
        size = op("Max", op("ReduceMax", x, [-1]), op("Neg", op("ReduceMin", x, [-1])), np.float32(1e-12))
        x = op("Mul", x, op("Reciprocal", size))
        return op("Mul", op("DynamicQuantizeMatMul", x, quantised, scale, domain=FUSED), size)

    for node in nodes:
        if node.op_type == "MatMul" and node.input[1] in matrices:
            product(node.input[0], numpy_helper.to_array(matrices[node.input[1]]))
        elif node.op_type == "Gather" and node.input[0] in matrices:
            table = numpy_helper.to_array(matrices[node.input[0]]).astype(np.float16)
            attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            op("Cast", op("Gather", table, node.input[1], **attributes), to=TensorProto.FLOAT)
        else:
            graph.node.append(node)
        graph.node[-1].output[0] = node.output[0]

    used = {name for node in graph.node for name in node.input}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name in matrices and graph.initializer[index].name not in used:
            del graph.initializer[index]
    if all(opset.domain != FUSED for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid(FUSED, 1))
