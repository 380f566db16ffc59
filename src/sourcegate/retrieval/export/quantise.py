"""A float32 graph to an int8 one."""

from functools import cache, reduce

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from sourcegate.retrieval.export.graph import FUSED, Builder, Floats

# Without VNNI, x86 sums pairs of 8-bit products in 16 bits, which saturates unless the weights keep to 7.
WEIGHT_LIMIT = 63

# An orthogonal, symmetric 32 by 32 matrix that spreads one large value evenly over its block.
HADAMARD = (reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 5) / np.sqrt(32)).astype(np.float32)

ROTATED = "rotated"
"""As a product's `doc_string`, says that its input and its weights have been rotated already."""


def rotate_rows(weights: Floats) -> Floats:
    return np.asarray(HADAMARD @ weights.reshape(-1, len(HADAMARD), weights.shape[1])).reshape(weights.shape)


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

    def product(x: str, weights: Floats, rotated: bool) -> str:
        rows, columns = weights.shape
        if not rotated and rows % len(HADAMARD) == 0:
            x, weights = rotate(x), rotate_rows(weights)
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
            product(node.input[0], numpy_helper.to_array(matrices[node.input[1]]), node.doc_string == ROTATED)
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
