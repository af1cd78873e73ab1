"""How a batch of prompts becomes the rows of one (rows, hidden) matrix.

This is the part of the forward pass that depends on the device. A CPU pays for every row, so its prompts
are packed end to end. A GPU pays for every call, so its prompts are padded to one length.
"""

from collections.abc import Callable, Sequence
from copy import copy
from itertools import accumulate, chain

import numpy as np
import torch
from torch import Tensor

from ...prompts.tokenizer import Prompt
from ..gpu.graphs import Replays
from ..gpu.transfers import to_device
from .attention import AttentionOptions, PackedAttention, PaddedAttention
from .shapes import as_padded_array, is_small, padded_shape

# States (sequences, tokens, hidden) and which tokens are real (sequences, tokens) -> (sequences, width).
Pooling = Callable[[Tensor, Tensor], Tensor]
# The columns of a padded batch's table that stand before its tokens.
_LENGTH, _MASK, _FIRST_POSITION, _TOKENS = range(4)


class BatchLayout:
    """The prompts of one batch. With `skips_contexts`, each starts after its demonstrations."""

    def __init__(self, prompts: Sequence[Prompt], skips_contexts: bool) -> None:
        self._starts = [prompt.context * skips_contexts for prompt in prompts]
        self._sequences = [prompt.body if skips_contexts else prompt.tokens for prompt in prompts]
        self._masks = [prompt.mask - start for prompt, start in zip(prompts, self._starts, strict=True)]
        self.lengths = [len(tokens) for tokens in self._sequences]


class PackedLayout(BatchLayout):
    """Prompts that lie end to end, without padding."""

    def tokens_and_positions(self) -> tuple[Tensor, Tensor]:
        """Return each row's token id, and its position in its prompt."""
        spans = zip(self._starts, self.lengths, strict=True)
        tokens = np.fromiter(chain.from_iterable(self._sequences), np.int64)
        positions = np.concatenate([np.arange(start, start + length) for start, length in spans])
        return torch.from_numpy(tokens), torch.from_numpy(positions)

    def mask_rows(self) -> Tensor:
        """Return the row of each prompt's mask."""
        first_rows = accumulate(self.lengths[:-1], initial=0)
        return torch.tensor([first + mask for first, mask in zip(first_rows, self._masks, strict=True)])

    def attention(self, options: AttentionOptions) -> PackedAttention:
        return PackedAttention(self.lengths, options)

    def split(self, states: Tensor) -> Sequence[Tensor]:
        """Return each prompt's own rows, (tokens, hidden)."""
        return states.split(self.lengths)

    def join(self, by_prompt: Sequence[Tensor]) -> Tensor:
        """Return the matrix that `split` would take apart into these."""
        return torch.cat(list(by_prompt))

    def pool(self, states: Tensor, pooling: Pooling) -> Tensor:
        """Return one vector for each prompt."""
        whole = torch.ones(1, max(self.lengths), dtype=torch.bool)
        return torch.cat([pooling(own[None], whole[:, : len(own)]) for own in self.split(states)])

    def run(self, compute: Callable[..., Tensor], _replays: Replays | None, *inputs: Tensor) -> Tensor:
        """Return `compute(layout, *inputs)`, which has one row for each prompt."""
        return compute(self, *inputs)


class PaddedLayout(BatchLayout):
    """Prompts padded to one length. All that the device needs of them is sent in one table."""

    def __init__(
        self, prompts: Sequence[Prompt], skips_contexts: bool, device: torch.device, most_tokens: int
    ) -> None:
        super().__init__(prompts, skips_contexts)
        self._shape = padded_shape(self.lengths, device, most_tokens)
        self._is_small = is_small(len(prompts), max(self.lengths))
        headers = list(zip(self.lengths, self._masks, self._starts, strict=True))
        header = as_padded_array(headers, 0, (self._shape[0], _TOKENS))
        self._table = to_device(np.hstack([header, as_padded_array(self._sequences, 0, self._shape)]), device)

    def tokens_and_positions(self) -> tuple[Tensor, Tensor]:
        """Return each row's token id, and its position in its prompt."""
        positions = (self._table[:, _FIRST_POSITION, None] + self._places()) * self._is_real()
        return self._table[:, _TOKENS:].flatten(), positions.flatten()

    def mask_rows(self) -> Tensor:
        """Return the row of each prompt's mask."""
        count, length = self._shape
        return torch.arange(0, count * length, length, device=self._table.device) + self._table[:, _MASK]

    def attention(self, options: AttentionOptions) -> PaddedAttention:
        return PaddedAttention(self._is_real(), options)

    def split(self, states: Tensor) -> Sequence[Tensor]:
        """Return each prompt's own rows, (tokens, hidden)."""
        by_prompt = states.unflatten(0, self._shape)
        return [by_prompt[number, :length] for number, length in enumerate(self.lengths)]

    def join(self, by_prompt: Sequence[Tensor]) -> Tensor:
        """Return the matrix that `split` would take apart into these. Its padding repeats the first row."""
        ends = accumulate(self.lengths)
        rows = [range(end - length, end) for end, length in zip(ends, self.lengths, strict=True)]
        chosen = to_device(as_padded_array(rows, 0, self._shape).ravel(), self._table.device)
        return torch.cat(list(by_prompt)).index_select(0, chosen)

    def pool(self, states: Tensor, pooling: Pooling) -> Tensor:
        """Return one vector for each prompt."""
        return pooling(states.unflatten(0, self._shape), self._is_real())

    def run(self, compute: Callable[..., Tensor], replays: Replays | None, *inputs: Tensor) -> Tensor:
        """Return `compute(layout, *inputs)` with one row for each prompt, from a graph if that is faster."""

        def from_table(table: Tensor, *given: Tensor) -> Tensor:
            layout = copy(self)
            layout._table = table
            return compute(layout, *given)

        if replays is not None and self._is_small:
            return replays.run(from_table, self._table, *inputs)[: len(self.lengths)]
        return compute(self, *inputs)[: len(self.lengths)]

    def _places(self) -> Tensor:
        return torch.arange(self._shape[1], device=self._table.device)

    def _is_real(self) -> Tensor:
        return self._places() < self._table[:, _LENGTH, None]


AnyLayout = PackedLayout | PaddedLayout


def lay_out(
    prompts: Sequence[Prompt], device: torch.device, most_tokens: int, skips_contexts: bool = False
) -> AnyLayout:
    """Return the layout that suits the device."""
    if device.type == "cpu":
        return PackedLayout(prompts, skips_contexts)
    return PaddedLayout(prompts, skips_contexts, device, most_tokens)
