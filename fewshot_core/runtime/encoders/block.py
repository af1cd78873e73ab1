"""One transformer layer of the fast forward pass."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ...core.progress import checkpoint
from ..cores import CORES
from ..protocols import Delta
from .eight_bit import EightBitLinear
from .linear import FrozenLinear
from .weights import Weights


@dataclass(frozen=True)
class Pass:
    """What all the layers have in common during one forward pass."""

    attend: Callable[[int, Tensor, Tensor, Tensor], Tensor]  # layer, queries, keys, values
    delta: Delta | None = None
    dropout: float = 0.0

    def touches(self, name: str) -> bool:
        return self.delta is not None and self.delta.touches(name)

    def adjusted(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        """Return the output `y` of the layer with this name, as the delta changes it."""
        if self.delta is None or not self.delta.touches(name):
            return y
        return self.delta.adjust(name, x, y).to(y.dtype)

    def dropped(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.dropout) if self.dropout else x


class Norm:
    """A layer norm, with its weights in the precision of the states."""

    def __init__(self, weights: Weights, name: str, dtype: torch.dtype) -> None:
        self._name = name
        self._gain, self._bias = (tensor.to(dtype) for tensor in weights.layer(name))
        self._epsilon = weights.config.get("layer_norm_eps", 1e-12)

    def __call__(self, x: Tensor, current: Pass | None = None) -> Tensor:
        y = functional.layer_norm(x, x.shape[-1:], self._gain, self._bias, self._epsilon)
        return current.adjusted(self._name, x, y) if current else y


class Product:
    """One matrix product that stands for one linear layer, or for several with the same input."""

    def __init__(self, names: Sequence[str], layer: FrozenLinear | EightBitLinear) -> None:
        self._names = names
        self._layer = layer

    def __call__(self, x: Tensor, current: Pass, gelu: bool = False) -> Sequence[Tensor]:
        """Return each layer's output. A delta adjusts it before the activation."""
        if current.delta is None or not any(map(current.touches, self._names)):
            return self._by_layer(self._layer(x, gelu))
        y = self._layer(x)
        # Rounding to 8 bits magnifies float32's last digit, which in an adapter varies with the batch.
        dtype = torch.float64 if isinstance(self._layer, EightBitLinear) else y.dtype
        x = x.to(dtype)
        outputs = [
            current.adjusted(name, x, output.to(dtype)).to(y.dtype)
            for name, output in zip(self._names, self._by_layer(y), strict=True)
        ]
        return [functional.gelu(output) for output in outputs] if gelu else outputs

    def _by_layer(self, y: Tensor) -> Sequence[Tensor]:
        return y.chunk(len(self._names), dim=1) if len(self._names) > 1 else (y,)


class Block:
    """Attention and a feed-forward network, each followed by a residual sum and a layer norm."""

    def __init__(
        self,
        weights: Weights,
        number: int,
        dtype: torch.dtype,
        eight_bit: Mapping[str, EightBitLinear] | None,
    ) -> None:
        def product(*names: str) -> Product:
            if eight_bit:
                return Product(names, eight_bit[names[0]])
            return Product(names, FrozenLinear([weights.layer(name) for name in names], dtype))

        (query, key, value, merge, widen, narrow), norms = weights.block(number)
        self._number = number
        self._is_in_eight_bits = bool(eight_bit)
        # Joining the three saves a GPU two calls. A CPU would only gain a second copy of their weights.
        self._is_joined = self._is_in_eight_bits or weights.device.type != "cpu"
        if self._is_joined:
            self._projections = [product(query, key, value)]
        else:
            self._projections = [product(query), product(key), product(value)]
        self._merge = product(merge)
        self._widen = product(widen)
        self._narrow = product(narrow)
        self._first_norm, self._second_norm = (Norm(weights, name, dtype_of_sums(dtype)) for name in norms)

    def __call__(
        self, states: Tensor, current: Pass, rows: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the new states, only those of `rows` if it is given, and this layer's keys and values."""
        checkpoint()
        # On a GPU, hooks run on autograd's one thread for that device, where a wait would block all others.
        if states.requires_grad and states.is_cpu:
            states.register_hook(lambda _: checkpoint())
        with CORES.those_free() if self._is_in_eight_bits else nullcontext():
            queries, keys, values = self._project(states, current, rows)
            attended = current.attend(self._number, queries, keys, values)
            (merged,) = self._merge(attended, current)
            states = self._first_norm(_only(states, rows) + current.dropped(merged), current)
            (widened,) = self._widen(states, current, gelu=True)
            (narrowed,) = self._narrow(widened, current)
            return self._second_norm(states + current.dropped(narrowed), current), keys, values

    def _project(self, states: Tensor, current: Pass, rows: Tensor | None) -> Sequence[Tensor]:
        if self._is_joined:
            queries, keys, values = self._projections[0](states, current)
            return _only(queries, rows), keys, values
        query, key, value = self._projections
        return *query(_only(states, rows), current), *key(states, current), *value(states, current)


def dtype_of_sums(dtype: torch.dtype) -> torch.dtype:
    """Return the precision of residual sums and norms. bfloat16 has too few digits for them."""
    return torch.float16 if dtype == torch.float16 else torch.float32


def _only(states: Tensor, rows: Tensor | None) -> Tensor:
    return states if rows is None else states.index_select(0, rows)
