"""An ONNX graph with int8 weights, and activations that are rounded to 8 bits token by token.

onnxruntime's own dynamic quantisation has one scale for a whole batch, which makes an item's answer depend on the
other items. Here each token has its own.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

_SMALLEST_TO_QUANTISE = 2**14  # weights in a matrix
_LEVELS = 127
_WEIGHT_LEVELS = 63  # AVX2 adds pairs of products in 16 bits, which larger weights could overflow
_ZERO = 128


def with_int8_weights(model: Any) -> Any:
    """Changes the model in place."""
    graph = model.graph
    weights = {
        each.name: numpy_helper.to_array(each)
        for each in graph.initializer
        if each.data_type == TensorProto.FLOAT and len(each.dims) == 2 and np.prod(each.dims) >= _SMALLEST_TO_QUANTISE
    }
    builder = _Builder()
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights:
            builder.product(node.input[0], weights[node.input[1]], node.output[0])
        elif node.op_type == "Gather" and node.input[0] in weights and not any(each.i for each in node.attribute):
            builder.lookup(weights[node.input[0]], node.input[1], node.output[0])
        else:
            builder.nodes.append(node)
    used = {name for node in builder.nodes for name in node.input}
    constants = [each for each in graph.initializer if each.name in used] + builder.constants
    rebuilt = helper.make_graph(builder.nodes, graph.name, graph.input, graph.output, constants)
    graph.CopyFrom(rebuilt)
    return model


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._rounded: dict[str, tuple[str, str]] = {}  # queries, keys and values share one input

    def product(self, inputs: str, weight: NDArray[np.float32], output: str) -> None:
        if inputs not in self._rounded:
            self._rounded[inputs] = self._by_token(inputs)
        rounded, largest = self._rounded[inputs]
        levels, scales = _as_int8(weight, 0, _WEIGHT_LEVELS)
        sums = self._node("MatMulInteger", rounded, self._constant(levels), self._constant(np.uint8(_ZERO)))
        sums = self._node("Cast", sums, to=TensorProto.FLOAT)
        scaled = self._node("Mul", sums, self._constant(scales[0] / _LEVELS))
        self.nodes.append(helper.make_node("Mul", [scaled, largest], [output]))

    def lookup(self, table: NDArray[np.float32], ids: str, output: str) -> None:
        levels, scales = _as_int8(table, 1, _LEVELS)
        rows = self._node("Cast", self._node("Gather", self._constant(levels), ids), to=TensorProto.FLOAT)
        self.nodes.append(helper.make_node("Mul", [rows, self._node("Gather", self._constant(scales), ids)], [output]))

    def _by_token(self, inputs: str) -> tuple[str, str]:
        """The inputs as bytes, and each token's largest magnitude."""
        largest = self._node("ReduceMax", self._node("Abs", inputs), self._constant(np.array([-1])))
        largest = self._node("Max", largest, self._constant(np.float32(1e-12)))
        within_one = self._node("Mul", inputs, self._node("Reciprocal", largest))
        step, zero = self._constant(np.float32(1 / _LEVELS)), self._constant(np.uint8(_ZERO))
        return self._node("QuantizeLinear", within_one, step, zero), largest

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"int8_value_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        name = f"int8_constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _as_int8(weight: NDArray[np.float32], axis: int, levels: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """With a scale for each line along the axis."""
    scales = np.maximum(np.abs(weight).max(axis=axis, keepdims=True), 1e-12) / levels
    return np.rint(weight / scales).astype(np.int8), scales.astype(np.float32)
