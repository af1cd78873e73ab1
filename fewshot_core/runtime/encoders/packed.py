"""A forward pass for BERT, RoBERTa and MPNet models that does only the work that is needed.

Prompts lie end to end in one (tokens, hidden) matrix, so nothing is spent on padding, and the last layer
and the head run at the masks alone. Products take the reduced precision; sums and norms stay in float32.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import chain

import torch
from torch import Tensor
from torch.nn import functional

from ...core.progress import checkpoint
from ...prompts.tokenizer import Prompt, Tokens
from ..cores import CORES
from ..protocols import INPUTS, Delta
from .attention import Attention, Context, attention_on
from .eight_bit import EightBitLinear
from .linear import FrozenLinear
from .shapes import FEWEST_TOKENS, rounded_up
from .weights import Weights

_LONGEST = 512  # no prompt has more tokens


@dataclass(frozen=True)
class Batch:
    states: Tensor  # (tokens, hidden)
    lengths: list[int]
    masks: list[int]  # each mask's position in its own sequence
    contexts: Sequence[Context | None] | None = None

    def by_sequence(self) -> Sequence[Tensor]:
        """On a GPU, `states` may end in rows that only round its size up."""
        return self.states[: sum(self.lengths)].split(self.lengths)


class PackedEncoder:
    def __init__(
        self, weights: Weights, dtype: torch.dtype, eight_bit: Mapping[str, EightBitLinear] | None = None
    ) -> None:
        self._weights, self._device = weights, next(iter(weights.tensors.values())).device
        self._blocks = [_Block(weights, number, dtype, eight_bit) for number in range(weights.depth)]
        self._bias, self._dtype = _relative_bias(weights), dtype

    def encode(
        self,
        prompts: Sequence[Prompt],
        contexts: Sequence[Context | None] | None = None,
        *,
        delta: Delta | None = None,
    ) -> Tensor:
        """A prompt with a context is read from the end of its demonstrations, which it attends to."""
        frozen = delta.first_layer if delta else 0
        return self.finish(self.start(prompts, frozen, contexts, delta), frozen, delta)

    def start(
        self,
        prompts: Sequence[Prompt],
        layers: int,
        contexts: Sequence[Context | None] | None = None,
        delta: Delta | None = None,
    ) -> Batch:
        """The states after the lowest `layers` blocks."""
        skipped = [prompt.context if contexts else 0 for prompt in prompts]
        sequences = [prompt.tokens[skip:] for prompt, skip in zip(prompts, skipped, strict=True)]
        masks = [prompt.mask - skip for prompt, skip in zip(prompts, skipped, strict=True)]
        lengths = [len(tokens) for tokens in sequences]
        attention = self._attention(lengths, contexts)
        states = self._embed(sequences, skipped, attention.rows, delta)
        for block in self._blocks[:layers]:
            states = block(states, attention, None, delta)[0]
        return Batch(states, lengths, masks, contexts)

    def finish(self, batch: Batch, first_layer: int, delta: Delta | None = None) -> Tensor:
        contexts, prefix = batch.contexts, delta.prefix() if delta else None
        if prefix is not None:
            contexts = [prefix.to(self._dtype)] * len(batch.lengths)
        attention, states = self._attention(batch.lengths, contexts), batch.states
        if len(states) < attention.rows:
            states = functional.pad(states, (0, 0, 0, attention.rows - len(states)))
        mask_rows = attention.rows_at(batch.masks)
        for block in self._blocks[first_layer:]:
            states = block(states, attention, mask_rows if block is self._blocks[-1] else None, delta)[0]
        dense, norm, _ = self._weights.head
        transformed = functional.gelu(functional.linear(states, *self._weights.layer(dense)))
        return torch.stack([states, _norm(self._weights, norm, transformed)], dim=1)[: len(batch.lengths)]

    def encode_context(self, tokens: Tokens) -> Context:
        """Demonstrations read by themselves, without the text."""
        attention = self._attention([len(tokens)])
        states, layers = self._embed([tokens], [0], attention.rows), []
        for block in self._blocks:
            states, keys, values = block(states, attention)
            layers.append(torch.stack([keys, values]))
        return torch.stack(layers)[:, :, : len(tokens)]

    def last_states(self, prompts: Sequence[Prompt]) -> Sequence[Tensor]:
        """Each one's last-layer vectors, (tokens, hidden), on the CPU."""
        batch = self.start(prompts, len(self._blocks))
        return replace(batch, states=batch.states.cpu()).by_sequence()

    def _attention(self, lengths: list[int], contexts: Sequence[Context | None] | None = None) -> Attention:
        heads = self._weights.config["num_attention_heads"]
        return attention_on(self._device)(lengths, heads, self._device, contexts, self._bias)

    def _embed(
        self, sequences: Sequence[Tokens], offsets: Sequence[int], rows: int, delta: Delta | None = None
    ) -> Tensor:
        weights = self._weights
        places = (range(start, start + len(tokens)) for tokens, start in zip(sequences, offsets, strict=True))
        spare = [0] * (rows - sum(map(len, sequences)))
        tokens = torch.tensor(list(chain(*sequences, spare)), device=self._device)
        positions = torch.tensor(list(chain(*places, spare)), device=self._device)
        summed = weights.tensors[f"{weights.prefix}embeddings.word_embeddings.weight"][tokens]
        if delta and delta.touches(INPUTS):
            summed = delta.adjust(INPUTS, positions, summed)
        if (types := weights.table("embeddings.token_type_embeddings")) is not None:
            summed = summed + types[0]
        table = weights.tensors[f"{weights.prefix}embeddings.position_embeddings.weight"]
        summed = summed + table[positions + weights.first_position]
        return _norm(weights, f"{weights.prefix}embeddings.LayerNorm", summed)


