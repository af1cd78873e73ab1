"""The shared backbone: one frozen masked language model that serves every method."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..core.cache import ByteCache
from ..core.progress import charge
from ..prompts.tokenizer import Prompt, Tokenizer, Tokens
from . import packed
from .batching import CPU_BATCH_TOKENS, GPU_BATCH_TOKENS, run_batches
from .device import Hardware
from .owner import OWNER
from .protocols import Encoder
from .reference import ReferenceEncoder

_STATE_CACHE_BYTES = 128 * 2**20
_CONTEXT_CACHE_BYTES = 320 * 2**20
# A config names no language, but models made from these keep their vocabulary: RoBERTa, BERT uncased and
# cased, ModernBERT.
_ENGLISH_VOCABULARIES = (50265, 30522, 28996, 50368)


class Backbone:
    @OWNER.section()
    def __init__(
        self, name: str, revision: str, model: Any, tokenizer: Tokenizer, hardware: Hardware
    ) -> None:
        self.name, self.revision, self.tokenizer, self.hardware = name, revision, tokenizer, hardware
        self.model = model.eval().requires_grad_(False).to(hardware.device)
        self.encoder = self._encoder_in(hardware.dtype)
        self.batch_tokens = GPU_BATCH_TOKENS if hardware.is_gpu else CPU_BATCH_TOKENS
        self.tokens_encoded = 0
        self._states: ByteCache[tuple[np.ndarray, float]] = ByteCache(_STATE_CACHE_BYTES)
        self._contexts: ByteCache[packed.Context] = ByteCache(_CONTEXT_CACHE_BYTES)
        # A guess from the model's size, which real batches soon outweigh.
        products = 24 * self.depth * self.width**2
        self._timed_tokens, self._timed_seconds = 500.0, 500 * products / (5e12 if hardware.is_gpu else 1e11)

    @cached_property
    def training_encoder(self) -> Encoder:
        dtype = self.hardware.training_dtype
        return self.encoder if dtype == self.hardware.dtype else self._encoder_in(dtype)

    @property
    def width(self) -> int:
        return int(self.model.config.hidden_size)

    @property
    def depth(self) -> int:
        return int(self.model.config.num_hidden_layers)

    @property
    def is_english_only(self) -> bool:
        return self.model.config.vocab_size in _ENGLISH_VOCABULARIES

    @property
    def can_cache_demonstrations(self) -> bool:
        return isinstance(self.encoder, packed.PackedEncoder)

    @property
    def seconds_per_token(self) -> float:
        return self._timed_seconds / self._timed_tokens

    def mask_states(self, prompts: Sequence[Prompt], cached: bool = False) -> np.ndarray:
        """(prompts, 2, hidden): each mask's last-layer vector, and that vector as the head transforms it.

        A prompt that was seen before, by any method, is not run again. With `cached`, demonstrations are
        encoded once, without the text.
        """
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
        for index, state, seconds in run_batches(
            encode, [missing[key] for key in order], lengths, self.batch_tokens
        ):
            states[order[index]] = state
            self._states.put(order[index], (state, seconds), state.nbytes)
            self.tokens_encoded += lengths[index]
            self._timed_tokens += lengths[index]
            self._timed_seconds += seconds
        return np.stack([states[key] for key in keys])

    @OWNER.section()
    def decoder(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """The output weights (tokens, hidden) and biases (tokens,) of some tokens alone."""
        output = self.model.get_output_embeddings()
        weights = output.weight[list(tokens)]
        biases = weights.new_zeros(len(tokens)) if output.bias is None else output.bias[list(tokens)]
        return weights.cpu().numpy(), biases.cpu().numpy()

    @OWNER.section()
    def log_probabilities(self, prompts: Sequence[Prompt]) -> np.ndarray:
        """(prompts, vocabulary) at the mask."""
        transformed = torch.tensor(self.mask_states(prompts)[:, 1], device=self.model.device)
        return self.model.get_output_embeddings()(transformed).log_softmax(dim=-1).cpu().numpy()

    def clear_caches(self) -> None:
        self._states.clear()
        self._contexts.clear()

    def _encoder_in(self, dtype: torch.dtype) -> Encoder:
        return (packed.PackedEncoder if packed.supports(self.model.config) else ReferenceEncoder)(
            self.model, dtype
        )

    def _encode_after_contexts(self, prompts: list[Prompt]) -> Tensor:
        assert isinstance(self.encoder, packed.PackedEncoder)
        contexts: dict[Tokens, packed.Context | None] = {(): None}
        for tokens in {prompt.tokens[: prompt.context] for prompt in prompts} - {()}:
            if (context := self._contexts.get(tokens)) is None:
                context = self.encoder.encode_context(tokens)
                self._contexts.put(tokens, context, context.nbytes)
            contexts[tokens] = context
        return self.encoder.encode(prompts, [contexts[prompt.tokens[: prompt.context]] for prompt in prompts])


@OWNER.section()
def decodes_linearly(backbone: Backbone) -> bool:
    """Whether logits follow from `mask_states` and `decoder` as they do from the model itself."""
    tokenizer = backbone.tokenizer
    words = tokenizer.encode("It was")
    tokens = (*tokenizer.start, *words, tokenizer.mask, *tokenizer.end)
    prompt = Prompt(tokens, len(tokenizer.start) + len(words))
    with torch.no_grad():
        expected = backbone.model(torch.tensor([tokens], device=backbone.model.device)).logits
        try:
            transformed = ReferenceEncoder(backbone.model, torch.float32).encode([prompt])[0, 1]
            weights, biases = backbone.decoder(words)
            logits = weights @ transformed.cpu().numpy() + biases
        except (AttributeError, RuntimeError, IndexError, ValueError):
            return False
    return np.allclose(logits, expected[0, prompt.mask, list(words)].cpu().numpy(), atol=0.05)
