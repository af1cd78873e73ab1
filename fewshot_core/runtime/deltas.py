"""What tuning changes. The shared model's own weights never do."""

import copy
import math
import re
from typing import Any

import torch
from torch import Tensor, nn

from ..core.errors import ModelError

_LAYER_NUMBER = re.compile(r"\.(?:layer|layers)\.(\d+)\.")


class LowRank:
    """An adapter (Hu et al., LoRA) for every linear layer in the top `layers` blocks."""

    def __init__(self, model: Any, layers: int, rank: int, seed: int) -> None:
        linears = {name: module for name, module in model.named_modules() if isinstance(module, nn.Linear)}
        numbers = {name: int(found[1]) for name in linears if (found := _LAYER_NUMBER.search(name))}
        if not numbers:
            raise ModelError("The layers of this model cannot be tuned. Choose a RoBERTa model.")
        self.model, self.first_layer = model, max(0, max(numbers.values()) + 1 - layers)
        self.parameters: dict[str, Tensor] = {}
        generator = torch.Generator().manual_seed(seed)
        for name in (name for name, number in numbers.items() if number >= self.first_layer):
            outputs, inputs = linears[name].weight.shape
            down = (torch.rand(rank, inputs, generator=generator) * 2 - 1) / math.sqrt(inputs)
            for suffix, start in (("down", down), ("up", torch.zeros(outputs, rank))):
                self.parameters[f"{name}.{suffix}"] = start.to(model.device).requires_grad_()

    def touches(self, name: str) -> bool:
        return f"{name}.down" in self.parameters

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        return y + x.float() @ self.parameters[f"{name}.down"].T @ self.parameters[f"{name}.up"].T


class WholeWeights:
    """A copy of all the weights."""

    first_layer = 0

    def __init__(self, model: Any) -> None:
        self.model = copy.deepcopy(model).requires_grad_()
        self.parameters: dict[str, Tensor] = dict(self.model.named_parameters())

    def touches(self, name: str) -> bool:
        return False

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        return y
