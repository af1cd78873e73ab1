"""A student as an 8-bit ONNX graph: `input_ids` and `attention_mask` (texts, tokens) -> `probabilities`.

It is written out here because onnxruntime's quantiser gives a whole batch one scale, so that a text's
answer would depend on the others. Here each token has its own. The graph also cuts a long text into
windows itself, so that every program that runs it reads whole texts. Padding is on the right.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ...core.deciding import LabelMode
from .exported import CLOSENESS, VECTORS
from .refusal import FLATTENING, Refusal, Whitening

_OPSET = 17
_IR_VERSION = 8
_CONTRIB = "com.microsoft"
_INPUTS = ("input_ids", "attention_mask")
_ZERO = np.uint8(128)

Arrays = Mapping[str, np.ndarray]


class _OnnxGraph:
    """Collects the nodes and constants of an ONNX graph."""

    def __init__(self, prefix: str = "") -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._prefix = prefix

    def op(self, kind: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Add an operation and return its result's name. An input is such a name, or else a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = name or f"{self._prefix}n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def rows_of(self, table: np.ndarray, ids: str) -> str:
        """Look up the rows `ids` of a table, which is stored in 8 bits."""
        scales = np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-12) / np.float32(127)
        levels = self.op("Gather", np.round(table / scales).astype(np.int8), ids)
        return self.op("Mul", self.as_float(levels), self.op("Gather", scales, ids))

    def as_float(self, values: str) -> str:
        return self.op("Cast", values, to=TensorProto.FLOAT)

    def masked_sum(self, states: str, mask: str) -> str:
        """Sum (texts, tokens, width) states over the tokens that the (texts, tokens) mask marks."""
        weights = self.op("Unsqueeze", self.as_float(mask), [1])
        return self.op("Squeeze", self.op("MatMul", weights, states), [1])

    def add_whitening(self, vectors: str, whitening: Whitening) -> None:
        """Add the inner output VECTORS, as `Whitening` computes it."""
        op = self.op
        mean, directions, shrinkage = (part.astype(np.float32) for part in vars(whitening).values())
        centred = op("Sub", vectors, mean)
        common = op("MatMul", op("MatMul", centred, directions * shrinkage), directions.T)
        op("LpNormalization", op("Sub", centred, common), name=VECTORS)

    def as_model(self, outputs: str, classes: int, mode: LabelMode, refusal: Refusal) -> bytes:
        """Finish the graph from its (texts, classes + 1) outputs, as `Refusal` does, and serialise it."""
        op = self.op
        logits = op("Slice", outputs, [0], [classes], [1])
        by_topic = op("Mul", op("Slice", outputs, [classes], [classes + 1], [1]), refusal.topic_weight)
        by_confidence = op("Mul", op("ReduceMax", logits, axes=[1]), refusal.confidence_weight)
        op("Sub", op("Add", by_topic, by_confidence), refusal.threshold, name=CLOSENESS)
        scale = op("Where", op("Less", CLOSENESS, 0.0), FLATTENING, 1.0)
        op(mode.link.capitalize(), op("Mul", logits, scale), name="probabilities")
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"]) for name in _INPUTS
        ]
        output = helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["batch", classes])
        model = helper.make_model(
            helper.make_graph(self.nodes, "student", inputs, [output], self.constants),
            opset_imports=[helper.make_opsetid("", _OPSET), helper.make_opsetid(_CONTRIB, 1)],
            ir_version=_IR_VERSION,
            producer_name="fewshot-lab",
        )
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        name = f"{self._prefix}c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name


class _Window(_OnnxGraph):
    """The encoder on one window of each text. Only attention sees padding: the rest has (tokens, width)."""

    def __init__(self, weights: Arrays, layers: Mapping[str, Arrays], config: Any) -> None:
        super().__init__("window.")
        self._weights = weights
        self._layers = layers
        self._config = config

    def encode(self, ids: str, mask: str) -> str:
        """Turn (texts, tokens) ids into the last layer's (texts, tokens, width) states."""
        op = self.op
        flat = op("Reshape", mask, [-1])
        self._real = op("Squeeze", op("NonZero", flat), [0])
        self._padded = op("Reshape", op("Sub", op("CumSum", flat, 0), 1), op("Shape", mask))
        self._mask = op("Cast", mask, to=TensorProto.INT32)
        positions = op("Mod", self._real, op("Shape", mask, start=1))
        states = self._embeddings(op("Gather", op("Reshape", ids, [-1]), self._real), positions)
        for layer in range(self._config.num_hidden_layers):
            states = self._layer(states, f"encoder.layer.{layer}")
        return op("Gather", states, self._padded)

    def _embeddings(self, ids: str, positions: str) -> str:
        word, position, kind = (
            self._weights[f"embeddings.{part}_embeddings.weight"]
            for part in ("word", "position", "token_type")
        )
        states = self.op("Add", self.rows_of(word, ids), self.op("Gather", position + kind[0], positions))
        return self.op(
            "LayerNormalization", states, *self._norm("embeddings"), epsilon=self._config.layer_norm_eps
        )

    def _layer(self, states: str, name: str) -> str:
        op = self.op
        attention = f"{name}.attention.self.query"
        wide = f"{name}.intermediate.dense"
        levels, steps = self._rounded(states, attention)
        parts = [
            op("Gather", self._product(levels, steps, attention, part, 3), self._padded) for part in range(3)
        ]
        bias = self._layers[attention]["bias"]
        mixed = op(
            "MultiHeadAttention",
            *parts,
            bias,
            self._mask,
            num_heads=self._config.num_attention_heads,
            mask_filter_value=-1e9,
            domain=_CONTRIB,
        )
        mixed = op("Gather", op("Flatten", mixed, axis=2), self._real)
        states = self._added(states, mixed, f"{name}.attention.output")
        gelu = op(
            "BiasGelu",
            self._product(*self._rounded(states, wide), wide),
            self._layers[wide]["bias"],
            domain=_CONTRIB,
        )
        return self._added(states, gelu, f"{name}.output")

    def _added(self, states: str, inputs: str, name: str) -> str:
        """Apply the linear layer under `name` to `inputs`, add `states`, and normalise."""
        dense = f"{name}.dense"
        outputs = self.op(
            "Add", self._product(*self._rounded(inputs, dense), dense), self._layers[dense]["bias"]
        )
        return self.op(
            "LayerNormalization",
            self.op("Add", outputs, states),
            *self._norm(name),
            epsilon=self._config.layer_norm_eps,
        )

    def _norm(self, name: str) -> list[np.ndarray]:
        return [self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias")]

    def _rounded(self, inputs: str, name: str) -> tuple[str, str]:
        """Return the inputs of the linear layer `name` as bytes, and the size of each token's steps."""
        op = self.op
        layer = self._layers[name]
        inputs = op("Add", op("Mul", inputs, layer["gain"]), layer["shift"])
        reach = op(
            "Max", op("ReduceMax", inputs, axes=[1]), op("Neg", op("ReduceMin", inputs, axes=[1])), 1e-6
        )
        steps = op("Div", reach, 127.0)
        return op("QuantizeLinear", op("Mul", inputs, op("Reciprocal", steps)), 1.0, _ZERO), steps

    def _product(self, levels: str, steps: str, name: str, part: int = 0, parts: int = 1) -> str:
        """Multiply rounded inputs by one of `parts` of a layer's weights. The caller adds the bias."""
        weight, scales = (np.split(self._layers[name][key], parts)[part] for key in ("weight", "scales"))
        sums = self.op("MatMulIntegerToFloat", levels, weight.T, 1.0, scales, _ZERO, domain=_CONTRIB)
        return self.op("Mul", sums, steps)


def encoder_as_onnx(
    weights: Arrays,
    layers: Mapping[str, Arrays],
    config: Any,
    mode: LabelMode,
    refusal: Refusal,
    whitening: Whitening,
) -> bytes:
    """Export an encoder with its head.

    `layers` has the linear layers in 8 bits, with query, key and value as one, under the query's name.
    Every window begins with the text's first token, and goes on with as many of the rest as have positions.
    They are read one after another, so that memory does not grow with a text's length.
    """
    window = len(weights["embeddings.position_embeddings.weight"])
    body = _Window(weights, layers, config)
    op = body.op
    start = op("Add", op("Mul", op("Reshape", "number", [1]), window - 1), 1)
    end = op("Add", start, window - 1)
    ids, mask = (
        op("Concat", op("Slice", name, [0], [1], [1]), op("Slice", name, start, end, [1]), axis=1)
        for name in _INPUTS
    )
    is_reached = op("Slice", mask, [1], [2], [1])  # a shorter text has only padding here
    op("Add", "before", body.masked_sum(body.encode(ids, mask), op("Mul", mask, is_reached)), name="after")
    op("Identity", "goes_on", name="still_goes_on")
    describe = helper.make_tensor_value_info
    flags = [describe(name, TensorProto.BOOL, []) for name in ("goes_on", "still_goes_on")]
    sums = [describe(name, TensorProto.FLOAT, [None, config.hidden_size]) for name in ("before", "after")]
    inputs = [describe("number", TensorProto.INT64, []), flags[0], sums[0]]
    each_window = helper.make_graph(body.nodes, "window", inputs, [flags[1], sums[1]], body.constants)

    graph = _OnnxGraph()
    op = graph.op
    tokens = op("Squeeze", op("Shape", "input_ids", start=1))
    windows = op("Div", op("Add", tokens, window - 3), window - 1)
    shape = op("Concat", op("Shape", "input_ids", end=1), [config.hidden_size], axis=0)
    total = op("Loop", windows, True, op("ConstantOfShape", shape), body=each_window)
    vectors = op("LpNormalization", op("Sub", total, op("ReduceMean", total, axes=[1])))
    graph.add_whitening(vectors, whitening)
    outputs = op("Gemm", vectors, weights["head.weight"], weights["head.bias"])
    return graph.as_model(outputs, len(weights["head.bias"]) - 1, mode, refusal)


def linear_as_onnx(
    scores: np.ndarray,
    bias: np.ndarray,
    meanings: np.ndarray,
    mode: LabelMode,
    refusal: Refusal,
    whitening: Whitening,
) -> bytes:
    """Export a linear student. `scores` and `meanings` have a row for each token, and are averaged."""
    graph = _OnnxGraph()
    op = graph.op
    counts = op("ReduceSum", graph.as_float("attention_mask"), [1])

    def mean_of(rows: str) -> str:
        return op("Div", graph.masked_sum(rows, "attention_mask"), counts)

    graph.add_whitening(mean_of(graph.rows_of(meanings, "input_ids")), whitening)
    outputs = op("Add", mean_of(op("Gather", scores, "input_ids")), bias)
    return graph.as_model(outputs, len(bias) - 1, mode, refusal)
