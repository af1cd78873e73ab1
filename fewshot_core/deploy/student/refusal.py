"""The off-topic check that is built into an exported student.

A student has one output more than it has classes: the logit of being on topic. A text's closeness is that
output plus its highest class logit, which is low where the student is unsure. Below 0, it is refused.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.deciding import LabelMode
from ..off_topic import low_quantile
from .topic_check import LIKENESS_CHANCES

# Of the good texts that set the threshold. Those that the teacher finds far off topic are not among them,
# and the default minimum confidence takes a few more.
_AIMED_LOSS = 0.035
_CONFIDENCE_SHARE = 0.35  # the spread of the highest class logit, against that of the on-topic logit
# A refused text's class logits are scaled by this, which evens its probabilities and keeps their order.
FLATTENING = 1e-3
_STEEPNESS = 8.0  # of the extra label's logit, with several labels a text
_WHITENED_DIRECTIONS = 64


@dataclass(frozen=True)
class Refusal:
    """closeness = topic_weight * on-topic logit + confidence_weight * highest class logit - threshold"""

    topic_weight: float
    confidence_weight: float
    threshold: float

    @classmethod
    def set_on(cls, outputs: np.ndarray, mode: LabelMode) -> Self:
        """Set the check on the (texts, classes + 1) outputs for held-out texts that are on topic."""
        topics = outputs[:, -1]
        highest = outputs[:, :-1].max(axis=1)
        # With several labels a text, one that has none is as good as any other.
        weight = 0.0 if mode.is_multi_label else _CONFIDENCE_SHARE * _spread(topics) / _spread(highest)
        totals = topics + weight * highest
        spread = _spread(totals)
        return cls(1 / spread, weight / spread, low_quantile(totals / spread, _AIMED_LOSS))

    def closeness(self, outputs: np.ndarray) -> np.ndarray:
        highest = outputs[:, :-1].max(axis=1)
        return np.asarray(
            self.topic_weight * outputs[:, -1] + self.confidence_weight * highest - self.threshold
        )

    def class_logits(self, outputs: np.ndarray) -> np.ndarray:
        """Return the class logits as the exported graph has them, flattened for a refused text."""
        return np.asarray(outputs[:, :-1] * np.where(self.closeness(outputs) < 0, FLATTENING, 1.0)[:, None])

    def as_extra_label(self, weight: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Turn the last column of a (width, classes + 1) layer into the logit of one more label.

        That label wins, or with several labels applies, exactly where a text is refused.
        """
        scale = 1 / self.confidence_weight if self.confidence_weight else _STEEPNESS
        weight = weight.copy()
        bias = bias.copy()
        weight[:, -1] *= -scale * self.topic_weight
        bias[-1] = scale * (self.threshold - self.topic_weight * bias[-1])
        return weight, bias


@dataclass(frozen=True)
class Whitening:
    """Removes from a text's vector what on-topic texts have in common, so that only its own subject is left.

    By the resulting vectors, a text is compared with off-topic examples that are given after distilling.
    """

    mean: np.ndarray  # (width,)
    directions: np.ndarray  # (width, directions), along which on-topic texts vary most
    shrinkage: np.ndarray  # (directions,) the part of each that is removed

    @classmethod
    def fitted(cls, vectors: np.ndarray) -> Self:
        mean = vectors.mean(axis=0)
        _, spreads, directions = np.linalg.svd(vectors - mean, full_matrices=False)
        # Few directions are kept for the number of texts, so that no single text can be read from them.
        count = max(1, min(_WHITENED_DIRECTIONS, len(spreads) // 4))
        shrinkage = 1 - spreads[count] / np.maximum(spreads[:count], 1e-9)
        return cls(mean, directions[:count].T, shrinkage)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        centred = vectors - self.mean
        whitened = centred - (centred @ self.directions * self.shrinkage) @ self.directions.T
        return np.asarray(whitened / np.maximum(np.linalg.norm(whitened, axis=1, keepdims=True), 1e-9))


def usual_likeness(on_topic: np.ndarray, others: np.ndarray) -> list[float]:
    """Return the cosines that a good text and an unrelated one exceed with each of `LIKENESS_CHANCES`."""
    return np.quantile(on_topic @ others.T, 1 - np.array(LIKENESS_CHANCES)).round(4).tolist()


def centred(weight: np.ndarray, bias: np.ndarray, mode: LabelMode) -> tuple[np.ndarray, np.ndarray]:
    """Shift a (width, classes + 1) layer so that its class logits average 0, which leaves a softmax as it is.

    The highest logit then measures confidence.
    """
    layer = np.vstack([weight, bias])
    if not mode.is_multi_label:
        layer[:, :-1] -= layer[:, :-1].mean(axis=1, keepdims=True)
    return layer[:-1], layer[-1]


def _spread(values: np.ndarray) -> float:
    return max(float(values.std()), 0.1)
