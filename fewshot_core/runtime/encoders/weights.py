"""The weights of a BERT, RoBERTa or MPNet model, read without transformers, which takes seconds to import."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

_TYPES = ("bert", "roberta", "xlm-roberta", "camembert", "mpnet")
_SIZES = ("hidden_size", "num_hidden_layers", "num_attention_heads", "max_position_embeddings", "vocab_size")
_ATTENTION = ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")
_MPNET_ATTENTION = ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm")
_WORDS = "embeddings.word_embeddings.weight"


@dataclass(frozen=True)
class Weights:
    """A model's configuration and tensors. `prefix` starts the names of its encoder's tensors."""

    config: Mapping[str, Any]
    tensors: Mapping[str, Tensor]  # in float32, by transformers' names
    prefix: str

    @property
    def device(self) -> torch.device:
        return self.tensors[self.prefix + _WORDS].device

    @property
    def depth(self) -> int:
        return int(self.config["num_hidden_layers"])

    @property
    def first_position(self) -> int:
        """The first token's position. RoBERTa and its kin count from just past the padding token."""
        return 0 if self.config["model_type"] == "bert" else self.config.get("pad_token_id", 1) + 1

    @property
    def head(self) -> tuple[str, str, str]:
        """The names of the masked head's layer, its norm and its output."""
        if self.config["model_type"] == "bert":
            return "cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm", "cls.predictions"
        return "lm_head.dense", "lm_head.layer_norm", "lm_head"

    @property
    def has_head(self) -> bool:
        is_tied = self.config.get("tie_word_embeddings", True)
        return is_tied and all(f"{name}.bias" in self.tensors for name in self.head)

    @property
    def decoder(self) -> tuple[Tensor, Tensor]:
        return self.tensors[self.prefix + _WORDS], self.tensors[f"{self.head[2]}.bias"]

    def block(self, number: int) -> tuple[list[str], list[str]]:
        """Return the names of a layer's six linear layers, from the query on, and of its two norms."""
        start = f"{self.prefix}encoder.layer.{number}"
        parts = _MPNET_ATTENTION if self.config["model_type"] == "mpnet" else _ATTENTION
        *attention, norm = (f"{start}.attention.{part}" for part in parts)
        rest = [f"{start}.intermediate.dense", f"{start}.output.dense"]
        return attention + rest, [norm, f"{start}.output.LayerNorm"]

    def layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def table(self, name: str) -> Tensor | None:
        return self.tensors.get(f"{self.prefix}{name}.weight")

    def bytes_in(self, precision: str) -> int:
        """Return the weights' size in a precision, which only the layers' matrix products take."""
        names = (name for number in range(self.depth) for name in self.block(number)[0])
        saved = {"int8": 3, "float32": 0}.get(precision, 2) * sum(
            self.layer(name)[0].numel() for name in names
        )
        return sum({tensor.data_ptr(): tensor.nbytes for tensor in self.tensors.values()}.values()) - saved

    def to(self, device: str) -> "Weights":
        return replace(self, tensors={name: tensor.to(device) for name, tensor in self.tensors.items()})


def read_weights(folder: Path) -> Weights | None:
    """Map a folder's weights into memory, or return None for another architecture or file format."""
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    paths = sorted(folder.glob("model*.safetensors")) if _is_supported(config) else ()
    return weights_in(config, {name: tensor for path in paths for name, tensor in load_file(path).items()})


def weights_in(config: Mapping[str, Any], stored: Mapping[str, Tensor]) -> Weights | None:
    tensors = {
        name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias"): tensor.float()
        for name, tensor in stored.items()
    }
    prefix = next((name.removesuffix(_WORDS) for name in tensors if name.endswith(_WORDS)), None)
    if prefix is None or not _is_supported(config):
        return None
    weights = Weights(config, tensors, prefix)
    names = [name for number in range(weights.depth) for part in weights.block(number) for name in part]
    is_whole = all(f"{name}.{part}" in tensors for name in names for part in ("weight", "bias"))
    return weights if is_whole else None


def _is_supported(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in _TYPES
        and all(name in config for name in _SIZES)
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder", False)
    )
