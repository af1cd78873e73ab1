"""Multi-head attention over a batch whose tokens are the rows of one (rows, hidden) matrix."""

import threading
from collections.abc import Sequence
from contextlib import ContextDecorator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from ..gpu.transfers import to_device
from . import cuda_kernels
from .shapes import LENGTH_STEP

# The keys and values of some demonstrations, or of a trained prefix: (layers, 2, tokens, hidden).
Context = Tensor
# Flash attention works in tiles of 128 tokens, so the masked kernel is the faster one on short prompts.
_LONGEST_WITHOUT_FLASH = 64


class _WithoutCudnn(ContextDecorator):
    """Switches cuDNN's attention off while any of our passes runs, and back afterwards.

    Its gradient is NaN for a masked row whose scores are all far below zero (pytorch issue 196678). The
    switch is global and passes of different threads interleave, so they are counted.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._passes = 0
        self._was_enabled = False

    def __enter__(self) -> None:
        with self._lock:
            if not self._passes:
                self._was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
                torch.backends.cuda.enable_cudnn_sdp(False)
            self._passes += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._passes -= 1
            if not self._passes:
                torch.backends.cuda.enable_cudnn_sdp(self._was_enabled)


_WITHOUT_CUDNN = _WithoutCudnn()


def without_cudnn_attention() -> _WithoutCudnn:
    """Return the context, or decorator, inside which every forward pass must run."""
    return _WITHOUT_CUDNN


@dataclass(frozen=True)
class AttentionOptions:
    """What all the layers' attention has in common during one pass."""

    heads: int
    dtype: torch.dtype
    position_bias: Tensor | None = None  # (heads, positions, positions), added to the scores
    contexts: Sequence[Context | None] | None = None  # by sequence, what it attends to besides itself
    dropout: float = 0.0

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
        """Attend within each sequence. The inputs and the result are (sequences, tokens, hidden)."""
        queries, keys, values = (
            x.view(*x.shape[:2], self.heads, -1).transpose(1, 2) for x in (queries, keys, values)
        )
        attended = functional.scaled_dot_product_attention(queries, keys, values, bias, self.dropout)
        return attended.transpose(1, 2).flatten(2)


class PackedAttention:
    """Attends one sequence at a time, which costs a CPU nothing extra and keeps sequences independent."""

    def __init__(self, lengths: Sequence[int], options: AttentionOptions) -> None:
        self._lengths = list(lengths)
        self._options = options
        self._contexts = options.contexts or [None] * len(lengths)

    def __call__(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Return the attended values. `queries` are those of every token, or of one in each sequence."""
        position_bias = self._options.position_bias
        is_every_token = queries.shape[0] == keys.shape[0]
        all_queries = queries.split_with_sizes(self._lengths if is_every_token else [1] * len(self._lengths))
        all_keys = keys.split_with_sizes(self._lengths)
        all_values = values.split_with_sizes(self._lengths)
        attended = []
        for query, key, value, context in zip(all_queries, all_keys, all_values, self._contexts, strict=True):
            if context is not None:
                key = torch.cat([context[layer, 0], key])
                value = torch.cat([context[layer, 1], value])
            bias = None
            if position_bias is not None:
                bias = position_bias[None, :, : len(query), : len(key)].to(query.dtype)
            attended.append(self._options.attend(query[None], key[None], value[None], bias)[0])
        return attended[0] if len(attended) == 1 else torch.cat(attended)


class PaddedAttention:
    """Attends all sequences in one call, since a GPU pays for each call. Padding is never attended to."""

    def __init__(self, is_real: Tensor, options: AttentionOptions) -> None:
        """`is_real` (sequences, tokens) is false at the padding."""
        self._count, length = is_real.shape
        self._options = options
        self._contexts = _PaddedContexts.of(options.contexts, is_real)
        is_plain = not (self._contexts or options.dropout) and options.position_bias is None
        self._lengths = None
        if is_plain and is_real.is_cuda and length > _LONGEST_WITHOUT_FLASH:
            self._lengths = is_real.sum(dim=1, dtype=torch.int32)
        if self._contexts:
            is_real = torch.cat([self._contexts.is_real, is_real], dim=1)
        self._bias = _padding_bias(is_real, options.dtype)
        if options.position_bias is not None:
            self._bias = options.position_bias[None, :, :length, :length].to(options.dtype) + self._bias

    def __call__(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Return the attended values. `queries` are those of every token, or of one in each sequence."""
        heads = self._options.heads
        if self._lengths is not None and len(queries) == len(keys) and _suits_flash(queries, heads):
            shape = self._count, -1, heads, queries.shape[1] // heads
            attended = cuda_kernels.attend_real_keys(
                queries.view(shape), keys.view(shape), values.view(shape), self._lengths
            )
            return attended.view(queries.shape)
        queries, keys, values = (x.unflatten(0, (self._count, -1)) for x in (queries, keys, values))
        if self._contexts:
            earlier_keys, earlier_values = self._contexts.in_layer(layer)
            keys = torch.cat([earlier_keys, keys], dim=1)
            values = torch.cat([earlier_values, values], dim=1)
        return self._options.attend(queries, keys, values, self._bias).flatten(0, 1)


def _suits_flash(queries: Tensor, heads: int) -> bool:
    return cuda_kernels.can_use(queries) and cuda_kernels.has_flash_attention(queries.shape[1] // heads)


@dataclass(frozen=True)
class _PaddedContexts:
    """The distinct contexts of a batch, padded to one length."""

    stacked: Tensor  # (layers, 2, distinct, tokens, hidden)
    chosen: Tensor | None  # each sequence's context, or None where all have the same
    is_real: Tensor  # (sequences, tokens)

    @classmethod
    def of(cls, contexts: Sequence[Context | None] | None, is_real: Tensor) -> "_PaddedContexts | None":
        distinct = {id(context): context for context in contexts or () if context is not None}
        if not (contexts and distinct):
            return None
        count = len(is_real)
        first = next(iter(distinct.values()))
        if all(context is first for context in contexts):
            return cls(first[:, :, None], None, is_real.new_ones(count, first.shape[2]))
        numbers = {key: number for number, key in enumerate(distinct)}
        choices = np.zeros((2, count), np.int64)
        for row, context in enumerate(contexts):
            if context is not None:
                choices[:, row] = numbers[id(context)], context.shape[2]
        chosen, sizes = to_device(choices, is_real.device)
        stacked = pad_sequence([context.movedim(2, 0) for context in distinct.values()], batch_first=True)
        places = torch.arange(stacked.shape[1], device=is_real.device)
        return cls(stacked.permute(2, 3, 0, 1, 4), chosen, places < sizes[:, None])

    def in_layer(self, layer: int) -> Tensor:
        """Return each sequence's keys and values, (2, sequences, tokens, hidden)."""
        if self.chosen is None:
            return self.stacked[layer].expand(-1, len(self.is_real), -1, -1)
        return self.stacked[layer].index_select(1, self.chosen)


def _padding_bias(is_real: Tensor, dtype: torch.dtype) -> Tensor:
    """Return what to add to the scores, (sequences, 1, 1, tokens): minus infinity at the padding."""
    count, length = is_real.shape
    # CUDA's kernel needs aligned rows, and would otherwise copy the bias in every layer.
    aligned = torch.zeros(count, length + -length % LENGTH_STEP, dtype=dtype, device=is_real.device)
    return aligned[:, :length].masked_fill_(~is_real, -torch.inf)[:, None, None]