class _Block:
    def __init__(
        self,
        weights: Weights,
        number: int,
        dtype: torch.dtype,
        eight_bit: Mapping[str, EightBitLinear] | None,
    ) -> None:
        (names, self._norms), self._weights, self._number = weights.block(number), weights, number
        # In 8 bits, one product under the query's name gives the keys and the values too.
        self._fused = eight_bit[names[0]] if eight_bit else None
        self._projections = (
            [] if eight_bit else [FrozenLinear(n, *weights.layer(n), dtype) for n in names[:3]]
        )
        self._merge, self._widen, self._narrow = (
            eight_bit[name] if eight_bit else FrozenLinear(name, *weights.layer(name), dtype)
            for name in names[3:]
        )

    def __call__(
        self, states: Tensor, attention: Attention, rows: Tensor | None = None, delta: Delta | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The new states (only at `rows`, one per sequence, if given), and this layer's keys and values."""
        checkpoint()
        # On a GPU, hooks run on autograd's one thread for that device, where a wait would block all others.
        if states.requires_grad and states.is_cpu:
            states.register_hook(lambda _: checkpoint())
        with CORES.those_free() if self._fused and states.is_cpu else nullcontext():
            queries, keys, values = self._project(states, rows, delta)
            attended = attention(self._number, queries, keys, values)
            states = states if rows is None else states[rows]
            states = _norm(self._weights, self._norms[0], states + self._merge(attended, delta), delta)
            widened = self._widen(states, delta, gelu=True)
            states = _norm(self._weights, self._norms[1], states + self._narrow(widened, delta), delta)
            return states, keys, values

    def _project(self, states: Tensor, rows: Tensor | None, delta: Delta | None) -> Sequence[Tensor]:
        if self._fused:
            queries, keys, values = self._fused(states, delta).chunk(3, dim=1)
            return queries if rows is None else queries[rows], keys, values
        query, key, value = self._projections
        reduced = states.to(key.kernel.dtype)
        keys, values = key(reduced, delta), value(reduced, delta)
        return query(reduced if rows is None else reduced[rows], delta), keys, values


def _norm(weights: Weights, name: str, x: Tensor, delta: Delta | None = None) -> Tensor:
    epsilon = weights.config.get("layer_norm_eps", 1e-12)
    y = functional.layer_norm(x, x.shape[-1:], *weights.layer(name), epsilon)
    return delta.adjust(name, x, y) if delta and delta.touches(name) else y


def _relative_bias(weights: Weights) -> Tensor | None:
    """MPNet's (heads, positions, positions). Each way has 8 exact distances, then 8 ranges up to 128."""
    if (table := weights.table("encoder.relative_attention_bias")) is None:
        return None
    places = torch.arange(rounded_up(min(weights.config["max_position_embeddings"], _LONGEST), FEWEST_TOKENS))
    ahead = places[None, :] - places[:, None]
    ranges = (8 + (torch.log(ahead.abs().clamp(min=8) / 8) / math.log(16) * 8).long()).clamp(max=15)
    buckets = 16 * (ahead > 0) + torch.where(ahead.abs() < 8, ahead.abs(), ranges)
    return table[buckets.to(table.device)].permute(2, 0, 1).contiguous()
