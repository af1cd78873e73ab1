"""Linear layers in 8-bit integers.

Every token has a scale of its own and the integer sums are exact, so a row never depends on its batch.
"""

from collections.abc import Mapping
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from ..protocols import Delta

_ZERO = 128


def quantise(weight: Tensor, bias: Tensor, centre: Tensor, spread: Tensor) -> dict[str, Tensor]:
    """(outputs, inputs), (outputs,), and the inputs' usual mean and deviation, (inputs,) each.

    A few inputs are far larger than the rest, and would take up the whole range. So the mean goes into
    the bias, and half of each input's size into its weights (Xiao et al., SmoothQuant).
    """
    balance = (spread.clamp(min=1e-4) / weight.square().mean(dim=0).sqrt().clamp(min=1e-4)).sqrt()
    # Coarse steps, so that the last digits of a measurement do not change the integers.
    balance = 2 ** (balance.log2() * 2).round().div(2)
    step = 2 ** (spread.clamp(min=1e-4).log2().round() - 1)
    centre = (centre / step).round() * step
    scaled = weight * balance
    # Without VNNI, neighbouring products are added in 16 bits. Those sums must not overflow.
    pairs = functional.pad(scaled, (0, scaled.shape[1] % 2)).unflatten(1, (-1, 2)).sum(dim=2).abs()
    scales = (torch.maximum(scaled.abs().amax(dim=1), pairs.amax(dim=1)) / 127).clamp(min=1e-12)
    return {
        "weight": (scaled / scales[:, None]).round().to(torch.int8),
        "scales": scales,
        "bias": (bias.double() + weight.double() @ centre.double()).float(),
        "gain": 1 / balance,
        "shift": -centre / balance,
    }


class EightBitLinear:
    """Without gradients. `parts` are what `quantise` gives."""

    def __init__(self, parts: Mapping[str, Tensor], device: torch.device) -> None:
        self._weight = parts["weight"].to(device)
        # Copies, or they would keep their whole file in memory once the weight is packed.
        self._scales, self._bias, self._gain, self._shift = (
            parts[name].to(device, copy=True) for name in ("scales", "bias", "gain", "shift")
        )
        # What follows GELU lies mostly on one side of zero, so its levels span each token's own range.
        self._sums = self._weight.sum(dim=1) * self._scales if len(self._gain) > len(self._scales) else None
        self.is_packed = device.type == "cpu" and has_eight_bit_kernel()
        if self.is_packed:
            self._zeros = torch.zeros(len(self._weight), dtype=torch.long)
            self._weight = torch.ops.onednn.qlinear_prepack(self._weight, [256, self._weight.shape[1]])

    def __call__(self, x: Tensor, delta: Delta | None = None, gelu: bool = False) -> Tensor:
        assert delta is None, "tuning needs floating point"
        x = (x * self._gain).add_(self._shift)
        low, high = x.amin(dim=1, keepdim=True), x.amax(dim=1, keepdim=True)
        half_range = torch.maximum(high, -low) if self._sums is None else (high - low) / 2
        steps = half_range.clamp_(min=1e-6).div_(127)
        middles = torch.zeros_like(steps) if self._sums is None else ((high + low) / (2 * steps)).round_()
        offsets = _ZERO + 0.5 - middles
        x.div_(steps).add_(offsets)
        # A rounded middle may put the largest input at 256, which would wrap round to 0. That is rare.
        if self._sums is not None and ((high / steps + offsets >= 256) | (low / steps + offsets < 0)).any():
            x.clamp_(0, 255)
        levels = x.to(torch.uint8)
        if self.is_packed:
            y = _product(levels, self._weight, self._scales, self._zeros)
        else:  # slow, but a classifier that was fitted in 8 bits keeps its answers
            y = functional.linear(levels.float() - _ZERO, self._weight.float()) * self._scales
        y = (y if self._sums is None else y.add_(middles * self._sums)).mul_(steps).add_(self._bias)
        return torch.ops.aten.gelu_(y) if gelu else y


def _product(levels: Tensor, packed: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_pointwise(
        levels, 1.0, _ZERO, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )


@cache
def has_eight_bit_kernel() -> bool:
    """These operators are private to torch, and only x86's are known to be fast. So they are tried first."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    weight = (torch.arange(32 * 64).reshape(32, 64) % 128 - 63).to(torch.int8)
    levels = (255 - torch.arange(5 * 64).reshape(5, 64) % 200).to(torch.uint8)
    try:
        packed = torch.ops.onednn.qlinear_prepack(weight, [256, 64])
        result = _product(levels, packed, torch.ones(32), torch.zeros(32, dtype=torch.long))
    except (AttributeError, RuntimeError, NotImplementedError):
        return False
    return torch.equal(result, (levels.float() - _ZERO) @ weight.float().T)
