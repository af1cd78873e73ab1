"""What every rung of the ladder learns from, and the linear head that each of them fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, logit

from ...core.progress import checkpoint
from ...core.rows import Row

_ROUNDS = 100


@dataclass(frozen=True)
class Lesson:
    rows: Sequence[Row]
    targets: np.ndarray  # (rows, classes) probabilities
    is_multi_label: bool
    epochs: int
    seed: int

    def fit_head(self, features: Any, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """Logistic regression on the soft targets: (rows, width) -> (width, classes) and (classes,)"""
        shape = features.shape[1] + 1, self.targets.shape[1]

        def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            checkpoint()
            head = flat.reshape(shape)
            weight, bias = head[:-1], head[-1]
            loss, errors = self._loss_and_errors(features @ weight + bias)
            gradient = np.vstack([features.T @ errors + 2 * penalty * weight, errors.sum(axis=0)])
            return loss + penalty * np.square(weight).sum(), gradient.ravel()

        start, options = np.zeros(shape).ravel(), {"maxiter": _ROUNDS, "maxcor": 5, "ftol": 1e-6}
        found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
        head = found.x.reshape(shape).astype(np.float32)
        return head[:-1], head[-1]

    def _loss_and_errors(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        targets = self.targets
        if self.is_multi_label:
            return -np.sum(log_expit(-logits) + targets * logits), expit(logits) - targets
        logs = log_softmax(logits, axis=1)
        return -np.sum(targets * logs), np.exp(logs) - targets


def sharpened(probabilities: np.ndarray, threshold: float | None) -> np.ndarray:
    """At half the temperature: with many classes, a teacher's doubt would drown its answer.

    With several labels, the teacher's threshold becomes a half.
    """
    if threshold is None:
        return probabilities**2 / (probabilities**2).sum(axis=1, keepdims=True)
    return expit(2 * (logit(probabilities) - logit(np.clip(threshold, 1e-6, 1 - 1e-6))))
