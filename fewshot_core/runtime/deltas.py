"""What tuning changes. The shared model's own weights never do."""

import copy
import math
import re

import torch
from torch import Tensor

from ..core.errors import ModelError
from .model import Backbone

_LAYER_NUMBER = re.compile(r"\.(?:layer|layers)\.(\d+)\.")


class LowRank:
    """An adapter (Hu et al., LoRA) for every linear layer in the top `layers` blocks."""

    model = None

    def __init__(self, backbone: Backbone, layers: int, rank: int, seed: int) -> None:
        shapes = backbone.linear_shapes()
        numbers = {name: int(found[1]) for name in shapes if (found := _LAYER_NUMBER.search(name))}
        if not numbers:
            raise ModelError("The layers of this model cannot be tuned. Choose a RoBERTa model.")
        self.first_layer = max(0, max(numbers.values()) + 1 - layers)
        self.parameters: dict[str, Tensor] = {}
        generator = torch.Generator().manual_seed(seed)
        for name in (name for name, number in numbers.items() if number >= self.first_layer):
            outputs, inputs = shapes[name]
            down = (torch.rand(rank, inputs, generator=generator) * 2 - 1) / math.sqrt(inputs)
            for suffix, start in (("down", down), ("up", torch.zeros(outputs, rank))):
                self.parameters[f"{name}.{suffix}"] = start.to(backbone.hardware.device).requires_grad_()

    def touches(self, name: str) -> bool:
        return f"{name}.down" in self.parameters

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        return y + x.float() @ self.parameters[f"{name}.down"].T @ self.parameters[f"{name}.up"].T


class WholeWeights:
    """A copy of all the weights."""

    first_layer = 0

    def __init__(self, backbone: Backbone) -> None:
        self.model = copy.deepcopy(backbone.model).requires_grad_()
        self.parameters: dict[str, Tensor] = dict(self.model.named_parameters())

    def touches(self, name: str) -> bool:
        return False

    def adjust(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        return y
