"""Frozen linear layers on the fastest kernel that the hardware has. Nearly all the time is spent here."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ...core.lazy import cached_property
from ...core.progress import uncharged
from . import cuda_kernels


class Kernel:
    """Computes x @ weight.T + bias, optionally followed by GELU."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        self.dtype = dtype
        self._bias = None if bias is None else bias.detach().to(dtype)
        self._weight = weight.detach().to(dtype)
        self.is_packed = weight.device.type == "cpu" and _onednn_is_faster() and _onednn_works(dtype)
        if self.is_packed:
            # Laid out once for oneDNN; the default product repacks the weights at every call.
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight.contiguous(), 256)

    def __call__(self, x: Tensor, gelu: bool = False) -> Tensor:
        x = x.to(self.dtype)
        if self.is_packed:
            activation, algorithm = ("gelu", "none") if gelu else ("none", "")
            return torch.ops.mkldnn._linear_pointwise(
                x.contiguous(), self._weight, self._bias, activation, [], algorithm
            )
        if gelu and self._bias is not None and cuda_kernels.can_use(x) and cuda_kernels.has_linear_gelu():
            return cuda_kernels.linear_gelu(x, self._weight, self._bias)
        y = functional.linear(x, self._weight, self._bias)
        return functional.gelu(y) if gelu else y


def _onednn_is_faster() -> bool:
    """Return whether to use oneDNN, since the default product makes poor use of AVX-512 on AMD processors.

    This is a rule and not a race, so that one seed gives one result from run to run.
    """
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


@cache
def _onednn_works(dtype: torch.dtype) -> bool:
    """Try oneDNN's operators, which are private to torch and absent on some processors."""
    weight = torch.linspace(-1, 1, 64 * 32).reshape(32, 64).to(dtype)
    x = weight[:5].contiguous()
    bias = weight[:, 0].contiguous()
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
        result = torch.ops.mkldnn._linear_pointwise(x, packed, bias, "gelu", [], "none")
    except (AttributeError, RuntimeError, NotImplementedError):
        return False
    expected = functional.gelu(functional.linear(x.float(), weight.float(), bias.float()))
    return torch.allclose(result.float(), expected, rtol=0.02, atol=0.02)


class FrozenLinear:
    """Linear layers of the shared model, side by side. Gradients reach their input, never their weights."""

    def __init__(self, layers: Sequence[tuple[Tensor, Tensor]], dtype: torch.dtype) -> None:
        self._layers = layers
        self._dtype = dtype

    @cached_property
    def kernel(self) -> Kernel:
        """The product, made at first use: it may copy the weights, and training needs only upper layers."""
        with uncharged():
            return Kernel(*self._joined(), self._dtype)

    @cached_property
    def transposed(self) -> Kernel:
        """The product that carries a gradient from the output to the input."""
        return Kernel(self._joined()[0].T, None, self._dtype)

    def __call__(self, x: Tensor, gelu: bool = False) -> Tensor:
        if not (x.requires_grad and self.kernel.is_packed):
            return self.kernel(x, gelu)
        y = _ThroughPacked.apply(x, self)
        return functional.gelu(y) if gelu else y

    def _joined(self) -> tuple[Tensor, Tensor]:
        if len(self._layers) == 1:
            return self._layers[0]
        weights, biases = zip(*self._layers, strict=True)
        return torch.cat(weights), torch.cat(biases)


class _ThroughPacked(torch.autograd.Function):
    """Gives oneDNN's product the gradient that it lacks."""

    @staticmethod
    def forward(context: Any, x: Tensor, layer: FrozenLinear) -> Tensor:
        context.layer = layer
        context.dtype = x.dtype
        return layer.kernel(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.transposed(gradient).to(context.dtype), None
