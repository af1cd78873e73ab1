"""The baselines' losses. N counts the examples of a batch."""

import random
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...prompts.tokenizer import Prompt
from .objective import Loss, MaskHead, Objective, Update

_CIRCLE_MARGIN = 0.4
_CIRCLE_GAMMA = 64
_SUPCON_TAU = 0.07


def hinge_loss(scores: Tensor, targets: Tensor) -> Tensor:
    """Return PERFECT's multi-class hinge, averaged over masks and classes. (masks, N, classes), (N,)"""
    is_own = targets[:, None] == torch.arange(scores.shape[-1], device=scores.device)
    own = (scores * is_own).sum(dim=-1, keepdim=True)
    return (1 - own + scores).relu().masked_fill(is_own, 0).mean()


def circle_loss(vectors: Tensor, targets: Tensor) -> Tensor:
    """Return CP-Tuning's pairwise loss (Sun and others), averaged over the anchors. (N, hidden), (N,)"""
    units = functional.normalize(vectors, dim=-1)
    cosines = units @ units.T
    is_same = targets[:, None] == targets
    # Each pair weighs as much as it is far from its optimum. An anchor is among its own positives.
    pull = -(1 + _CIRCLE_MARGIN - cosines.detach()).relu() * (cosines - (1 - _CIRCLE_MARGIN))
    push = (cosines.detach() + _CIRCLE_MARGIN).relu() * (cosines - _CIRCLE_MARGIN)
    pulled, pushed = (
        (_CIRCLE_GAMMA * x).masked_fill(others, -1e4).logsumexp(dim=1)
        for x, others in ((pull, ~is_same), (push, is_same))
    )
    return functional.softplus(pulled + pushed).mean()


def supervised_contrastive_loss(vectors: Tensor, targets: Tensor) -> Tensor:
    """Return Khosla and others' L_out, where all of a class are positives. (2N, hidden), (2N,)"""
    units = functional.normalize(vectors, dim=-1)
    itself = torch.eye(len(units), dtype=torch.bool, device=units.device)
    log_shares = (units @ units.T / _SUPCON_TAU).masked_fill(itself, -torch.inf).log_softmax(dim=1)
    is_positive = (targets[:, None] == targets) & ~itself
    return -(log_shares.masked_fill(~is_positive, 0).sum(dim=1) / is_positive.sum(dim=1)).mean()


class Hinge(Objective):
    """PERFECT's objective. Its `prompts` are by mask, and not by template."""

    def __init__(self, head: MaskHead, prompts: Sequence[Sequence[Prompt]], targets: np.ndarray) -> None:
        super().__init__(head, prompts, targets)
        self.views = len(prompts)

    def prompts_for(self, batch: list[int], template: int) -> list[Prompt]:
        return [of_mask[example] for of_mask in self.prompts for example in batch]

    def loss(self, states: Tensor, batch: list[int], template: int) -> Loss:
        scores = states[:, 0].unflatten(0, (len(self.prompts), -1)) @ self.head.weights
        loss = hinge_loss(scores, self.targets_on_device(batch))
        return loss, {"hinge": loss}


class Circle(Objective):
    """CP-Tuning's objective, on the pairs of a batch's mask vectors."""

    def loss(self, states: Tensor, batch: list[int], template: int) -> Loss:
        loss = circle_loss(states[:, 0], self.targets_on_device(batch))
        return loss, {"pairwise": loss}


class TwoViews(Objective):
    """SupCon's objective: cross-entropy, then the supervised contrastive loss in an update of its own."""

    def __init__(
        self,
        head: MaskHead,
        prompts: Sequence[Sequence[Prompt]],
        targets: np.ndarray,
        other_views: Callable[[int, int], Sequence[Prompt]],
        seed: int,
    ) -> None:
        """`other_views` writes an example in every way but under a given template."""
        super().__init__(head, prompts, targets)
        self.views = 2
        self._other_views = other_views
        self._rng = random.Random(seed)

    def updates(self, batch: list[int], template: int) -> list[Update]:
        first = self.prompts_for(batch, template)
        second = [self._rng.choice(self._other_views(example, template)) for example in batch]
        contrast = Update(first + second, partial(self._contrastive_loss, batch=batch))
        return [*super().updates(batch, template), contrast]

    def _contrastive_loss(self, states: Tensor, batch: list[int]) -> Loss:
        loss = supervised_contrastive_loss(states[:, 0], self.targets_on_device(batch + batch))
        return loss, {"contrastive": loss}
