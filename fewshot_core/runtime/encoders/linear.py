"""Frozen linear layers on the fastest kernel that the hardware has. Nearly all the time is spent here."""

from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ...core.lazy import cached_property
from ...core.progress import uncharged
from ..protocols import Delta


class Kernel:
    """x @ weight.T + bias, optionally followed by GELU, without gradients."""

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
        y = functional.linear(x, self._weight, self._bias)
        return functional.gelu(y) if gelu else y


def _onednn_is_faster() -> bool:
    """The default product makes poor use of AVX-512 on AMD processors; with AVX2 alone it is the faster one.

    This is a rule and not a race, so that one seed gives one result from run to run.
    """
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


@cache
def _onednn_works(dtype: torch.dtype) -> bool:
    """These operators are private to torch and absent on some processors, so try them before use."""
    weight = torch.linspace(-1, 1, 64 * 32).reshape(32, 64).to(dtype)
    x, bias = weight[:5].contiguous(), weight[:, 0].contiguous()
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
        result = torch.ops.mkldnn._linear_pointwise(x, packed, bias, "gelu", [], "none")
    except (AttributeError, RuntimeError, NotImplementedError):
        return False
    expected = functional.gelu(functional.linear(x.float(), weight.float(), bias.float()))
    return torch.allclose(result.float(), expected, rtol=0.02, atol=0.02)


class FrozenLinear:
    """A layer of the shared model. Gradients pass through it to its input, never to its weights."""

    def __init__(self, name: str, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> None:
        self.name, self._weight, self._bias, self._dtype = name, weight, bias, dtype

    @cached_property
    def kernel(self) -> Kernel:
        """Made at first use, since it may copy the weights, and a tuned source runs only the upper layers."""
        with uncharged():
            return Kernel(self._weight, self._bias, self._dtype)

    @cached_property
    def transposed(self) -> Kernel:
        return Kernel(self._weight.T, None, self._dtype)

    def __call__(self, x: Tensor, delta: Delta | None = None, gelu: bool = False) -> Tensor:
        """A delta adjusts the output before the activation."""
        is_adjusted = delta is not None and delta.touches(self.name)
        if not (is_adjusted or x.requires_grad):
            return self.kernel(x, gelu)
        y = _ThroughFrozen.apply(x, self)
        y = delta.adjust(self.name, x, y) if delta and is_adjusted else y
        return functional.gelu(y) if gelu else y


class _ThroughFrozen(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: FrozenLinear) -> Tensor:
        context.layer, context.dtype = layer, x.dtype
        return layer.kernel(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.transposed(gradient).to(context.dtype), None
