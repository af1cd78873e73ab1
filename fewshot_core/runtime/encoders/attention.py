"""Attention for sequences that lie end to end in one (tokens, hidden) matrix."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn import functional

from ...core.lazy import cached_property
from .shapes import FEWEST_TOKENS, rounded_up

# The keys and values of some demonstrations: (layers, 2, tokens, hidden).
Context = Tensor


class Attention:
    """One sequence at a time, which costs a CPU nothing extra, and leaves each independent of the others."""

    def __init__(
        self,
        lengths: list[int],
        heads: int,
        device: torch.device,
        contexts: Sequence[Context | None] | None = None,
        bias: Tensor | None = None,
    ) -> None:
        """`bias` (heads, positions, positions) is added to the scores."""
        self.lengths, self.starts = lengths, [0, *accumulate(lengths[:-1])]
        self._heads, self._device, self._bias = heads, device, bias
        self._contexts = contexts or [None] * len(lengths)

    @property
    def rows(self) -> int:
        """Of the matrix."""
        return sum(self.lengths)

    def rows_at(self, places: list[int]) -> Tensor:
        """The row of one place in each sequence."""
        return torch.tensor([start + place for start, place in zip(self.starts, places, strict=True)])

    def __call__(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """`queries` are of every token, or of one in each sequence."""
        parts = queries.split(self.lengths if len(queries) == len(keys) else 1)
        attended = []
        for q, k, v, known in zip(
            parts, keys.split(self.lengths), values.split(self.lengths), self._contexts, strict=True
        ):
            if known is not None:
                k, v = torch.cat([known[layer, 0], k]), torch.cat([known[layer, 1], v])
            bias = None if self._bias is None else self._bias[None, :, : len(q), : len(k)].to(q.dtype)
            attended.append(self._attend(q[None], k[None], v[None], bias)[0])
        return torch.cat(attended)

    def _attend(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
        q, k, v = (x.unflatten(-1, (self._heads, -1)).transpose(1, 2) for x in (q, k, v))
        return functional.scaled_dot_product_attention(q, k, v, attn_mask=mask).transpose(1, 2).flatten(2)


class PaddedAttention(Attention):
    """The same in one padded call, since a GPU pays for each. Its indexes are made once, on the CPU.

    Every size is rounded up. The rows and sequences that this adds are never attended to.
    """

    @property
    def rows(self) -> int:
        return rounded_up(sum(self.lengths), FEWEST_TOKENS)

    def rows_at(self, places: list[int]) -> Tensor:
        return self._by_sequence(super().rows_at(places).tolist())[:, 0].to(self._device)

    def __call__(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        is_of_every_token = len(queries) == len(keys)
        known, key_rows, mask = self._keys
        if known is not None:
            keys, values = torch.cat([keys, known[layer, 0]]), torch.cat([values, known[layer, 1]])
        if not is_of_every_token:
            return self._attend(queries[:, None], keys[key_rows], values[key_rows], mask)[:, 0]
        query_rows, real = self._queries
        if self._bias is not None:
            longest = query_rows.shape[1]
            mask = self._bias[None, :, :longest, :longest].masked_fill(~mask, -torch.inf).to(queries.dtype)
        return self._attend(queries[query_rows], keys[key_rows], values[key_rows], mask).flatten(0, 1)[real]

    def _by_sequence(self, values: list[int]) -> Tensor:
        """(sequences, 1). Those that are added copy the first."""
        return torch.tensor(values + values[:1] * (rounded_up(len(values)) - len(values)))[:, None]

    @cached_property
    def _queries(self) -> tuple[Tensor, Tensor]:
        """Each padded place's row, and each row's padded place."""
        places = torch.arange(rounded_up(max(self.lengths), FEWEST_TOKENS))
        lengths = self._by_sequence(self.lengths)
        rows = self._by_sequence(self.starts) + torch.minimum(places, lengths - 1)
        real = (places < lengths)[: len(self.lengths)].flatten().nonzero()[:, 0]
        return rows.to(self._device), functional.pad(real, (0, self.rows - len(real))).to(self._device)

    @cached_property
    def _keys(self) -> tuple[Tensor | None, Tensor, Tensor]:
        """The contexts, which follow the batch's own rows; each padded place's row; and which are real."""
        distinct = {id(known): known for known in self._contexts if known is not None}
        sizes = {key: known.shape[2] for key, known in distinct.items()}
        offsets = dict(zip(sizes, accumulate([self.rows, *sizes.values()]), strict=False))
        size = self._by_sequence([sizes.get(id(known), 0) for known in self._contexts])
        offset = self._by_sequence([offsets.get(id(known), 0) for known in self._contexts])
        starts, ends = self._by_sequence(self.starts), size + self._by_sequence(self.lengths)
        places = torch.arange(rounded_up(int(ends.max()), FEWEST_TOKENS))
        rows = torch.where(places < size, offset + places, starts + places - size) * (places < ends)
        known = None
        if total := sum(sizes.values()):
            spare = rounded_up(total, FEWEST_TOKENS) - total
            known = functional.pad(torch.cat(list(distinct.values()), dim=2), (0, 0, 0, spare))
        return known, rows.to(self._device), (places < ends)[:, None, None].to(self._device)


def attention_on(device: torch.device) -> type[Attention]:
    return Attention if device.type == "cpu" else PaddedAttention
