"""A backbone seen through adapters, for methods that tune the model."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ..cache import ByteCache
from ..errors import ModelError
from .adapters import Adapters
from .batching import run_batches
from .model import Backbone
from .packed import Batch, PackedEncoder
from .reference import ReferenceEncoder
from .tokenizer import Prompt

_LOWER_STATES_BYTES = 256 * 2**20


class TunedModel:
    def __init__(self, backbone: Backbone, layers: int, rank: int, seed: int) -> None:
        self._batch_tokens = backbone.batch_tokens
        self.adapters = Adapters(backbone.model, layers, rank, seed)
        if not self.adapters.names:
            raise ModelError(f'The layers of "{backbone.name}" cannot be tuned. Choose a RoBERTa model.')
        # Gradients underflow in float16.
        underflows = backbone.hardware.dtype == torch.float16
        self._encoder: PackedEncoder | ReferenceEncoder
        if isinstance(backbone.encoder, PackedEncoder):
            self._encoder = _float32_encoder(backbone) if underflows else backbone.encoder
        else:
            dtype = torch.float32 if underflows else backbone.hardware.dtype
            self._encoder = ReferenceEncoder(backbone.model, dtype, self.adapters)
        self._lower: ByteCache[Tensor] = ByteCache(_LOWER_STATES_BYTES)

    def training_states(self, prompts: Sequence[Prompt]) -> Tensor:
        """(prompts, 2, hidden), with gradients. The frozen lower layers run once per prompt."""
        if not isinstance(self._encoder, PackedEncoder):
            return self._encoder.encode(prompts)
        first_layer = self.adapters.first_layer
        lower = {prompt: known for prompt in prompts if (known := self._lower.get(prompt)) is not None}
        if missing := [prompt for prompt in dict.fromkeys(prompts) if prompt not in lower]:
            with torch.no_grad():
                started = self._encoder.start(missing, first_layer)
            for prompt, states in zip(missing, started.states.split(started.lengths), strict=True):
                lower[prompt] = states.clone()
                self._lower.put(prompt, lower[prompt], states.nbytes)
        batch = Batch(
            torch.cat([lower[prompt] for prompt in prompts]),
            [len(prompt.tokens) for prompt in prompts],
            [prompt.mask for prompt in prompts],
        )
        return self._encoder.finish(batch, first_layer, self.adapters)

    def mask_states(self, prompts: Sequence[Prompt]) -> np.ndarray:
        """(prompts, 2, hidden), as `Backbone.mask_states` gives them."""
        lengths = [len(prompt.tokens) for prompt in prompts]
        return np.stack(
            [state for _, state, _ in run_batches(self._encode, prompts, lengths, self._batch_tokens)]
        )

    def state(self) -> dict[str, np.ndarray]:
        return {name: value.detach().cpu().numpy() for name, value in self.adapters.parameters.items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        with torch.no_grad():
            for name, value in self.adapters.parameters.items():
                value.copy_(torch.tensor(state[name]))

    def end_training(self) -> None:
        self._lower.clear()
        for value in self.adapters.parameters.values():
            value.grad = None

    def _encode(self, prompts: list[Prompt]) -> Tensor:
        if isinstance(self._encoder, PackedEncoder):
            return self._encoder.finish(self._encoder.start(prompts, 0), 0, self.adapters)
        return self._encoder.encode(prompts)


@lru_cache(maxsize=1)
def _float32_encoder(backbone: Backbone) -> PackedEncoder:
    return PackedEncoder(backbone.model, torch.float32)
