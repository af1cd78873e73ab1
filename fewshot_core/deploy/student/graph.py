"""A student as an 8-bit ONNX graph.

It is written out here because onnxruntime's quantiser gives a whole batch one scale, so that a text's
answer would depend on the others. Here each token has its own.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_OPSET, _IR_VERSION = 17, 8

Arrays = Mapping[str, np.ndarray]


class _Graph:
    def __init__(self, weights: Arrays, ranges: Arrays, config: Any) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._weights, self._ranges, self._config = weights, ranges, config

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is an earlier result's name, or else a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [name := f"n{len(self.nodes)}"], **attributes))
        return name

    def embeddings(self) -> str:
        op, part = self.op, "embeddings.{}_embeddings.weight".format
        table, scales = _eight_bit(self._weights[part("word")])
        words = op("Cast", op("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        words = op("Mul", words, op("Gather", scales[:, None], "input_ids"))
        # Counted over the mask, so that padding may be on either side.
        positions = op("Mul", op("CumSum", "attention_mask", 1, exclusive=1), "attention_mask")
        places = op(
            "Gather", self._weights[part("position")] + self._weights[part("token_type")][0], positions
        )
        return self._norm(op("Add", words, places), "embeddings")

    def layer(self, states: str, hidden: str, name: str) -> str:
        """`hidden` is what attention adds to the scores, to hide the padding."""
        op, heads = self.op, self._config.num_attention_heads
        parts = self._linear(states, *(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        query, key, value = (op("Reshape", part, [0, 0, heads, -1]) for part in parts)
        scores = op(
            "MatMul", op("Transpose", query, perm=[0, 2, 1, 3]), op("Transpose", key, perm=[0, 2, 3, 1])
        )
        scores = op("Add", op("Mul", scores, (self._config.hidden_size / heads) ** -0.5), hidden)
        mixed = op("MatMul", op("Softmax", scores, axis=-1), op("Transpose", value, perm=[0, 2, 1, 3]))
        mixed = op("Reshape", op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, -1])
        states = self._added(states, mixed, f"{name}.attention.output")
        (wide,) = self._linear(states, f"{name}.intermediate.dense")
        gelu = op("Mul", op("Mul", wide, op("Add", op("Erf", op("Div", wide, 2**0.5)), 1.0)), 0.5)
        return self._added(states, gelu, f"{name}.output")

    def _added(self, states: str, inputs: str, name: str) -> str:
        return self._norm(self.op("Add", *self._linear(inputs, f"{name}.dense"), states), name)

    def _norm(self, states: str, name: str) -> str:
        parts = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", states, *parts, epsilon=self._config.layer_norm_eps)

    def _linear(self, inputs: str, *names: str) -> list[str]:
        """The layers `names`, which share their inputs."""
        op, matrices = self.op, [self._weights[f"{name}.weight"] for name in names]
        # SmoothQuant: the weights take on half of each outlying channel's range.
        reach = np.maximum(np.abs(np.vstack(matrices)).max(axis=0), 1e-6)
        smoothing = np.sqrt(np.maximum(self._ranges[names[0]], 1e-3) / reach)
        inputs = op("Mul", inputs, 1 / smoothing)
        above = op("Sub", inputs, lowest := op("ReduceMin", inputs, axes=[-1]))
        step = op("Max", op("Div", op("ReduceMax", above, axes=[-1]), 255.0), 1e-12)
        rounded, outputs = op("QuantizeLinear", op("Div", above, step), 1.0, np.uint8(0)), []
        for name, matrix in zip(names, matrices, strict=True):
            weights, scales = _eight_bit(matrix * smoothing)
            # Unsigned by unsigned: with signed weights the sums overflow on a CPU that lacks VNNI.
            unsigned = (weights.T.astype(np.int16) + 128).astype(np.uint8)
            sums = op("MatMulInteger", rounded, unsigned, np.uint8(0), np.uint8(128))
            values = op("Mul", op("Cast", sums, to=TensorProto.FLOAT), step)
            values = op("Add", values, op("Mul", lowest, weights.sum(axis=1).astype(np.float32)))
            outputs.append(op("Add", op("Mul", values, scales), self._weights[f"{name}.bias"]))
        return outputs

    def _constant(self, value: Any) -> str:
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        self.constants.append(numpy_helper.from_array(array, name := f"c{len(self.constants)}"))
        return name


def as_onnx(weights: Arrays, ranges: Arrays, config: Any) -> bytes:
    """`input_ids` and `attention_mask` (batch, tokens) -> `probabilities` (batch, classes)

    `ranges` has, for each linear layer, the largest size that was seen of each of its inputs.
    """
    graph = _Graph(weights, ranges, config)
    op = graph.op
    mask = op("Cast", "attention_mask", to=TensorProto.FLOAT)
    hidden = op("Unsqueeze", op("Mul", op("Sub", mask, 1.0), 1e9), [1, 2])
    states = graph.embeddings()
    for layer in range(config.num_hidden_layers):
        states = graph.layer(states, hidden, f"encoder.layer.{layer}")
    pooled = op("ReduceSum", op("Mul", states, op("Unsqueeze", mask, [2])), [1], keepdims=0)
    logits = op("Gemm", op("LpNormalization", pooled), weights["head.weight"], weights["head.bias"], transB=1)
    graph.nodes.append(helper.make_node("Softmax", [logits], ["probabilities"]))
    describe = helper.make_tensor_value_info
    inputs = [
        describe(name, TensorProto.INT64, ["batch", "tokens"]) for name in ("input_ids", "attention_mask")
    ]
    outputs = [describe("probabilities", TensorProto.FLOAT, ["batch", len(weights["head.bias"])])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "student", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="fewshot-lab",
    )
    return bytes(model.SerializeToString())


def _eight_bit(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(rows, width) -> signed bytes, and each row's scale"""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / np.float32(127)
    return np.round(matrix / scales[:, None]).astype(np.int8), scales
