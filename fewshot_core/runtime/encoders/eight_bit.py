"""Linear layers in 8-bit integers.

Every token has a scale of its own and the integer sums are exact, so a row never depends on its batch.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...core.progress import uncharged

_ZERO = 128
_WORTH_FUSING = 4e11  # multiplications: about 5,000 tokens of roberta-base
_MOST_THREADS_TO_FUSE = 4  # the fused loops run on one, and torch's on all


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


def dequantise(parts: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
    """Return the floating-point weight and bias that compute what `parts` do on unrounded inputs."""
    scaled = parts["weight"] * parts["scales"][:, None]
    return scaled * parts["gain"], parts["bias"] + scaled @ parts["shift"]


class EightBitLinear:
    """A linear layer in 8 bits on a CPU, without gradients. `parts` are what `quantise` gives."""

    def __init__(self, parts: Mapping[str, Tensor]) -> None:
        self._weight = parts["weight"]
        # Copies, or they would keep their whole file in memory once the weight is packed.
        self._scales = parts["scales"].clone()
        self._bias = parts["bias"].clone()
        self._gain = parts["gain"].clone()
        self._shift = parts["shift"].clone()
        # What follows GELU lies mostly on one side of zero, so its levels span each token's own range.
        self._is_one_sided = len(self._gain) > len(self._scales)
        self._size, totals = self._weight.numel(), self._weight.sum(dim=1)
        self._sums, self._at_zero = totals * self._scales, (totals * _ZERO).float()
        self.is_packed = has_eight_bit_kernel()
        if self.is_packed:
            self._ones, self._zeros = torch.ones(len(totals)), torch.zeros(len(totals), dtype=torch.long)
            self._weight = torch.ops.onednn.qlinear_prepack(self._weight, [256, self._weight.shape[1]])

    def __call__(self, x: Tensor, gelu: bool = False) -> Tensor:
        assert not x.requires_grad, "tuning needs floating point"
        kernels = _FUSING.kernels_for(len(x) * self._size) if self.is_packed else None
        y = self.fused(x, kernels) if kernels else self.plain(x)
        return torch.ops.aten.gelu_(y) if gelu else y

    def plain(self, x: Tensor) -> Tensor:
        x = (x * self._gain).add_(self._shift)
        low, high = x.amin(dim=1, keepdim=True), x.amax(dim=1, keepdim=True)
        half_range = (high - low) / 2 if self._is_one_sided else torch.maximum(high, -low)
        steps = half_range.clamp_(min=1e-6).div_(127)
        middles = ((high + low) / (2 * steps)).round_() if self._is_one_sided else torch.zeros_like(steps)
        offsets = _ZERO + 0.5 - middles
        x.div_(steps).add_(offsets)
        # A rounded middle may put the largest input at 256, which would wrap round to 0. That is rare.
        if self._is_one_sided and ((high / steps + offsets >= 256) | (low / steps + offsets < 0)).any():
            x.clamp_(0, 255)
        levels = x.to(torch.uint8)
        if self.is_packed:
            y = _product(levels, _ZERO, self._weight, self._scales, self._zeros)
        else:  # slow, but a classifier that was fitted in 8 bits keeps its answers
            y = functional.linear(levels.float() - _ZERO, self._weight.float()) * self._scales
        return (y.add_(middles * self._sums) if self._is_one_sided else y).mul_(steps).add_(self._bias)

    def fused(self, x: Tensor, kernels: ModuleType) -> Tensor:
        """The same to the bit. The product is also faster without a zero point, most of all for one text."""
        levels, (steps, middles) = torch.empty(x.shape, dtype=torch.uint8), np.empty((2, len(x)), np.float32)
        inputs = (part.numpy() for part in (x.contiguous(), self._gain, self._shift))
        kernels.round_rows(*inputs, self._is_one_sided, levels.numpy(), steps, middles)
        y = _product(levels, 0, self._weight, self._ones, self._zeros)
        outputs = (part.numpy() for part in (y, self._at_zero, self._scales, self._sums, self._bias))
        kernels.restore_rows(*outputs, steps, middles)
        return y


class _Fusing:
    """Loading numba takes a second, so a process does it once it has done a few seconds' work."""

    def __init__(self) -> None:
        self._multiplications = 0

    def kernels_for(self, multiplications: int) -> ModuleType | None:
        self._multiplications += multiplications
        if self._multiplications < _WORTH_FUSING or torch.get_num_threads() > _MOST_THREADS_TO_FUSE:
            return None
        return fused_kernels()


_FUSING = _Fusing()


@cache
def fused_kernels() -> ModuleType | None:
    """None in a small install, which has no numba, and where numba has no folder to keep its code in."""
    with uncharged(), suppress(ImportError, RuntimeError, OSError):
        return import_module(".fused", __package__)
    return None


def _product(levels: Tensor, zero: int, packed: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_pointwise(
        levels, 1.0, zero, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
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
        result = _product(levels, _ZERO, packed, torch.ones(32), torch.zeros(32, dtype=torch.long))
    except (AttributeError, RuntimeError, NotImplementedError):
        return False
    return torch.equal(result, (levels.float() - _ZERO) @ weight.float().T)
