"""Low-rank adapters (Hu et al., LoRA): a model is tuned through them, and its own weights never change."""

import math
import re

import torch
from torch import Tensor, nn

_LAYER_NUMBER = re.compile(r"\.(?:layer|layers)\.(\d+)\.")


class Adapters:
    """One adapter for every linear layer in the top `layers` blocks, under that layer's module name."""

    def __init__(self, model: nn.Module, layers: int, rank: int, seed: int) -> None:
        linears = {name: module for name, module in model.named_modules() if isinstance(module, nn.Linear)}
        numbers = {name: int(found[1]) for name in linears if (found := _LAYER_NUMBER.search(name))}
        self.first_layer = max(0, max(numbers.values(), default=0) + 1 - layers)
        self.names = [name for name, number in numbers.items() if number >= self.first_layer]
        self.parameters: dict[str, Tensor] = {}
        generator = torch.Generator().manual_seed(seed)
        for name in self.names:
            outputs, inputs = linears[name].weight.shape
            down = (torch.rand(rank, inputs, generator=generator) * 2 - 1) / math.sqrt(inputs)
            for suffix, start in (("down", down), ("up", torch.zeros(outputs, rank))):
                self.parameters[f"{name}.{suffix}"] = start.to(linears[name].weight.device).requires_grad_()

    def change(self, name: str, x: Tensor) -> Tensor | None:
        """What the adapter of layer `name` adds to that layer's output for `x`."""
        if (down := self.parameters.get(f"{name}.down")) is None:
            return None
        return x.float() @ down.T @ self.parameters[f"{name}.up"].T
