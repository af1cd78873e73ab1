"""Linear layers in 8-bit integers.

Every token has a scale of its own and the integer sums are exact, so a row never depends on its batch.
"""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_ZERO = 128
_SMALLEST_WORTH_FUSING = 100_000  # weights in one layer; no real model has fewer
# The fused loops run on one thread and torch's on all, so with many threads they suit only a few tokens.
_MOST_THREADS_TO_FUSE = 4
_FEW_TOKENS = 128


def quantise(weight: Tensor, bias: Tensor, centre: Tensor, spread: Tensor) -> dict[str, Tensor]:
    """Round a weight (outputs, inputs) to 8 bits, given its inputs' usual mean and deviation, (inputs,) each.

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
        weight = parts["weight"]
        # Copies, or they would keep their whole file in memory once the weight is packed.
        self._scales = parts["scales"].clone()
        self._bias = parts["bias"].clone()
        self._gain = parts["gain"].clone()
        self._shift = parts["shift"].clone()
        # What follows GELU lies mostly on one side of zero, so its levels span each token's own range.
        self._is_one_sided = len(self._gain) > len(self._scales)
        # numpy adds these up twenty times as fast as torch.
        totals = torch.from_numpy(weight.numpy().sum(axis=1, dtype=np.int32))
        self._sums = totals * self._scales
        self._at_zero = (totals * _ZERO).float()
        self._by_input = self._gain.numpy(), self._shift.numpy(), self._is_one_sided
        self._by_output = [part.numpy() for part in (self._at_zero, self._scales, self._sums, self._bias)]
        self._product = integer_product(weight) if has_eight_bit_kernel() else None
        self._unpacked = None if self._product else weight
        if self._product and weight.numel() >= _SMALLEST_WORTH_FUSING:
            FUSED_LOOPS.start_loading()

    def __call__(self, x: Tensor, gelu: bool = False) -> Tensor:
        assert not x.requires_grad, "tuning needs floating point"
        suits_fusing = x.shape[0] <= _FEW_TOKENS or torch.get_num_threads() <= _MOST_THREADS_TO_FUSE
        loops = FUSED_LOOPS.loaded if self._product and suits_fusing else None
        y = self.fused(x, loops) if loops else self.plain(x)
        return torch.ops.aten.gelu_.default(y) if gelu else y

    def plain(self, x: Tensor) -> Tensor:
        """Round the inputs, multiply, and scale the sums back, with torch's operators."""
        x = (x * self._gain).add_(self._shift)
        low = x.amin(dim=1, keepdim=True)
        high = x.amax(dim=1, keepdim=True)
        half_range = (high - low) / 2 if self._is_one_sided else torch.maximum(high, -low)
        steps = half_range.clamp_(min=1e-6).div_(127)
        middles = ((high + low) / (2 * steps)).round_() if self._is_one_sided else torch.zeros_like(steps)
        offsets = _ZERO + 0.5 - middles
        x.div_(steps).add_(offsets)
        # A rounded middle may put the largest input at 256, which would wrap round to 0. That is rare.
        if self._is_one_sided and ((high / steps + offsets >= 256) | (low / steps + offsets < 0)).any():
            x.clamp_(0, 255)
        y = self._centred_sums(x.to(torch.uint8)).mul_(self._scales)
        return (y.add_(middles * self._sums) if self._is_one_sided else y).mul_(steps).add_(self._bias)

    def fused(self, x: Tensor, loops: ModuleType) -> Tensor:
        """Compute what `plain` does, to the bit, with the compiled loops."""
        assert self._product
        levels, steps, middles = loops.round_rows(x.contiguous().numpy(), *self._by_input)
        y = self._product(torch.from_numpy(levels))
        loops.restore_rows(y.numpy(), *self._by_output, steps, middles)
        return y

    def _centred_sums(self, levels: Tensor) -> Tensor:
        if self._product:
            return self._product(levels).sub_(self._at_zero)
        # This is slow, but a classifier that was fitted in 8 bits keeps its answers on any processor.
        assert self._unpacked is not None
        return functional.linear(levels.float() - _ZERO, self._unpacked.float())


