"""The backbone as seen through a delta."""

import random
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter

import numpy as np
import torch
from torch import Tensor

from ..core.cache import ByteCache
from ..prompts.tokenizer import Prompt
from ..prompts.windows import read_pooled
from .encoders.batching import explaining_out_of_memory
from .encoders.packed import Batch, PackedEncoder
from .encoders.reference import ReferenceEncoder
from .model import Backbone
from .owner import OWNER
from .protocols import INPUTS, Delta

_LOWER_STATES_BYTES = 256 * 2**20
# Of a long text, in one step. Together they take the memory of one full prompt, however long the text is.
_WINDOWS_A_STEP = 2


class TunedModel:
    @OWNER.section()
    @explaining_out_of_memory()
    def __init__(
        self, backbone: Backbone, make_delta: Callable[[Backbone], Delta], precision: str | None = None
    ) -> None:
        """Layers below the delta run as `backbone` does, and the rest in `precision` or as for training."""
        self._frozen = backbone
        self._backbone = backbone = backbone.at(precision) if precision else backbone.for_training()
        self.delta = make_delta(backbone)
        has_copy = self.delta.model is not None
        self._encoder = (
            ReferenceEncoder(self.delta.model, backbone.hardware.dtype) if has_copy else backbone.encoder
        )
        self._lower: ByteCache[Tensor] = ByteCache(_LOWER_STATES_BYTES)
        self._rng = random.Random(0)

    @OWNER.section()
    def training_states(self, prompts: Sequence[Prompt]) -> Tensor:
        """(prompts, 2, hidden), with gradients. A long text shows other windows at each step."""
        if not any(prompt.later for prompt in prompts):
            return self._training_states(prompts)
        drawn = [self._rng.sample(p.windows, min(len(p.windows), _WINDOWS_A_STEP)) for p in prompts]
        states = self._training_states([window for windows in drawn for window in windows])
        return torch.stack([own.mean(dim=0) for own in states.split([len(windows) for windows in drawn])])

    def _training_states(self, prompts: Sequence[Prompt]) -> Tensor:
        """The frozen lower layers run once per prompt."""
        if not isinstance(self._encoder, PackedEncoder) or self.delta.touches(INPUTS):
            return self._encoder.encode(prompts, delta=self.delta)
        lower = {prompt: known for prompt in prompts if (known := self._lower.get(prompt)) is not None}
        if missing := [prompt for prompt in dict.fromkeys(prompts) if prompt not in lower]:
            with torch.no_grad():
                started = self._start(missing)
            for prompt, states in zip(missing, started.by_sequence(), strict=True):
                lower[prompt] = states.clone()
                self._lower.put(prompt, lower[prompt], states.nbytes)
        batch = Batch(
            torch.cat([lower[prompt] for prompt in prompts]),
            [len(prompt.tokens) for prompt in prompts],
            [prompt.mask for prompt in prompts],
        )
        return self._encoder.finish(batch, self.delta.first_layer, self.delta)

    def mask_states(self, prompts: Sequence[Prompt]) -> np.ndarray:
        """(prompts, 2, hidden), as `Backbone.mask_states` gives them."""
        return read_pooled(prompts, attrgetter("windows"), self._window_states)

    def _window_states(self, prompts: Sequence[Prompt]) -> np.ndarray:
        return np.stack([state for _, state, _ in self._backbone.batches(self._encode, prompts)])

    def _encode(self, prompts: Sequence[Prompt]) -> Tensor:
        if not isinstance(self._encoder, PackedEncoder) or self.delta.touches(INPUTS):
            return self._encoder.encode(prompts, delta=self.delta)
        return self._encoder.finish(self._start(prompts), self.delta.first_layer, self.delta)

    def _start(self, prompts: Sequence[Prompt]) -> Batch:
        assert isinstance(self._frozen.encoder, PackedEncoder)
        return self._frozen.encoder.start(prompts, self.delta.first_layer)

    @OWNER.section()
    def state(self) -> dict[str, np.ndarray]:
        return {name: value.detach().cpu().numpy() for name, value in self.delta.parameters.items()}

    @OWNER.section()
    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        for name, value in self.delta.parameters.items():
            value.detach().copy_(torch.tensor(state[name]))
