"""The shared backbone: one frozen masked language model that serves every method."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import starmap
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..core.cache import ByteCache
from ..core.progress import Monitor, monitoring, span, uncharged
from ..prompts.tokenizer import Prompt, Tokenizer, Tokens
from ..prompts.windows import average, read_pooled
from .device import Hardware
from .encoders.attention import Context, without_cudnn_attention
from .encoders.calibration import fast_encoder
from .encoders.fast import FastEncoder
from .encoders.reference import ReferenceEncoder
from .encoders.runner import Part, Results, Runner, without_places
from .encoders.weights import Weights
from .languages import knows_only_english
from .memory import explaining_out_of_memory
from .owner import OWNER

_STATE_CACHE_BYTES = 128 * 2**20
# The first guess at a model's speed counts for this many tokens, so real batches soon outweigh it.
_GUESSED_TOKENS = 500


@dataclass(eq=False)
class SharedModel:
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
    """A frozen masked language model in one precision, with a cache of the prompts that it has read."""

    def __init__(self, loaded: SharedModel, hardware: Hardware) -> None:
        self.name = loaded.name
        self.revision = loaded.revision
        self.tokenizer = loaded.tokenizer
        self.width = int(loaded.config["hidden_size"])
        self.depth = int(loaded.config["num_hidden_layers"])
        self.hardware = hardware
        self._loaded = loaded
        self._encoder: FastEncoder | ReferenceEncoder | None = None
        self._contexts: ByteCache[Context] = ByteCache(hardware.cache_bytes, passing_bytes=None)
        self._joint_runner = self.runner(lambda backbone, prompts: backbone.encoder.encode(prompts))
        self._cached_runner = self.runner(Backbone._encode_after_contexts, skips_contexts=True)
        if loaded.weights:
            self.weight_bytes = loaded.weights.bytes_in(hardware.precision)
        else:
            self.weight_bytes = sum(parameter.nbytes for parameter in self.model.parameters())
        loaded.backbones.setdefault(hardware.precision, self)

    def at(self, precision: str) -> "Backbone":
        """Return the same weights in another precision."""
        if precision == "int8" and not self._loaded.weights:
            precision = self.hardware.float_precision
        if precision not in self._loaded.backbones:
            Backbone(self._loaded, replace(self.hardware, precision=precision))
        return self._loaded.backbones[precision]

    def for_training(self) -> "Backbone":
        """Return the same weights in a precision that carries gradients."""
        return self.at(self.hardware.training_precision)

    @property
    def model(self) -> Any:
        """The model as transformers runs it, which is loaded only when it is needed."""
        if self._loaded.model is None:
            with uncharged():
                self._loaded.model = self._loaded.load_model()
        return self._loaded.model

    @property
    def encoder(self) -> FastEncoder | ReferenceEncoder:
        """The forward pass, which is built at first use."""
        if self._encoder is None:
            model = None if self._loaded.weights else self.model
            # Unmonitored, so that no other thread is let in to build a second one.
            with uncharged(), OWNER.section(), monitoring(Monitor()), explaining_out_of_memory():
                self._encoder = self._encoder or self._build_encoder(model)
        return self._encoder

    @property
    def is_english_only(self) -> bool:
        return knows_only_english(self._loaded.config)

    @property
    def has_own_pass(self) -> bool:
        """Whether the fast pass runs it, which can cache demonstrations and the layers below an adapter."""
        return self._loaded.weights is not None

    @property
    def own_dropout(self) -> float:
        """The dropout rate that the model's configuration names."""
        config = self._loaded.config
        return float(config.get("hidden_dropout_prob", config.get("dropout", 0.0)))

    @property
    def tokens_encoded(self) -> int:
        """How many tokens have gone through the model, not counting those found in the cache."""
        return self._joint_runner.tokens_read + self._cached_runner.tokens_read

    @property
    def seconds_per_token(self) -> float:
        """The speed measured so far, starting from a guess by the model's size."""
        hardware = self.hardware
        operations_per_second = 5e12 if hardware.is_gpu else 2e11 if hardware.precision == "int8" else 1e11
        guessed = _GUESSED_TOKENS * 24 * self.depth * self.width**2 / operations_per_second
        measured = self._joint_runner.seconds_reading + self._cached_runner.seconds_reading
        return (guessed + measured) / (_GUESSED_TOKENS + self.tokens_encoded)

    def mask_states(self, prompts: Sequence[Prompt], cached: bool = False) -> np.ndarray:
        """Return each mask's last-layer vector and its transform by the head, (prompts, 2, hidden).

        The second times `decoder` gives the logits. A prompt that was seen before, by any method, is not
        run again. With `cached`, demonstrations are encoded once, without the text. A long text has the
        mean of its windows.
        """
        skips_contexts = cached and any(prompt.opening for prompt in prompts)
        return self.mask_states_in_parts([(range(len(prompts)), prompts)], len(prompts), skips_contexts)

    def mask_states_in_parts(
        self,
        parts: Iterable[Part],
        count: int,
        skips_contexts: bool,
        pool: Callable[[np.ndarray], np.ndarray] = average,
    ) -> np.ndarray:
        """Return the `mask_states` of `count` prompts that are written part by part, while the model runs.

        `pool` makes one state of a long text's windows. Long texts are read last.
        """
        runner = self._cached_runner if skips_contexts else self._joint_runner
        results = Results(count)
        long: dict[int, Prompt] = {}

        def short_ones(places: Sequence[int], prompts: Sequence[Prompt]) -> Part:
            long.update(
                {place: prompt for place, prompt in zip(places, prompts, strict=True) if prompt.later}
            )
            return without_places(long, places, prompts)

        runner.run_parts(starmap(short_ones, parts), results)
        if long:
            with span(1 - len(long) / count, 1.0):
                results.put(long, read_pooled(list(long.values()), attrgetter("windows"), runner.run, pool))
        return results.rows

    def runner(
        self,
        read: Callable[["Backbone", list[Prompt]], Tensor],
        skips_contexts: bool = False,
        cache_bytes: int = _STATE_CACHE_BYTES,
    ) -> Runner:
        """Return a runner for `read`, which is given this backbone, or its float32 form after an overflow."""
        return Runner(
            partial(read, self),
            self.hardware,
            length=partial(Prompt.length, skips_context=True) if skips_contexts else Prompt.length,
            context=attrgetter("opening") if skips_contexts else None,
            is_padded=not self.has_own_pass,
            read_in_float32=lambda prompts: read(self.at("float32"), prompts),
            cache_bytes=cache_bytes,
        )

    @OWNER.section()
    def decoder(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Return the output weights (tokens, hidden) and biases (tokens,) of some tokens alone."""
        weights, biases = (part[list(tokens)].cpu().numpy() for part in self._output_layer())
        return weights, biases

    def log_probabilities(self, prompts: Sequence[Prompt]) -> np.ndarray:
        """Return every token's log-probability at the mask, (prompts, vocabulary)."""
        return self._logits(self.mask_states(prompts)[:, 1]).log_softmax(dim=-1).numpy()

    def word_probabilities(self, transformed: np.ndarray) -> np.ndarray:
        """Return every token's probability at the mask. (prompts, hidden) -> (prompts, vocabulary)"""
        return self._logits(transformed).softmax(dim=-1).numpy()

    def linear_shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the (outputs, inputs) of each linear layer, by name and in order."""
        if weights := self._loaded.weights:
            names = (name for number in range(self.depth) for name in weights.block(number)[0])
            return {name: weights.layer(name)[0].shape for name in names}
        modules = self.model.named_modules()
        return {name: module.weight.shape for name, module in modules if isinstance(module, torch.nn.Linear)}

    def norm_widths(self) -> dict[str, int]:
        """Return the width of each layer norm, by name and in order."""
        if weights := self._loaded.weights:
            return {name: self.width for number in range(self.depth) for name in weights.block(number)[1]}
        norms = ((name, m) for name, m in self.model.named_modules() if isinstance(m, torch.nn.LayerNorm))
        return {name: module.normalized_shape[-1] for name, module in norms}

    def clear_caches(self) -> None:
        """Forget every prompt that has been read in this precision."""
        self._joint_runner.clear_cache()
        self._cached_runner.clear_cache()
        self._contexts.clear()
        if isinstance(self._encoder, FastEncoder):
            self._encoder.clear_cache()

    @OWNER.section()
    def _logits(self, transformed: np.ndarray) -> Tensor:
        vectors = torch.tensor(transformed, dtype=torch.float32, device=self.hardware.device)
        return functional.linear(vectors, *self._output_layer()).cpu()

    def _output_layer(self) -> tuple[Tensor, Tensor]:
        if self._loaded.weights:
            return self._loaded.weights.decoder
        layer = self.model.get_output_embeddings()
        return layer.weight, layer.weight.new_zeros(len(layer.weight)) if layer.bias is None else layer.bias

    def _build_encoder(self, model: Any) -> FastEncoder | ReferenceEncoder:
        weights = self._loaded.weights
        if weights is None:
            return ReferenceEncoder(model, self.hardware.dtype)
        return fast_encoder(
            weights, self.hardware, self.revision, lambda text: self.tokenizer.masked(*text.split("{}"))
        )

    def _encode_after_contexts(self, prompts: list[Prompt]) -> Tensor:
        assert isinstance(self.encoder, FastEncoder)
        contexts: dict[Tokens, Context | None] = {(): None}
        for tokens in {prompt.opening for prompt in prompts} - {()}:
            if (context := self._contexts.get(tokens)) is None:
                context = self.encoder.encode_context(tokens)
                self._contexts.put(tokens, context, context.nbytes)
            contexts[tokens] = context
        return self.encoder.encode(prompts, [contexts[prompt.opening] for prompt in prompts])


@OWNER.section()
@without_cudnn_attention()
@torch.no_grad()
def decodes_linearly(backbone: Backbone) -> bool:
    """Return whether the logits follow from `mask_states` and `decoder` as they do from the model itself."""
    words = backbone.tokenizer.encode("It was")
    prompt = backbone.tokenizer.masked("It was", "")
    expected = backbone.model(torch.tensor([prompt.tokens], device=backbone.model.device)).logits
    try:
        transformed = ReferenceEncoder(backbone.model, torch.float32).encode([prompt])[0, 1]
        weights, biases = backbone.decoder(words)
        logits = weights @ transformed.cpu().numpy() + biases
    except (AttributeError, RuntimeError, IndexError, ValueError):
        return False
    return np.allclose(logits, expected[0, prompt.mask, list(words)].cpu().numpy(), atol=0.05)
