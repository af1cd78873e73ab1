"""The kinds of change that tuning makes to the frozen model. All but a prefix start as no change."""

import copy
import math
import re
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from ..core.errors import ModelError
from .encoders.fast import FastEncoder
from .model import Backbone
from .protocols import INPUTS, Delta

_LAYER_NUMBER = re.compile(r"\.(?:layer|layers)\.(\d+)\.")
_PROMPT_ENCODER_WIDTH = 64


class _Upper(Delta):
    """A delta that changes the top `layers` blocks."""

    def __init__(self, backbone: Backbone, layers: int, seed: int = 0) -> None:
        if not any(map(_LAYER_NUMBER.search, backbone.linear_shapes())):
            raise ModelError("The layers of this model cannot be tuned. Choose a RoBERTa model.")
        self.first_layer = max(0, backbone.depth - layers)
        self.parameters = {}
        self._device = backbone.hardware.device
        self._generator = torch.Generator().manual_seed(seed)

    def _numbered(self, names: Iterable[str]) -> dict[str, int]:
        """Return the names of the modules that are in these blocks, each with its block's number."""
        numbers = {name: int(found[1]) for name in names if (found := _LAYER_NUMBER.search(name))}
        return {name: number for name, number in numbers.items() if number >= self.first_layer}

    def _add(self, name: str, start: Tensor) -> None:
        self.parameters[name] = start.to(self._device).requires_grad_()

    def _add_narrow_path(self, name: str, inputs: int, width: int, outputs: int) -> None:
        uniform = torch.rand(width, inputs, generator=self._generator) * 2 - 1
        self._add(f"{name}.down", uniform / math.sqrt(inputs))
        self._add(f"{name}.up", torch.zeros(outputs, width))

    def _narrow_path(self, name: str, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """Return the matrices that lead into and out of a narrow layer, in the precision of the pass."""
        return self.parameters[f"{name}.down"].to(dtype), self.parameters[f"{name}.up"].to(dtype)

    def _through_narrow_path(self, name: str, x: Tensor) -> Tensor:
        down, up = self._narrow_path(name, x.dtype)
        return functional.gelu(x @ down.mT) @ up.mT


class LowRank(_Upper):
    """Adds a low-rank adapter (Hu et al., LoRA) to every linear layer."""

    is_stackable = True

    def __init__(self, backbone: Backbone, layers: int, rank: int, seed: int) -> None:
        super().__init__(backbone, layers, seed)
        shapes = backbone.linear_shapes()
        for name in self._numbered(shapes):
            outputs, inputs = shapes[name]
            self._add_narrow_path(name, inputs, rank, outputs)

    def touches(self, name: str) -> bool:
        return f"{name}.down" in self.parameters

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        down, up = self._narrow_path(name, y.dtype)
        return y + x.to(y.dtype) @ down.mT @ up.mT


class Bottlenecks(_Upper):
    """Adds an adapter (Houlsby et al.) to the output of each feed-forward block, as PERFECT does."""

    is_stackable = True

    def __init__(self, backbone: Backbone, layers: int, reduction: int, seed: int) -> None:
        super().__init__(backbone, layers, seed)
        last_of = {number: name for name, number in self._numbered(backbone.linear_shapes()).items()}
        for name in last_of.values():
            self._add_narrow_path(name, backbone.width, max(1, backbone.width // reduction), backbone.width)

    def touches(self, name: str) -> bool:
        return f"{name}.down" in self.parameters

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        return y + self._through_narrow_path(name, y)


class Biases(_Upper):
    """Tunes every linear layer's bias (Ben Zaken et al., BitFit)."""

    is_stackable = True

    def __init__(self, backbone: Backbone, layers: int) -> None:
        super().__init__(backbone, layers)
        shapes = backbone.linear_shapes()
        for name in self._numbered(shapes):
            self._add(f"{name}.bias", torch.zeros(shapes[name][0]))

    def touches(self, name: str) -> bool:
        return f"{name}.bias" in self.parameters

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        return y + self.parameters[f"{name}.bias"]


class Norms(_Upper):
    """Tunes every layer norm's gain and bias, as a second gain and bias on its output."""

    is_stackable = True

    def __init__(self, backbone: Backbone, layers: int) -> None:
        super().__init__(backbone, layers)
        widths = backbone.norm_widths()
        for name in self._numbered(widths):
            self._add(f"{name}.gain", torch.zeros(widths[name]))
            self._add(f"{name}.shift", torch.zeros(widths[name]))

    def touches(self, name: str) -> bool:
        return f"{name}.gain" in self.parameters

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        return y * (1 + self.parameters[f"{name}.gain"]) + self.parameters[f"{name}.shift"]


class Prefix(_Upper):
    """Puts trained keys and values before each layer's own (Li and Liang), starting from real words'."""

    def __init__(self, backbone: Backbone, layers: int, words: str, length: int) -> None:
        super().__init__(backbone, layers)
        if not isinstance(backbone.encoder, FastEncoder):
            raise ModelError("Only BERT, RoBERTa and XLM-R models take a prefix. Choose one of those.")
        start = backbone.tokenizer.start
        with torch.no_grad():
            read = backbone.encoder.encode_context(start + backbone.tokenizer.encode(words)[:length])
        self._add("prefix", read[self.first_layer :, :, len(start) :].float().clone())

    def prefix(self) -> Tensor:
        return functional.pad(self.parameters["prefix"], (0, 0, 0, 0, 0, 0, self.first_layer, 0))


class SoftPrompt(_Upper):
    """Moves the embeddings of a prompt's first `length` words, through a small encoder (Liu et al.)."""

    def __init__(self, backbone: Backbone, length: int, seed: int) -> None:
        super().__init__(backbone, backbone.depth, seed)
        self._skipped = len(backbone.tokenizer.start)
        self._add("prompt.seeds", torch.randn(length, _PROMPT_ENCODER_WIDTH, generator=self._generator))
        self._add_narrow_path("prompt", _PROMPT_ENCODER_WIDTH, _PROMPT_ENCODER_WIDTH, backbone.width)

    def touches(self, name: str) -> bool:
        return name == INPUTS

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        moves = self._through_narrow_path("prompt", self.parameters["prompt.seeds"])
        by_place = functional.pad(moves, (0, 0, self._skipped, 1))
        return y + functional.embedding(x.clamp(max=len(by_place) - 1), by_place)


class WholeWeights(Delta):
    """Tunes a copy of all the weights."""

    def __init__(self, backbone: Backbone) -> None:
        self.model = copy.deepcopy(backbone.model).requires_grad_()
        self.parameters = dict(self.model.named_parameters())


class Together(Delta):
    """Combines deltas that touch different layers."""

    def __init__(self, *parts: Delta) -> None:
        self._parts = parts
        self.first_layer = min(part.first_layer for part in parts)
        self.parameters = {name: value for part in parts for name, value in part.parameters.items()}
        self.is_stackable = all(part.is_stackable for part in parts)
        self.model = next((part.model for part in parts if part.model is not None), None)

    def touches(self, name: str) -> bool:
        return any(part.touches(name) for part in self._parts)

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        return next(part for part in self._parts if part.touches(name)).adjust(name, x, y)
