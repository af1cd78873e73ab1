"""What a sentence-transformers folder says to do around its transformer: prefix, pooling, dense layers."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from .languages import knows_only_english

MAX_TOKENS = 512
# Older folders switch poolings on by these keys. Their vectors stand side by side in this order.
_POOLING_KEYS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
# Each takes states (texts, tokens, hidden) and each token's place from 1, which is 0 where it is not pooled.
_POOLINGS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cls": lambda states, places: _weighted_sum(states, (places > 0).cumsum(dim=1) * (places > 0) == 1),
    "max": lambda states, places: states.masked_fill(places[..., None] == 0, -torch.inf).amax(dim=1),
    "mean": lambda states, places: _weighted_sum(states, places > 0) / _count(places),
    "mean_sqrt_len_tokens": lambda states, places: _weighted_sum(states, places > 0) / _count(places).sqrt(),
    "weightedmean": lambda states, places: _weighted_sum(states, places) / places.sum(dim=1, keepdim=True),
    "lasttoken": lambda states, places: _weighted_sum(states, places == places.amax(dim=1, keepdim=True)),
}
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"Tanh": torch.tanh, "Identity": lambda x: x}
# E5 needs "query: " before a text to be classified. Its model cards say so, but its files do not.
_E5 = re.compile(r"(^|[/_-])e5-(small|base|large)(?!.*instruct)", re.IGNORECASE)


@dataclass(frozen=True)
class PoolingStep:
    """A module that follows the pooling: a dense layer, or without weights a normalisation."""

    activation: Callable[[Tensor], Tensor]
    weights: Mapping[str, Tensor] = field(default_factory=dict)

    def __call__(self, vectors: Tensor) -> Tensor:
        if self.weights:
            vectors = functional.linear(
                vectors, self.weights["linear.weight"], self.weights.get("linear.bias")
            )
        return self.activation(vectors)

    def to(self, device: str) -> "PoolingStep":
        return replace(self, weights={name: tensor.to(device) for name, tensor in self.weights.items()})


@dataclass(frozen=True)
class SentenceRecipe:
    """How a sentence model turns a text into its transformer's input, and the output into one vector."""

    max_tokens: int
    default_prefix: str  # the one that sentence-transformers adds unasked
    prefix: str
    pools_prefix: bool
    lowers_case: bool
    poolings: tuple[str, ...]
    steps: tuple[PoolingStep, ...]  # after the pooling
    width: int | None  # how many leading dimensions are kept
    is_english_only: bool
    is_followed: bool  # False where it has modules that only sentence-transformers can run

    def pool(self, states: Tensor, is_real: Tensor, prefix_tokens: int) -> Tensor:
        """Pool each text's states. (texts, tokens, hidden), (texts, tokens) -> (texts, width)"""
        places = is_real.cumsum(dim=1) * is_real
        if not self.pools_prefix:
            places = places * (places > prefix_tokens)
        vectors = torch.cat([_POOLINGS[name](states, places) for name in self.poolings], dim=1)
        for step in self.steps:
            vectors = step(vectors)
        return vectors[:, : self.width]

    def to(self, device: str) -> "SentenceRecipe":
        return replace(self, steps=tuple(step.to(device) for step in self.steps))

    def as_published(self) -> "SentenceRecipe":
        """Return the recipe without a prefix of our own. Only a plain mean then takes the fast pass."""
        is_plain = self.poolings == ("mean",) and not (self.steps or self.default_prefix or self.lowers_case)
        return replace(
            self, prefix=self.default_prefix, width=None, is_followed=self.is_followed and is_plain
        )


def read_recipe(name: str, folder: Path) -> SentenceRecipe:
    options = _read(folder / "sentence_bert_config.json")
    overall = _read(folder / "config_sentence_transformers.json")
    modules = _read(folder / "modules.json") or []
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    is_usual = kinds[:2] == ["Transformer", "Pooling"] and not modules[0]["path"]
    pooling = _read(folder / modules[1]["path"] / "config.json") if is_usual else {}
    poolings = _poolings(pooling)
    later = list(zip(kinds, modules, strict=True))[2:]
    if later and later[-1][0] == "Normalize":  # every vector is brought to length 1 in the end
        later.pop()
    steps = [_step(kind, folder / module["path"]) for kind, module in later]

    config = _read(folder / "config.json")
    prompts = overall.get("prompts") or {}
    default_prefix = prompts.get(overall.get("default_prompt_name")) or ""
    is_e5 = _E5.search(Path(name).name) or _E5.search(config.get("_name_or_path", ""))
    prefix = default_prefix or prompts.get("classification") or prompts.get("query")
    limit = options.get("max_seq_length") or _read(folder / "tokenizer_config.json").get("model_max_length")
    return SentenceRecipe(
        max_tokens=min(int(limit or MAX_TOKENS), MAX_TOKENS),
        default_prefix=default_prefix,
        prefix=prefix or ("query: " if is_e5 else ""),
        pools_prefix=pooling.get("include_prompt", True),
        lowers_case=bool(options.get("do_lower_case")),
        poolings=poolings,
        steps=tuple(step for step in steps if step),
        width=overall.get("truncate_dim"),
        is_english_only=knows_only_english(config),
        is_followed=(is_usual or not modules) and all(steps) and set(poolings) <= set(_POOLINGS),
    )


def _poolings(config: dict[str, Any]) -> tuple[str, ...]:
    named = config.get("pooling_mode") or [name for key, name in _POOLING_KEYS.items() if config.get(key)]
    return (named,) if isinstance(named, str) else tuple(named) or ("mean",)


def _step(kind: str, folder: Path) -> PoolingStep | None:
    """Return the step for a module's folder, or None for a module that is not known here."""
    if kind == "Normalize":
        return PoolingStep(functional.normalize)
    config = _read(folder / "config.json")
    path = folder / "model.safetensors"
    activation = _ACTIVATIONS.get(config.get("activation_function", "").rpartition(".")[2])
    ends = {config.get(f"module_{end}_name") for end in ("input", "output")}
    is_plain = ends <= {None, "sentence_embedding"} and not config.get("use_residual")
    if not (kind == "Dense" and activation and is_plain and path.is_file()):
        return None
    return PoolingStep(activation, {name: tensor.float() for name, tensor in load_file(path).items()})


def _weighted_sum(states: Tensor, weights: Tensor) -> Tensor:
    return (states * weights[..., None]).sum(dim=1)


def _count(places: Tensor) -> Tensor:
    return (places > 0).sum(dim=1, keepdim=True)


def _read(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}
