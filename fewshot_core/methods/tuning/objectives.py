"""The baselines' losses. N counts the examples of a batch."""

import random
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...prompts.tokenizer import Prompt
from ...runtime.tuned import TunedModel
from .loop import MaskHead, Objective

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

    def __call__(self, batch: list[int], template: int) -> tuple[Tensor, dict[str, Tensor]]:
        states = self.model.training_states([of_mask[i] for of_mask in self.prompts for i in batch])
        scores = states[:, 0].unflatten(0, (len(self.prompts), -1)) @ self.head.weights
        loss = hinge_loss(scores, self.targets_on_device(batch))
        return loss, {"hinge": loss}


class Circle(Objective):
    """CP-Tuning's objective, on the pairs of a batch's mask vectors."""

    def __call__(self, batch: list[int], template: int) -> tuple[Tensor, dict[str, Tensor]]:
        vectors = self.model.training_states([self.prompts[template][i] for i in batch])[:, 0]
        loss = circle_loss(vectors, self.targets_on_device(batch))
        return loss, {"pairwise": loss}


class TwoViews(Objective):
    """SupCon's objective: cross-entropy, then the supervised contrastive loss in an update of its own."""

    def __init__(
        self,
        model: TunedModel,
        head: MaskHead,
        prompts: Sequence[Sequence[Prompt]],
        targets: np.ndarray,
        other_views: Callable[[int, int], Sequence[Prompt]],
        seed: int,
    ) -> None:
        """`other_views` writes an example in every way but under a given template."""
        super().__init__(model, head, prompts, targets)
        self._other_views = other_views
        self._rng = random.Random(seed)

    def updates(self, batch: list[int], template: int) -> Iterator[tuple[Tensor, dict[str, Tensor]]]:
        yield self(batch, template)
        first = [self.prompts[template][i] for i in batch]
        second = [self._rng.choice(self._other_views(i, template)) for i in batch]
        vectors = self.model.training_states(first + second)[:, 0]
        targets = self.targets_on_device(batch + batch)
        loss = supervised_contrastive_loss(vectors, targets)
        yield loss, {"contrastive": loss}
