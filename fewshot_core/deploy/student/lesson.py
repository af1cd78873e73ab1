"""What every candidate student learns from, and the logistic regression with which each fits its outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from ...core.deciding import LabelMode, MultiLabel
from ...core.progress import checkpoint
from ...core.rows import Row

_ROUNDS = 100
ON_TOPIC = 1.0
OFF_TOPIC = 0.0


@dataclass(frozen=True)
class Lesson:
    """The texts that a student trains on, with a target for its classes and one for being on topic.

    Attributes
    ----------
    rows : the texts. The first `len(targets)` of them have class targets, and the rest are off topic.
    targets : (texts, classes) probabilities.
    topics : for each row ON_TOPIC, OFF_TOPIC, or NaN where the teacher is in doubt.
    emphasis : how much each row counts among those of its kind, in learning what is on topic.
    """

    rows: Sequence[Row]
    targets: np.ndarray
    topics: np.ndarray
    emphasis: np.ndarray
    label_mode: LabelMode
    epochs: int
    seed: int

    @property
    def topic_weights(self) -> np.ndarray:
        """Each row's weight in the loss for being on topic, such that both kinds count equally."""
        weights = np.zeros(len(self.rows))
        for kind in (ON_TOPIC, OFF_TOPIC):
            is_of_kind = self.topics == kind
            own = self.emphasis[is_of_kind]
            weights[is_of_kind] = own * len(self.rows) / 2 / max(1, own.sum())
        return weights

    def fit_classes(self, features: Any, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """Fit (width, classes) weights and (classes,) biases to the features of the rows with targets."""
        return _fit_logistic(features, self.targets, np.ones(len(self.targets)), self.label_mode, penalty)

    def fit_topic(self, features: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """Fit (width, 1) weights and a (1,) bias that give the logit of being on topic, from all the rows."""
        targets = np.nan_to_num(self.topics)[:, None]
        return _fit_logistic(features, targets, self.topic_weights, MultiLabel(), penalty)


def _fit_logistic(
    features: Any, targets: np.ndarray, weights: np.ndarray, mode: LabelMode, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Fit an L2-penalised logistic regression to soft targets, with a weight for each row."""
    shape = features.shape[1] + 1, targets.shape[1]

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        checkpoint()
        head = flat.reshape(shape)
        weight = head[:-1]
        logits = features @ weight + head[-1]
        if mode.is_multi_label:
            normalisers = np.logaddexp(0, logits).sum(axis=1)
        else:
            normalisers = logsumexp(logits, axis=1)
        loss = weights @ (normalisers - (targets * logits).sum(axis=1))
        errors = weights[:, None] * (mode.probabilities(logits) - targets)
        gradient = np.vstack([features.T @ errors + 2 * penalty * weight, errors.sum(axis=0)])
        return loss + penalty * np.square(weight).sum(), gradient.ravel()

    options = {"maxiter": _ROUNDS, "maxcor": 5, "ftol": 1e-6}
    found = minimize(loss_and_gradient, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options)
    head = found.x.reshape(shape).astype(np.float32)
    return head[:-1], head[-1]


def sharpened(probabilities: np.ndarray, mode: LabelMode) -> np.ndarray:
    """Return the probabilities at half the temperature, since with many classes doubt would drown the answer.

    With several labels, the teacher's threshold becomes a half.
    """
    logits = mode.logits(probabilities)
    if mode.is_multi_label:
        logits = logits - mode.logits(np.clip(mode.threshold, 1e-6, 1 - 1e-6))
    return mode.probabilities(2 * logits)