class _MatrixProduct:
    """Multiplies uint8 inputs by an int8 weight (outputs, inputs) on oneDNN, giving the sums as floats.

    It is given no zero point, which would make it slower, most of all for one text.
    """

    def __init__(self, weight: Tensor) -> None:
        self._weight = torch.ops.onednn.qlinear_prepack(weight, [256, weight.shape[1]])
        self._scales = torch.ones(len(weight))
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, levels: Tensor) -> Tensor:
        inputs = levels, 1.0, 0, self._weight, self._scales, self._zero_points, None
        return torch.ops.onednn.qlinear_pointwise(*inputs, 1.0, 0, torch.float32, "none", [], "")


class _PointwiseConvolution:
    """Gives the same sums as `_MatrixProduct`, by a 1x1 convolution in which each token is a pixel."""

    _GEOMETRY = [1, 1], [0, 0], [1, 1], 1  # stride, padding, dilation and groups

    def __init__(self, weight: Tensor) -> None:
        self._outputs = len(weight)
        self._scales = torch.ones(len(weight))
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)
        usual_shape = [1, weight.shape[1], 256, 1]
        self._weight = torch.ops.onednn.qconv_prepack(
            weight[:, :, None, None], self._scales, 1.0, 0, *self._GEOMETRY, usual_shape
        )

    def __call__(self, levels: Tensor) -> Tensor:
        tokens, width = levels.shape
        image = levels.as_strided((1, width, tokens, 1), (tokens * width, 1, width, width))
        inputs = image, 1.0, 0, self._weight, self._scales, self._zero_points, None, *self._GEOMETRY
        sums = torch.ops.onednn.qconv_pointwise.default(*inputs, 1.0, 0, torch.float32, "none", [], "")
        return sums.as_strided((tokens, self._outputs), (self._outputs, 1))


def integer_product(weight: Tensor) -> Callable[[Tensor], Tensor]:
    """Return a function from uint8 inputs (tokens, inputs) to their exact products with an int8 weight.

    With AVX2 alone, oneDNN's matrix product lays the weight out again at every call, which takes longer than
    a short text's arithmetic. Its convolution does not.
    """
    if torch.backends.cpu.get_cpu_capability() == "AVX2":
        return _PointwiseConvolution(weight)
    return _MatrixProduct(weight)


@cache
def has_eight_bit_kernel() -> bool:
    """Try oneDNN's 8-bit operators, which are private to torch and known to be fast only on x86."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    weight = (torch.arange(32 * 64).reshape(32, 64) % 128 - 63).to(torch.int8)
    levels = (255 - torch.arange(5 * 64).reshape(5, 64) % 200).to(torch.uint8)
    try:
        sums = integer_product(weight)(levels)
    except (AttributeError, RuntimeError, NotImplementedError):
        return False
    return torch.equal(sums, levels.float() @ weight.float().T)


class _FusedLoops:
    """Loads the compiled loops on a thread of its own, since that takes from half a second to several."""

    def __init__(self) -> None:
        self.loaded: ModuleType | None = None
        self._loader = threading.Thread(target=self._load, name="fused-loops")
        self._is_started = threading.Lock()

    def start_loading(self) -> None:
        if self._is_started.acquire(blocking=False):
            self._loader.start()

    def wait(self) -> ModuleType | None:
        """Return the loops, or None where numba is missing or has no folder to keep its code in."""
        self.start_loading()
        self._loader.join()
        return self.loaded

    def _load(self) -> None:
        with suppress(ImportError, RuntimeError, OSError):
            self.loaded = import_module(".fused", __package__)


FUSED_LOOPS = _FusedLoops()
