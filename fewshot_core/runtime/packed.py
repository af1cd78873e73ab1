"""A forward pass for BERT and RoBERTa models that does only the work that the mask needs.

Prompts lie end to end in one (tokens, hidden) matrix, so nothing is spent on padding, and the last layer
and the head run at the masks alone. Products take the reduced precision; sums and norms stay in float32.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from ..core.progress import checkpoint
from ..prompts.tokenizer import Prompt, Tokens
from .linear import FrozenLinear
from .protocols import Delta

# The keys and values of some demonstrations: (layers, 2, tokens, hidden).
Context = Tensor


def supports(config: Any) -> bool:
    return (
        config.model_type in ("bert", "roberta", "xlm-roberta", "camembert")
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not getattr(config, "is_decoder", False)
    )


@dataclass(frozen=True)
class Batch:
    states: Tensor  # (tokens, hidden)
    lengths: list[int]
    masks: list[int]  # each mask's position in its own sequence
    contexts: Sequence[Context | None] | None = None


class PackedEncoder:
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        names = {module: name for name, module in model.named_modules()}
        base = model.base_model
        self._embeddings = base.embeddings
        self._blocks = [_Block(layer, names, dtype, model.config) for layer in base.encoder.layer]
        if model.config.model_type == "bert":
            head = model.cls.predictions.transform
            self._head, self._first_position = (head.dense, head.LayerNorm), 0
        else:
            self._head = (model.lm_head.dense, model.lm_head.layer_norm)
            self._first_position = model.config.pad_token_id + 1
        self._device = model.device

    def encode(
        self,
        prompts: Sequence[Prompt],
        contexts: Sequence[Context | None] | None = None,
        *,
        delta: Delta | None = None,
    ) -> Tensor:
        """A prompt with a context is read from the end of its demonstrations, which it attends to."""
        return self.finish(self.start(prompts, 0, contexts), 0, delta)

    def start(
        self, prompts: Sequence[Prompt], layers: int, contexts: Sequence[Context | None] | None = None
    ) -> Batch:
        """The states after the lowest `layers` blocks."""
        skipped = [prompt.context if contexts else 0 for prompt in prompts]
        sequences = [prompt.tokens[skip:] for prompt, skip in zip(prompts, skipped, strict=True)]
        masks = [prompt.mask - skip for prompt, skip in zip(prompts, skipped, strict=True)]
        states, lengths = self._embed(sequences, skipped), [len(tokens) for tokens in sequences]
        for number in range(layers):
            states = self._blocks[number](states, lengths, _at_layer(contexts, number))[0]
        return Batch(states, lengths, masks, contexts)

    def finish(self, batch: Batch, first_layer: int, delta: Delta | None = None) -> Tensor:
        starts = torch.tensor([0, *batch.lengths[:-1]]).cumsum(0)
        mask_rows = (starts + torch.tensor(batch.masks)).to(self._device)
        states = batch.states
        for number in range(first_layer, len(self._blocks)):
            rows = mask_rows if number == len(self._blocks) - 1 else None
            contexts = _at_layer(batch.contexts, number)
            states = self._blocks[number](states, batch.lengths, contexts, rows, delta)[0]
        dense, norm = self._head
        return torch.stack([states, norm(functional.gelu(dense(states)))], dim=1)

    def encode_context(self, tokens: Tokens) -> Context:
        """Demonstrations read by themselves, without the text."""
        states, layers = self._embed([tokens], [0]), []
        for block in self._blocks:
            states, keys, values = block(states, [len(tokens)], None)
            layers.append(torch.stack([keys, values]))
        return torch.stack(layers)

    def _embed(self, sequences: Sequence[Tokens], offsets: Sequence[int]) -> Tensor:
        places = (range(start, start + len(tokens)) for tokens, start in zip(sequences, offsets, strict=True))
        tokens = torch.tensor(list(chain.from_iterable(sequences)), device=self._device)
        positions = torch.tensor(list(chain.from_iterable(places)), device=self._device)
        table = self._embeddings
        summed = table.word_embeddings(tokens) + table.token_type_embeddings.weight[0]
        return table.LayerNorm(summed + table.position_embeddings(positions + self._first_position))


def _at_layer(contexts: Sequence[Context | None] | None, layer: int) -> list[Tensor | None] | None:
    return None if contexts is None else [None if known is None else known[layer] for known in contexts]


class _Block:
    def __init__(self, layer: Any, names: dict[Any, str], dtype: torch.dtype, config: Any) -> None:
        attention = layer.attention
        modules = (attention.self.query, attention.self.key, attention.self.value, attention.output.dense)
        self._query, self._key, self._value, self._merge, self._widen, self._narrow = (
            FrozenLinear(names[module], module, dtype)
            for module in (*modules, layer.intermediate.dense, layer.output.dense)
        )
        self._norms = attention.output.LayerNorm, layer.output.LayerNorm
        self._heads = config.num_attention_heads

    def __call__(
        self,
        states: Tensor,
        lengths: list[int],
        contexts: list[Tensor | None] | None,
        rows: Tensor | None = None,
        delta: Delta | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The new states (only at `rows`, one per sequence, if given), and this layer's keys and values."""

        def apply(linear: FrozenLinear, x: Tensor, gelu: bool = False) -> Tensor:
            return linear(x, delta, gelu)

        checkpoint()
        # On a GPU, hooks run on autograd's one thread for that device, where a wait would block all others.
        if states.requires_grad and states.is_cpu:
            states.register_hook(lambda _: checkpoint())
        reduced = states.to(self._key.kernel.dtype)
        keys, values = apply(self._key, reduced), apply(self._value, reduced)
        if rows is not None:
            states, reduced = states[rows], reduced[rows]
        queries = apply(self._query, reduced).split(lengths if rows is None else 1)
        seen_keys, seen_values = list(keys.split(lengths)), list(values.split(lengths))
        for index, context in enumerate(contexts or ()):
            if context is not None:
                seen_keys[index] = torch.cat([context[0], seen_keys[index]])
                seen_values[index] = torch.cat([context[1], seen_values[index]])
        attend = attend_each if states.device.type == "cpu" else attend_padded
        attended = attend(queries, seen_keys, seen_values, self._heads)
        states = self._norms[0](states + apply(self._merge, attended))
        states = self._norms[1](states + apply(self._narrow, apply(self._widen, states, gelu=True)))
        return states, keys, values


def attend_each(queries: Sequence[Tensor], keys: list[Tensor], values: list[Tensor], heads: int) -> Tensor:
    """Attention one sequence at a time, which costs a CPU nothing extra. Each input is (length, hidden)."""
    triples = zip(queries, keys, values, strict=True)
    return torch.cat([_attention(q[None], k[None], v[None], heads)[0] for q, k, v in triples])


def attend_padded(queries: Sequence[Tensor], keys: list[Tensor], values: list[Tensor], heads: int) -> Tensor:
    """The same in one padded call, since a GPU pays for every call."""

    def real(parts: Sequence[Tensor]) -> Tensor:
        lengths = torch.tensor([len(part) for part in parts])
        return (torch.arange(int(lengths.max())) < lengths[:, None]).to(parts[0].device)

    q, k, v = (pad_sequence(list(parts), batch_first=True) for parts in (queries, keys, values))
    return _attention(q, k, v, heads, real(keys)[:, None, None, :])[real(queries)]


def _attention(q: Tensor, k: Tensor, v: Tensor, heads: int, allowed: Tensor | None = None) -> Tensor:
    q, k, v = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (q, k, v))
    return functional.scaled_dot_product_attention(q, k, v, attn_mask=allowed).transpose(1, 2).flatten(2)
