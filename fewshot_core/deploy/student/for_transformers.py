"""A student as a stock BertForSequenceClassification, so that transformers loads it with no code of ours.

The stock head reads the first token, and a student reads the mean of all. So one more layer is added, whose
attention is even and thus takes that mean. The head's tanh is given values so small that it is linear.
Every value stays within the range of float16.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import safetensors.numpy

from ...core.cells import NONE_OF_THESE
from ...core.deciding import LabelMode

Described = tuple[dict[str, object], dict[str, np.ndarray]]  # a BERT's configuration and its weights

_SHAPE = ("vocab_size", "hidden_size", "num_attention_heads", "intermediate_size", "type_vocab_size")
_POSITIONS_NAME = "bert.embeddings.position_embeddings.weight"
# transformers' pipeline does not truncate unless asked, and raises on a text that has no positions left.
_POSITIONS = 16384
_DROWNING = 1e3  # the mean is scaled up by this, so that the first token's own state is lost beside it
_SMALL = 1e-2
# A linear student's states have two entries of plus and minus this. They dwarf its scaled-down scores, so
# that every state has the same variance, and a layer norm leaves it as it is.
_BALLAST = 1000.0
_SCORE_SCALE = 0.1


def encoder_for_transformers(
    weights: Mapping[str, np.ndarray], head_weight: np.ndarray, head_bias: np.ndarray, config: Any
) -> Described:
    """Describe an encoder under a (width, labels) head."""
    width = config.hidden_size
    depth = config.num_hidden_layers
    # They take half the size on disk. The configuration has them loaded as float32.
    found = {f"bert.{name}": value.astype(np.float16) for name, value in weights.items()}
    # A long text's positions start again after each window, as they do in the ONNX graph.
    window = found[_POSITIONS_NAME]
    found[_POSITIONS_NAME] = window[np.append(0, 1 + np.arange(_POSITIONS - 1) % (len(window) - 1))]
    found |= _averaging_layer(depth, _DROWNING * np.eye(width), config.intermediate_size, norm_gain=1.0)
    found |= _head(_SMALL * np.eye(width), head_weight.T / np.sqrt(width) / _SMALL, head_bias)
    settings = {name: getattr(config, name) for name in (*_SHAPE, "layer_norm_eps")}
    return settings | {"num_hidden_layers": depth + 1}, found


def linear_for_transformers(scores: np.ndarray, bias: np.ndarray, first_token: int) -> Described:
    """Describe the mean of (vocabulary, labels) scores, plus a bias. Every text starts with `first_token`."""
    # The first token's own state is added to the mean, so its scores are moved into the bias.
    bias = bias + scores[first_token]
    scaled = _SCORE_SCALE * (scores - scores[first_token])
    balance = -scaled.sum(axis=1, keepdims=True)  # so that each state's mean is zero
    table = np.hstack([scaled, balance, np.tile([_BALLAST, -_BALLAST], (len(scores), 1))]).astype(np.float32)
    width = table.shape[1]
    without_ballast = np.diag(np.arange(width) < width - 2).astype(float)
    deviation = _BALLAST * np.sqrt(2 / width)
    found = {
        "bert.embeddings.word_embeddings.weight": table,
        _POSITIONS_NAME: _zeros(_POSITIONS, width),
        "bert.embeddings.token_type_embeddings.weight": _zeros(2, width),
        **_layer_norm("bert.embeddings", width, deviation),
        **_averaging_layer(0, without_ballast, 1, norm_gain=deviation),
        **_head(_SMALL * without_ballast, np.eye(len(bias), width) / _SMALL / _SCORE_SCALE, bias),
    }
    settings = dict[str, object](zip(_SHAPE, (len(table), width, 1, 1, 2), strict=True))
    return settings | {"num_hidden_layers": 1}, found


def as_files(
    described: Described, classes: Sequence[str], mode: LabelMode, pad_token: str
) -> dict[str, bytes]:
    """Return the files that transformers loads. The label after the classes is for a refused text."""
    settings, weights = described
    labels = [*classes, NONE_OF_THESE]
    config = {
        "architectures": ["BertForSequenceClassification"],
        "model_type": "bert",
        "dtype": "float32",
        "id2label": dict(enumerate(labels)),
        "label2id": {name: number for number, name in enumerate(labels)},
        "problem_type": mode.problem_type,
        "max_position_embeddings": _POSITIONS,
        **settings,
    }
    tokenizer = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", "attention_mask"],
        "model_max_length": _POSITIONS,
        "pad_token": pad_token,
        "split_special_tokens": True,
    }
    contiguous = {name: np.ascontiguousarray(value) for name, value in weights.items()}
    return {
        "config.json": json.dumps(config, indent=1).encode(),
        "tokenizer_config.json": json.dumps(tokenizer, indent=1).encode(),
        "model.safetensors": safetensors.numpy.save(contiguous, {"format": "pt"}),
    }


def _averaging_layer(number: int, output: np.ndarray, wide: int, norm_gain: float) -> dict[str, np.ndarray]:
    """Return a layer that adds `output` times the mean of all the tokens' states to each, and normalises."""
    width = len(output)
    matrices = {
        "attention.self.query": _zeros(width, width),
        "attention.self.key": _zeros(width, width),
        "attention.self.value": np.eye(width),
        "attention.output.dense": output,
        "intermediate.dense": _zeros(wide, width),
        "output.dense": _zeros(width, wide),
    }
    layer = f"bert.encoder.layer.{number}"
    found = _layer_norm(f"{layer}.attention.output", width, norm_gain)
    found |= _layer_norm(f"{layer}.output", width, norm_gain)
    for name, matrix in matrices.items():
        found[f"{layer}.{name}.weight"] = matrix.astype(np.float16)
        found[f"{layer}.{name}.bias"] = _zeros(len(matrix))
    return found


def _head(pooler: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "bert.pooler.dense.weight": pooler.astype(np.float32),
        "bert.pooler.dense.bias": _zeros(len(pooler)),
        "classifier.weight": weight.astype(np.float32),
        "classifier.bias": bias.astype(np.float32),
    }


def _layer_norm(name: str, width: int, gain: float) -> dict[str, np.ndarray]:
    return {
        f"{name}.LayerNorm.weight": np.full(width, gain, np.float32),
        f"{name}.LayerNorm.bias": _zeros(width),
    }


def _zeros(*shape: int) -> np.ndarray:
    return np.zeros(shape, np.float16)
