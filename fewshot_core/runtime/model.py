"""The shared backbone: one frozen masked language model that serves every method."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..core.cache import ByteCache
from ..core.progress import Monitor, charge, monitoring, uncharged
from ..prompts.tokenizer import Prompt, Tokenizer, Tokens
from ..prompts.windows import read_pooled
from .device import Hardware
from .encoders.attention import Context
from .encoders.batching import batch_tokens, explaining_out_of_memory, run_batches
from .encoders.calibration import eight_bit_encoder
from .encoders.packed import PackedEncoder
from .encoders.reference import ReferenceEncoder
from .encoders.weights import Weights
from .languages import knows_only_english
from .owner import OWNER
from .protocols import Encoder

_STATE_CACHE_BYTES = 128 * 2**20


@dataclass(eq=False)
class Source:
    """What a model's backbones, one for each precision, have in common."""

    name: str
    revision: str
    config: Mapping[str, Any]
    tokenizer: Tokenizer
    weights: Weights | None  # None where only transformers can run it
    load_model: Callable[[], Any]
    model: Any = None
    backbones: dict[str, "Backbone"] = field(default_factory=dict)


class Backbone:
    def __init__(self, source: Source, hardware: Hardware) -> None:
        self.name, self.revision, self.tokenizer = source.name, source.revision, source.tokenizer
        self.width, self.depth = int(source.config["hidden_size"]), int(source.config["num_hidden_layers"])
        self.hardware, self.tokens_encoded, self._source = hardware, 0, source
        self._encoder: Encoder | None = None
        self._states: ByteCache[tuple[np.ndarray, float]] = ByteCache(_STATE_CACHE_BYTES)
        self._contexts: ByteCache[Context] = ByteCache(hardware.cache_bytes, is_by_text=False)
        # A guess from the model's size, which real batches soon outweigh.
        rate = 5e12 if hardware.is_gpu else 2e11 if hardware.precision == "int8" else 1e11
        self._timed_tokens, self._timed_seconds = 500.0, 500 * 24 * self.depth * self.width**2 / rate
        self.weight_bytes = (
            source.weights.bytes_in(hardware.precision)
            if source.weights
            else sum(p.nbytes for p in self.model.parameters())
        )
        source.backbones.setdefault(hardware.precision, self)

    def at(self, precision: str) -> "Backbone":
        """The same weights in another precision."""
        if precision == "int8" and not self._source.weights:
            precision = self.hardware.float_precision
        if precision not in self._source.backbones:
            Backbone(self._source, replace(self.hardware, precision=precision))
        return self._source.backbones[precision]

    def for_training(self) -> "Backbone":
        return self.at(self.hardware.training_precision)

    @property
    def model(self) -> Any:
        """transformers' own, which is loaded only when it is needed."""
        if self._source.model is None:
            with uncharged():
                self._source.model = self._source.load_model()
        return self._source.model

    @property
    def encoder(self) -> Encoder:
        if self._encoder is None:
            model = None if self._source.weights else self.model
            # Unwatched, so that no other thread is let in to build a second one.
            with uncharged(), OWNER.section(), monitoring(Monitor()), explaining_out_of_memory():
                self._encoder = self._encoder or self._build_encoder(model)
        return self._encoder

    @property
    def is_english_only(self) -> bool:
        return knows_only_english(self._source.config)

    @property
    def has_own_pass(self) -> bool:
        """Which can cache demonstrations, and run the layers below an adapter once."""
        return self._source.weights is not None

    @property
    def seconds_per_token(self) -> float:
        return self._timed_seconds / self._timed_tokens

    def mask_states(self, prompts: Sequence[Prompt], cached: bool = False) -> np.ndarray:
        """(prompts, 2, hidden): each mask's last-layer vector, and that vector as the head transforms it.

        A prompt that was seen before, by any method, is not run again. With `cached`, demonstrations are
        encoded once, without the text. A long text has the mean of its windows.
        """
        return read_pooled(prompts, attrgetter("windows"), partial(self._window_states, cached=cached))

    def _window_states(self, prompts: Sequence[Prompt], cached: bool) -> np.ndarray:
        keys = [(prompt.digest(), prompt.context if cached else 0) for prompt in prompts]
        states, missing = {}, {}
        for key, prompt in dict(zip(keys, prompts, strict=True)).items():
            if (known := self._states.get(key)) is None:
                missing[key] = prompt
            else:
                states[key] = known[0]
                charge(known[1])

        # Prompts that share demonstrations run together, then those of like length.
        order = sorted(missing, key=lambda key: (missing[key].tokens[: key[1]], len(missing[key].tokens)))
        lengths = [len(missing[key].tokens) - key[1] for key in order]
        encode = self._encode_after_contexts if cached else self.encoder.encode
        for index, state, seconds in self.batches(encode, [missing[key] for key in order], lengths):
            states[order[index]] = state
            self._states.put(order[index], (state, seconds), state.nbytes)
            self.tokens_encoded += lengths[index]
            self._timed_tokens += lengths[index]
            self._timed_seconds += seconds
        return np.stack([states[key] for key in keys])

    def batches(
        self, encode: Callable[[list[Prompt]], Tensor], prompts: Sequence[Prompt], lengths: Sequence[int] = ()
    ) -> Iterator[tuple[int, np.ndarray, float]]:
        whole = [len(prompt.tokens) for prompt in prompts]
        is_padded = self.hardware.is_gpu or not self._source.weights
        return run_batches(encode, prompts, lengths or whole, batch_tokens(self.hardware), whole * is_padded)

    @OWNER.section()
    def decoder(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """The output weights (tokens, hidden) and biases (tokens,) of some tokens alone."""
        weights, biases = (part[list(tokens)].cpu().numpy() for part in self._output_layer())
        return weights, biases

    @OWNER.section()
    def log_probabilities(self, prompts: Sequence[Prompt]) -> np.ndarray:
        """(prompts, vocabulary) at the mask."""
        transformed = torch.tensor(self.mask_states(prompts)[:, 1], device=self.hardware.device)
        return functional.linear(transformed, *self._output_layer()).log_softmax(dim=-1).cpu().numpy()

    @OWNER.section()
    def word_probabilities(self, transformed: np.ndarray) -> np.ndarray:
        """Return every token's probability at the mask. (prompts, hidden) -> (prompts, vocabulary)"""
        vectors = torch.tensor(transformed, dtype=torch.float32, device=self.hardware.device)
        return functional.linear(vectors, *self._output_layer()).softmax(dim=-1).cpu().numpy()

    def linear_shapes(self) -> dict[str, tuple[int, ...]]:
        """(outputs, inputs) of the linear layers, by name and in order."""
        if weights := self._source.weights:
            names = (name for number in range(self.depth) for name in weights.block(number)[0])
            return {name: weights.layer(name)[0].shape for name in names}
        modules = self.model.named_modules()
        return {name: module.weight.shape for name, module in modules if isinstance(module, torch.nn.Linear)}

    def norm_widths(self) -> dict[str, int]:
        if weights := self._source.weights:
            return {name: self.width for number in range(self.depth) for name in weights.block(number)[1]}
        norms = ((name, m) for name, m in self.model.named_modules() if isinstance(m, torch.nn.LayerNorm))
        return {name: module.normalized_shape[-1] for name, module in norms}

    def clear_caches(self) -> None:
        self._states.clear()
        self._contexts.clear()

    def _output_layer(self) -> tuple[Tensor, Tensor]:
        if self._source.weights:
            return self._source.weights.decoder
        layer = self.model.get_output_embeddings()
        return layer.weight, layer.weight.new_zeros(len(layer.weight)) if layer.bias is None else layer.bias

    def _build_encoder(self, model: Any) -> Encoder:
        if (weights := self._source.weights) is None:
            return ReferenceEncoder(model, self.hardware.dtype)
        if self.hardware.precision != "int8":
            return PackedEncoder(weights, self.hardware.dtype)
        return eight_bit_encoder(
            weights, self.revision, lambda text: self.tokenizer.masked(*text.split("{}"))
        )

    def _encode_after_contexts(self, prompts: list[Prompt]) -> Tensor:
        assert isinstance(self.encoder, PackedEncoder)
        contexts: dict[Tokens, Context | None] = {(): None}
        for tokens in {prompt.tokens[: prompt.context] for prompt in prompts} - {()}:
            if (context := self._contexts.get(tokens)) is None:
                context = self.encoder.encode_context(tokens)
                self._contexts.put(tokens, context, context.nbytes)
            contexts[tokens] = context
        return self.encoder.encode(prompts, [contexts[prompt.tokens[: prompt.context]] for prompt in prompts])


@OWNER.section()
def decodes_linearly(backbone: Backbone) -> bool:
    """Whether logits follow from `mask_states` and `decoder` as they do from the model itself."""
    words, prompt = backbone.tokenizer.encode("It was"), backbone.tokenizer.masked("It was", "")
    with torch.no_grad():
        expected = backbone.model(torch.tensor([prompt.tokens], device=backbone.model.device)).logits
        try:
            transformed = ReferenceEncoder(backbone.model, torch.float32).encode([prompt])[0, 1]
            weights, biases = backbone.decoder(words)
            logits = weights @ transformed.cpu().numpy() + biases
        except (AttributeError, RuntimeError, IndexError, ValueError):
            return False
    return np.allclose(logits, expected[0, prompt.mask, list(words)].cpu().numpy(), atol=0.05)
