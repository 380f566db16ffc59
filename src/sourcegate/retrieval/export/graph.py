"""Writing ONNX graphs for one text at a time.

An encoder takes `ids` (1, tokens) and `unpooled` (how many leading tokens pooling leaves out), and gives
(1, dimensions). A reranker takes `ids` and `segments` (which text of the pair each token is from), and gives one logit.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

OPSET = 23  # the first with Attention
FUSED = "com.microsoft"

Floats = NDArray[np.float32]
Weights = Callable[[str], Floats]
"""Gives a tensor by its name in the model's checkpoint."""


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

    def first_tokens(self, x: str, count: int) -> str:
        return self("Slice", x, [0], [count], [-2])

    def finish(self, output: str, width: int) -> onnx.ModelProto:
        self.graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, width]))
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(self.graph, opset_imports=opsets, ir_version=11)


def start(name: str, **shapes: list[int | str]) -> Builder:
    inputs = [helper.make_tensor_value_info(each, TensorProto.INT64, shape) for each, shape in shapes.items()]
    return Builder(helper.make_graph([], name, inputs, []), name)
