"""Models that can be tuned without changing the shared backbone."""

import copy
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ..core.cache import ByteCache
from ..core.errors import ModelError
from ..prompts.tokenizer import Prompt
from .adapters import Adapters
from .batching import explaining_out_of_memory, run_batches
from .model import Backbone
from .packed import Batch, PackedEncoder
from .reference import ReferenceEncoder

_LOWER_STATES_BYTES = 256 * 2**20


class TunedModel:
    parameters: dict[str, Tensor]

    def __init__(self, backbone: Backbone) -> None:
        self._batch_tokens = backbone.batch_tokens
        # Gradients underflow in float16.
        self._dtype = torch.float32 if backbone.hardware.dtype == torch.float16 else backbone.hardware.dtype

    def training_states(self, prompts: Sequence[Prompt]) -> Tensor:
        """(prompts, 2, hidden), with gradients."""
        return self._encode(prompts)

    def mask_states(self, prompts: Sequence[Prompt]) -> np.ndarray:
        """(prompts, 2, hidden), as `Backbone.mask_states` gives them."""
        lengths = [len(prompt.tokens) for prompt in prompts]
        results = run_batches(self._encode, prompts, lengths, self._batch_tokens)
        return np.stack([state for _, state, _ in results])

    def state(self) -> dict[str, np.ndarray]:
        return {name: value.detach().cpu().numpy() for name, value in self.parameters.items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        for name, value in self.parameters.items():
            value.detach().copy_(torch.tensor(state[name]))

    def _encode(self, prompts: Sequence[Prompt]) -> Tensor:
        raise NotImplementedError


class CopiedModel(TunedModel):
    """A copy of all the weights."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        with explaining_out_of_memory():
            model = copy.deepcopy(backbone.model).requires_grad_()
        self.parameters = dict(model.named_parameters())
        self._encoder = ReferenceEncoder(model, self._dtype)

    def _encode(self, prompts: Sequence[Prompt]) -> Tensor:
        return self._encoder.encode(prompts)


class AdaptedModel(TunedModel):
    """The shared weights, seen through adapters on the upper layers."""

    def __init__(self, backbone: Backbone, layers: int, rank: int, seed: int) -> None:
        super().__init__(backbone)
        self.adapters = Adapters(backbone.model, layers, rank, seed)
        if not self.adapters.names:
            raise ModelError(f'The layers of "{backbone.name}" cannot be tuned. Choose a RoBERTa model.')
        self.parameters = self.adapters.parameters
        self._encoder: PackedEncoder | ReferenceEncoder
        if not isinstance(backbone.encoder, PackedEncoder):
            self._encoder = ReferenceEncoder(backbone.model, self._dtype, self.adapters)
        elif self._dtype == backbone.hardware.dtype:
            self._encoder = backbone.encoder
        else:
            self._encoder = _float32_encoder(backbone)
        self._lower: ByteCache[Tensor] = ByteCache(_LOWER_STATES_BYTES)

    def training_states(self, prompts: Sequence[Prompt]) -> Tensor:
        """The frozen lower layers run once per prompt."""
        if not isinstance(self._encoder, PackedEncoder):
            return self._encode(prompts)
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

    def _encode(self, prompts: Sequence[Prompt]) -> Tensor:
        if isinstance(self._encoder, PackedEncoder):
            return self._encoder.finish(self._encoder.start(prompts, 0), 0, self.adapters)
        return self._encoder.encode(prompts)


@lru_cache(maxsize=1)
def _float32_encoder(backbone: Backbone) -> PackedEncoder:
    return PackedEncoder(backbone.model, torch.float32)
