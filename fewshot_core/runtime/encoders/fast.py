"""A forward pass for BERT, RoBERTa and MPNet models that does only the work that is needed.

The last layer and the head run at the masks alone. The states after the lower layers are kept, so that a
tuned model can start from them. The matrix products take the reduced precision.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from ...core.cache import ByteCache
from ...core.progress import charge, stopwatch
from ...prompts.tokenizer import Prompt, Tokens
from ..gpu.graphs import Replays
from ..protocols import INPUTS, Delta
from .attention import AttentionOptions, Context, without_cudnn_attention
from .block import Block, Norm, Pass, dtype_of_sums
from .by_core import read_by_core
from .eight_bit import EightBitLinear
from .layouts import AnyLayout, Pooling, lay_out
from .weights import Weights

_MOST_TOKENS = 512  # no prompt has more
_LOWER_STATES_BYTES = 128 * 2**20
_PASSING_LOWER_STATES_BYTES = 32 * 2**20

T = TypeVar("T")
Contexts = Sequence[Context | None]


class FastEncoder:
    """A frozen model in one precision. With `eight_bit` layers, those stand in for its linear ones."""

    def __init__(
        self, weights: Weights, dtype: torch.dtype, eight_bit: Mapping[str, EightBitLinear] | None = None
    ) -> None:
        self._weights = weights
        self._dtype = dtype
        self._is_in_eight_bits = bool(eight_bit)
        self._blocks = [Block(weights, number, dtype, eight_bit) for number in range(weights.depth)]
        self._embedding_norm = Norm(weights, f"{weights.prefix}embeddings.LayerNorm", torch.float32)
        self._position_bias = _relative_position_bias(weights)
        self._lower_states: ByteCache[tuple[Tensor, float]] = ByteCache(
            _LOWER_STATES_BYTES, _PASSING_LOWER_STATES_BYTES
        )
        self.replays = Replays()
        # How many lower layers the latest tuned model shares with this one. `encode` keeps their states.
        self.shared_layers = 0

    def encode(self, prompts: Sequence[Prompt], contexts: Contexts | None = None) -> Tensor:
        """Return each mask's last-layer vector, and that vector as the head transforms it.

        The result is (prompts, 2, hidden). A prompt with a context is read from the end of its
        demonstrations, whose keys and values it attends to.
        """
        if contexts:
            return self._encode(prompts, None, contexts=contexts)
        if self.shared_layers and self._weights.device.type == "cpu":
            lower_states = self._run_lower_layers(prompts, self.shared_layers)
            return self._encode(prompts, None, lower_states, self.shared_layers)
        return self._encode(prompts, self.replays)

    def encode_tuned(
        self,
        prompts: Sequence[Prompt],
        delta: Delta,
        lower_states: Sequence[Tensor] | None = None,
        replays: Replays | None = None,
        dropout: float = 0.0,
    ) -> Tensor:
        """Return what `encode` does, through a delta. `lower_states` spare the layers below the delta."""
        first_layer = delta.first_layer if lower_states else 0
        return self._encode(prompts, replays, lower_states, first_layer, delta=delta, dropout=dropout)

    @torch.no_grad()
    def lower_states(self, prompts: Sequence[Prompt], layers: int, charges_reuse: bool) -> list[Tensor]:
        """Return each prompt's states (tokens, hidden) after the lowest `layers`, computing only new ones."""
        found = {}
        for prompt in dict.fromkeys(prompts):
            if (known := self._lower_states.get((prompt, layers))) is not None:
                found[prompt], seconds = known
                charge(seconds * charges_reuse)
        if missing := [prompt for prompt in dict.fromkeys(prompts) if prompt not in found]:
            found.update(zip(missing, self._run_lower_layers(missing, layers), strict=True))
        return [found[prompt] for prompt in prompts]

    @without_cudnn_attention()
    def encode_context(self, tokens: Tokens) -> Context:
        """Return the keys and values of demonstrations that are read by themselves, without a text."""
        layout = self._lay_out([Prompt(tokens, mask=0)])
        current = self._new_pass(layout)
        states = self._embed(layout, current)
        layers = []
        for block in self._blocks:
            states, keys, values = block(states, current)
            layers.append(torch.stack([keys, values]))
        return torch.stack(layers)[:, :, : len(tokens)]

    def pooled(self, prompts: Sequence[Prompt], pooling: Pooling) -> Tensor:
        """Return one vector for each prompt, pooled from its last layer. One encoder has one pooling."""

        def compute(layout: AnyLayout) -> Tensor:
            return layout.pool(self._run_layers(layout, len(self._blocks)).float(), pooling)

        def read(numbers: Sequence[int]) -> Tensor:
            return self._lay_out(_chosen(prompts, numbers)).run(compute, self.replays)

        return self._read_rows(read, [prompt.length() for prompt in prompts])

    def last_layer(self, prompts: Sequence[Prompt], delta: Delta) -> Tensor:
        """Return the last layer's states of every token, (rows, hidden)."""
        return self._run_layers(self._lay_out(prompts), len(self._blocks), delta)

    def clear_cache(self) -> None:
        self._lower_states.clear()

    def _encode(
        self,
        prompts: Sequence[Prompt],
        replays: Replays | None,
        lower_states: Sequence[Tensor] | None = None,
        first_layer: int = 0,
        *,
        delta: Delta | None = None,
        contexts: Contexts | None = None,
        dropout: float = 0.0,
    ) -> Tensor:
        """Lay the prompts out and read their masks, starting from `lower_states` if there are any."""

        def read(numbers: Sequence[int]) -> Tensor:
            layout = self._lay_out(_chosen(prompts, numbers), skips_contexts=bool(contexts))
            own_contexts = _chosen(contexts, numbers) if contexts else None
            read_masks = partial(
                self._read_masks, first_layer=first_layer, delta=delta, contexts=own_contexts, dropout=dropout
            )
            if not lower_states:
                return layout.run(read_masks, replays)
            states = layout.join(_chosen(lower_states, numbers)).to(dtype_of_sums(self._dtype))
            return layout.run(read_masks, replays, states)

        return self._read_rows(read, [prompt.length(bool(contexts)) for prompt in prompts])

    def _read_rows(self, read: Callable[[Sequence[int]], Tensor], lengths: list[int]) -> Tensor:
        """Return the rows that `read` gives for all the prompts. In 8 bits, the cores divide them."""
        if self._is_in_eight_bits:
            return torch.stack(read_by_core(read, lengths))
        return read(range(len(lengths)))

    def _lay_out(self, prompts: Sequence[Prompt], skips_contexts: bool = False) -> AnyLayout:
        return lay_out(prompts, self._weights.device, _MOST_TOKENS, skips_contexts)

    def _new_pass(
        self,
        layout: AnyLayout,
        delta: Delta | None = None,
        contexts: Contexts | None = None,
        dropout: float = 0.0,
    ) -> Pass:
        heads = self._weights.config["num_attention_heads"]
        options = AttentionOptions(heads, self._dtype, self._position_bias, contexts, dropout)
        return Pass(layout.attention(options), delta, dropout)

    @without_cudnn_attention()
    def _run_layers(self, layout: AnyLayout, layers: int, delta: Delta | None = None) -> Tensor:
        current = self._new_pass(layout, delta)
        states = self._embed(layout, current)
        for block in self._blocks[:layers]:
            states = block(states, current)[0]
        return states

    def _run_lower_layers(self, prompts: Sequence[Prompt], layers: int) -> Sequence[Tensor]:
        """Return each prompt's states after the lowest `layers`, and keep them for the tuned models."""

        def read(numbers: Sequence[int]) -> Sequence[Tensor]:
            layout = self._lay_out(_chosen(prompts, numbers))
            return layout.split(self._run_layers(layout, layers))

        lengths = [prompt.length() for prompt in prompts]
        with stopwatch() as watch:
            states = read_by_core(read, lengths) if self._is_in_eight_bits else read(range(len(prompts)))
        seconds_per_token = watch.seconds / sum(lengths)
        for prompt, own in zip(prompts, states, strict=True):
            if not prompt.opening:  # no tuned model answers after demonstrations
                self._lower_states.put(
                    (prompt, layers), (own.clone(), seconds_per_token * len(own)), own.nbytes
                )
        return states

    @without_cudnn_attention()
    def _read_masks(
        self,
        layout: AnyLayout,
        states: Tensor | None = None,
        first_layer: int = 0,
        delta: Delta | None = None,
        contexts: Contexts | None = None,
        dropout: float = 0.0,
    ) -> Tensor:
        """Run the layers from `first_layer` up, on `states` or else on the embeddings, and then the head."""
        prefix = delta.prefix() if delta else None
        if prefix is not None:
            contexts = [prefix.to(self._dtype)] * len(layout.lengths)
        current = self._new_pass(layout, delta, contexts, dropout)
        # A delta's prefix and dropout start at its first layer.
        below_delta = self._new_pass(layout) if delta and first_layer < delta.first_layer else current
        if states is None:
            states = self._embed(layout, below_delta)
        for number in range(first_layer, len(self._blocks) - 1):
            is_below = delta is not None and number < delta.first_layer
            states = self._blocks[number](states, below_delta if is_below else current)[0]
        vectors = self._blocks[-1](states, current, layout.mask_rows())[0].float()
        dense, norm, _ = self._weights.head
        transformed = functional.gelu(functional.linear(vectors, *self._weights.layer(dense)))
        return torch.stack([vectors, Norm(self._weights, norm, torch.float32)(transformed)], dim=1)

    def _embed(self, layout: AnyLayout, current: Pass) -> Tensor:
        weights = self._weights
        tokens, positions = layout.tokens_and_positions()
        summed = functional.embedding(
            tokens, weights.tensors[f"{weights.prefix}embeddings.word_embeddings.weight"]
        )
        summed = current.adjusted(INPUTS, positions, summed)
        if (types := weights.table("embeddings.token_type_embeddings")) is not None:
            summed = summed + types[0]
        table = weights.tensors[f"{weights.prefix}embeddings.position_embeddings.weight"]
        summed = summed + functional.embedding(positions + weights.first_position, table)
        return current.dropped(self._embedding_norm(summed)).to(dtype_of_sums(self._dtype))


def _chosen(items: Sequence[T], numbers: Sequence[int]) -> list[T]:
    return [items[number] for number in numbers]


def _relative_position_bias(weights: Weights) -> Tensor | None:
    """Return MPNet's bias on the attention scores, (heads, positions, positions), or None for other models.

    Each direction has 8 buckets for exact distances, and then 8 for ranges of distances up to 128.
    """
    table = weights.table("encoder.relative_attention_bias")
    if table is None:
        return None
    places = torch.arange(_MOST_TOKENS)
    ahead = places[None, :] - places[:, None]
    ranges = (8 + (torch.log(ahead.abs().clamp(min=8) / 8) / math.log(16) * 8).long()).clamp(max=15)
    buckets = 16 * (ahead > 0) + torch.where(ahead.abs() < 8, ahead.abs(), ranges)
    return table[buckets.to(table.device)].permute(2, 0, 1).contiguous()
