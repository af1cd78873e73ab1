"""ConsPrompt's loss for one batch."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from ...prompts.tokenizer import Prompt
from ..tuning.objective import Loss, MaskHead, Objective
from .losses import contrastive_loss, joint_loss
from .sampling import Samples, choose_samples


@dataclass(frozen=True)
class Contrast:
    """The settings of the contrastive losses, and the sentence vectors that rank the candidates."""

    sentences: np.ndarray  # (examples, width), of length 1
    numbers: np.ndarray  # (examples,) each one's place among all the user's examples
    sampling: str
    filter_ratio: float
    t: float
    a: float
    tau: float
    seed: int


class ContrastiveObjective(Objective):
    """Cross-entropy at the mask, plus a batch-level and a prompt-level contrastive loss."""

    def __init__(
        self,
        head: MaskHead,
        prompts: Sequence[Sequence[Prompt]],
        targets: np.ndarray,
        contrast: Contrast,
    ) -> None:
        """A template that was added for the prompt level comes last, and is never the anchors'."""
        super().__init__(head, prompts, targets)
        self.views = 2 if contrast.a else 1
        self._contrast = contrast
        self._rng = random.Random(contrast.seed)
        self._last_samples: dict[int, list[int]] = {}

    def prompts_for(self, batch: list[int], template: int) -> list[Prompt]:
        """Return the anchors' prompts and then, for the prompt-level loss, theirs under another template."""
        other = self._rng.choice([number for number in range(len(self.prompts)) if number != template])
        views = (template, other) if self._contrast.a else (template,)
        return [self.prompts[view][example] for view in views for example in batch]

    def loss(self, states: Tensor, batch: list[int], template: int) -> Loss:
        contrast = self._contrast
        size = len(batch)
        # ConsPrompt equation 6: the model being tuned also encodes the positives and negatives.
        anchors = states[:size, 0]

        in_batch = self._sample(batch, allowed=~np.eye(size, dtype=bool))
        terms = {
            "cross-entropy": self.cross_entropy(states[:size], batch, template),
            "batch-level": contrastive_loss(anchors, anchors, in_batch, contrast.tau),
            "prompt-level": states.new_zeros(()),
        }
        if contrast.a:
            in_other_template = self._sample(batch, allowed=np.ones((size, size), dtype=bool))
            terms["prompt-level"] = contrastive_loss(
                anchors, states[size:, 0], in_other_template, contrast.tau
            )
        self._remember(contrast.numbers[batch], in_batch)
        cross_entropy, batch_level, prompt_level = terms.values()
        return joint_loss(cross_entropy, batch_level, prompt_level, contrast.t, contrast.a), terms

    def record(self) -> dict[str, np.ndarray]:
        """Return rows of [anchor, positive, negatives...] from each anchor's last batch, padded with -1."""
        width = max(map(len, self._last_samples.values()))
        return {"samples": np.array([row + [-1] * (width - len(row)) for row in self._last_samples.values()])}

    def _sample(self, batch: list[int], allowed: np.ndarray) -> Samples:
        contrast = self._contrast
        targets = self.targets[batch]
        similarity = contrast.sentences[batch] @ contrast.sentences[batch].T
        # With several labels a text, two are alike when they share one.
        same_label = targets[:, None] == targets if targets.ndim == 1 else targets @ targets.T
        return choose_samples(similarity, same_label, allowed, contrast.sampling, contrast.filter_ratio)

    def _remember(self, numbers: np.ndarray, samples: Samples) -> None:
        for anchor, positive, negatives in zip(numbers, samples.positives, samples.negatives, strict=True):
            self._last_samples[anchor] = [
                anchor,
                numbers[positive] if positive >= 0 else -1,
                *numbers[negatives],
            ]
