"""A student as a stock BertForSequenceClassification, so that transformers loads it with no code of ours.

The stock head reads the first token, and a student reads the mean of all. So one more layer is added, whose
attention is even and thus takes that mean. The head's tanh is given values so small that it is linear.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import safetensors.numpy

Described = tuple[dict[str, object], dict[str, np.ndarray]]  # a BERT's configuration and its weights

_SHAPE = ("vocab_size", "hidden_size", "num_attention_heads", "intermediate_size", "type_vocab_size")
_LINEAR_POSITIONS = 512
_DROWNING = 1e4  # the mean is scaled up by this, so that the first token's own state is lost beside it
_SMALL = 1e-4
# With so large an epsilon, a layer norm only subtracts the mean and divides by the epsilon's root.
_HUGE_EPSILON = 1e12


def encoder_for_transformers(weights: Mapping[str, np.ndarray], config: Any) -> Described:
    width, depth = config.hidden_size, config.num_hidden_layers
    # Half the size on disk. The configuration has them loaded as float32.
    found = {
        f"bert.{name}": value.astype(np.float16)
        for name, value in weights.items()
        if not name.startswith("head.")
    }
    found |= _averaging_layer(depth, width, config.intermediate_size, gain=_DROWNING, norm=1.0)
    found |= _head(weights["head.weight"] / np.sqrt(width), weights["head.bias"])
    settings = {name: getattr(config, name) for name in (*_SHAPE, "layer_norm_eps")}
    positions = len(weights["embeddings.position_embeddings.weight"])
    return settings | {"num_hidden_layers": depth + 1, "max_position_embeddings": positions}, found


def linear_for_transformers(scores: np.ndarray, bias: np.ndarray) -> Described:
    """`scores` is (vocabulary, classes), and zero for the first token."""
    table = np.hstack([scores, -scores.sum(axis=1, keepdims=True)])  # so that each row's mean is zero
    width, norm = table.shape[1], _HUGE_EPSILON**0.5
    found = {
        "bert.embeddings.word_embeddings.weight": table,
        "bert.embeddings.position_embeddings.weight": _zeros(_LINEAR_POSITIONS, width),
        "bert.embeddings.token_type_embeddings.weight": _zeros(2, width),
        **_layer_norm("bert.embeddings", width, norm),
        **_averaging_layer(0, width, 1, gain=1.0, norm=norm),
        **_head(np.eye(len(bias), width), bias),
    }
    settings = dict[str, object](zip(_SHAPE, (len(table), width, 1, 1, 2), strict=True))
    settings |= {"num_hidden_layers": 1, "max_position_embeddings": _LINEAR_POSITIONS}
    return settings | {"layer_norm_eps": _HUGE_EPSILON}, found


def as_files(
    described: Described, classes: Sequence[str], is_multi_label: bool, pad_token: str
) -> dict[str, bytes]:
    settings, weights = described
    config = {
        "architectures": ["BertForSequenceClassification"],
        "model_type": "bert",
        "dtype": "float32",
        "id2label": dict(enumerate(classes)),
        "label2id": {name: number for number, name in enumerate(classes)},
        "problem_type": "multi_label_classification" if is_multi_label else "single_label_classification",
        **settings,
    }
    tokenizer = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", "attention_mask"],
        "model_max_length": settings["max_position_embeddings"],
        "pad_token": pad_token,
        "split_special_tokens": True,
    }
    return {
        "config.json": json.dumps(config, indent=1).encode(),
        "tokenizer_config.json": json.dumps(tokenizer, indent=1).encode(),
        "model.safetensors": safetensors.numpy.save(weights, {"format": "pt"}),
    }


def _averaging_layer(number: int, width: int, wide: int, gain: float, norm: float) -> dict[str, np.ndarray]:
    matrices = {
        "attention.self.query": _zeros(width, width),
        "attention.self.key": _zeros(width, width),
        "attention.self.value": np.eye(width),
        "attention.output.dense": gain * np.eye(width),
        "intermediate.dense": _zeros(wide, width),
        "output.dense": _zeros(width, wide),
    }
    layer = f"bert.encoder.layer.{number}"
    found = _layer_norm(f"{layer}.attention.output", width, norm) | _layer_norm(
        f"{layer}.output", width, norm
    )
    for name, matrix in matrices.items():
        found[f"{layer}.{name}.weight"] = matrix.astype(np.float16)
        found[f"{layer}.{name}.bias"] = _zeros(len(matrix))
    return found


def _head(weight: np.ndarray, bias: np.ndarray) -> dict[str, np.ndarray]:
    width = weight.shape[1]
    return {
        "bert.pooler.dense.weight": _SMALL * np.eye(width, dtype=np.float32),
        "bert.pooler.dense.bias": _zeros(width),
        "classifier.weight": (weight / _SMALL).astype(np.float32),
        "classifier.bias": bias,
    }


def _layer_norm(name: str, width: int, gain: float) -> dict[str, np.ndarray]:
    return {
        f"{name}.LayerNorm.weight": np.full(width, gain, np.float32),
        f"{name}.LayerNorm.bias": _zeros(width),
    }


def _zeros(*shape: int) -> np.ndarray:
    return np.zeros(shape, np.float16)
