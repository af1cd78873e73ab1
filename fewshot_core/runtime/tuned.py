"""The backbone as seen through a delta, for training it and for answering with it."""

import random
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter

import numpy as np
import torch
from torch import Tensor

from ..core.lazy import cached_property
from ..prompts.tokenizer import Prompt
from ..prompts.windows import read_pooled
from .encoders.fast import FastEncoder
from .encoders.reference import ReferenceEncoder
from .gpu.graphs import Replays
from .memory import explaining_out_of_memory
from .model import Backbone
from .owner import OWNER
from .protocols import Delta

# Of a long text, in one step. Together they take the memory of one full prompt, however long the text is.
_WINDOWS_A_STEP = 2


class TunedModel:
    """A backbone with a delta of its own. The shared weights never change.

    The layers from the delta up run as `backbone` does, and those below it as `lower` does, if that is
    given. To be trained, `backbone` must be in a precision for training. `dropout` applies only then.
    """

    @OWNER.section()
    @explaining_out_of_memory()
    def __init__(
        self,
        backbone: Backbone,
        make_delta: Callable[[Backbone], Delta],
        lower: Backbone | None = None,
        dropout: float = 0.0,
    ) -> None:
        self.delta = make_delta(backbone)
        self.dropout = dropout
        self._backbone = backbone
        self._lower = lower or backbone
        self._runner = backbone.runner(self._encode, cache_bytes=0)
        self._copies: dict[torch.dtype, ReferenceEncoder] = {}
        self._replays = Replays()
        self._training_replays = Replays(list(self.delta.parameters.values()))
        self._rng = random.Random(0)
        if self._has_own_pass and self.delta.first_layer:
            _fast(self._lower).shared_layers = self.delta.first_layer

    @OWNER.section()
    def training_states(self, prompts: Sequence[Prompt]) -> Tensor:
        """Return the mask states with their gradients (ConsPrompt equation 2), (prompts, 2, hidden).

        A long text shows other windows at each step.
        """
        if not any(prompt.later for prompt in prompts):
            return self._training_states(prompts)
        drawn = [self._rng.sample(p.windows, min(len(p.windows), _WINDOWS_A_STEP)) for p in prompts]
        states = self._training_states([window for windows in drawn for window in windows])
        return torch.stack([own.mean(dim=0) for own in states.split([len(windows) for windows in drawn])])

    def mask_states(self, prompts: Sequence[Prompt]) -> np.ndarray:
        """Return the mask states as `Backbone.mask_states` does, (prompts, 2, hidden)."""
        return read_pooled(prompts, attrgetter("windows"), self._runner.run)

    def can_share_pass_with(self, other: "TunedModel") -> bool:
        """Return whether `SideBySide` can train the two. With dropout, each would alter the other's draws."""
        is_same_model = self._backbone is other._backbone and self._lower is other._lower
        is_stackable = self._has_own_pass and self.delta.is_stackable and not (self.dropout or other.dropout)
        # Only in a padded batch do equally many prompts take equally many rows.
        is_padded = self._backbone.hardware.is_gpu
        return is_same_model and is_stackable and is_padded and _shapes(self.delta) == _shapes(other.delta)

    def with_delta(self, delta: Delta) -> "TunedModel":
        """Return the same backbone with another delta."""
        return TunedModel(self._backbone, lambda _: delta, self._lower, self.dropout)

    @OWNER.section()
    def state(self) -> dict[str, np.ndarray]:
        """Return the trained values by name."""
        return {name: value.detach().cpu().numpy() for name, value in self.delta.parameters.items()}

    @OWNER.section()
    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Take over the trained values that `state` gave."""
        for name, value in self.delta.parameters.items():
            value.detach().copy_(torch.tensor(state[name]))

    @property
    def _has_own_pass(self) -> bool:
        return self._backbone.has_own_pass and self.delta.model is None

    def _training_states(self, prompts: Sequence[Prompt]) -> Tensor:
        if not self._has_own_pass:
            return self._reference_in_training.encode(prompts, delta=self.delta)
        lower = self._lower_states(prompts, charges_reuse=False)
        encoder = _fast(self._backbone)
        return encoder.encode_tuned(prompts, self.delta, lower, self._training_replays, self.dropout)

    def _encode(self, backbone: Backbone, prompts: Sequence[Prompt]) -> Tensor:
        """Return the mask states without gradients. After an overflow, `backbone` is the float32 one."""
        if not self._has_own_pass:
            return self._reference(backbone.hardware.dtype).encode(prompts, delta=self.delta)
        if backbone is not self._backbone:
            return _fast(backbone).encode_tuned(prompts, self.delta)
        # A GPU runs the lower layers again sooner than it could collect their states.
        is_one_pass = backbone.hardware.is_gpu and self._lower is backbone
        lower = None if is_one_pass else self._lower_states(prompts, charges_reuse=True)
        return _fast(backbone).encode_tuned(prompts, self.delta, lower, self._replays)

    def _lower_states(self, prompts: Sequence[Prompt], charges_reuse: bool) -> list[Tensor] | None:
        if not self.delta.first_layer:
            return None
        return _fast(self._lower).lower_states(prompts, self.delta.first_layer, charges_reuse)

    def _reference(self, dtype: torch.dtype) -> ReferenceEncoder:
        if dtype not in self._copies:
            self._copies[dtype] = ReferenceEncoder(self.delta.model or self._backbone.model, dtype)
        return self._copies[dtype]

    @cached_property
    def _reference_in_training(self) -> ReferenceEncoder:
        model = self.delta.model or self._backbone.model
        return ReferenceEncoder(model, self._backbone.hardware.dtype, self.dropout)


def _shapes(delta: Delta) -> list[tuple[str, torch.Size]]:
    return [(name, parameter.shape) for name, parameter in delta.parameters.items()]


def _fast(backbone: Backbone) -> FastEncoder:
    assert isinstance(backbone.encoder, FastEncoder)
    return backbone.encoder
