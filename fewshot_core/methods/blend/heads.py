"""Blend's closed-form heads, and the weights that combine them. N counts examples, C classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

RIDGE = 0.2
# How firmly the sources' weights are drawn towards each other, and towards zero, in examples' worth of loss.
EVENNESS = 6.0
SHRINKAGE = 0.3


@dataclass(frozen=True)
class Head:
    """Scores are unit(features - centre) @ weights + biases, or, without weights, features - centre."""

    centre: np.ndarray
    scale: np.ndarray  # (1,) brings every source's scores to one spread
    weights: np.ndarray | None = None
    biases: np.ndarray | None = None

    def scores(self, features: np.ndarray) -> np.ndarray:
        """(rows, width) -> (rows, C)"""
        centred = features - self.centre
        return (
            _level(centred if self.weights is None else _unit(centred) @ self.weights + self.biases)
            * self.scale
        )


def balance(targets: np.ndarray) -> np.ndarray:
    """(N,) weights of mean 1, under which every class counts the same."""
    weights = 1 / np.bincount(targets)[targets]
    return weights / weights.mean()


def centring_head(scores: np.ndarray, targets: np.ndarray) -> tuple[Head, np.ndarray]:
    """For a source that scores classes already: remove its bias. (N, C), (N,) -> a head, and its (N, C)."""
    centre = np.average(scores, axis=0, weights=balance(targets))
    head = Head(centre, _scale(scores - centre))
    return head, head.scores(scores)


def ridge_head(features: np.ndarray, targets: np.ndarray) -> tuple[Head, np.ndarray]:
    """Ridge regression on one-hot labels. (N, width), (N,) -> a head, and its leave-one-out scores (N, C).

    The singular value decomposition solves in the smaller of rows and features. Leaving example i out
    would turn its fitted value f into (f - h y) / (1 - h), where h is its leverage.
    """
    weights, labels = balance(targets), np.eye(targets.max() + 1)[targets]
    centre = np.average(features, axis=0, weights=weights)
    units = _unit(features - centre)
    mean, prior = np.average(units, axis=0, weights=weights), np.average(labels, axis=0, weights=weights)
    root = np.sqrt(weights)[:, None]
    left, singular, right = np.linalg.svd(root * (units - mean), full_matrices=False)
    slopes = right.T @ ((singular / (singular**2 + RIDGE))[:, None] * (left.T @ (root * (labels - prior))))
    biases = prior - mean @ slopes
    leverage = (weights / len(weights) + left**2 @ (singular**2 / (singular**2 + RIDGE)))[:, None]
    left_out = (units @ slopes + biases - leverage * labels) / (1 - leverage)
    scale = _scale(left_out)
    return Head(centre, scale, slopes, biases), _level(left_out) * scale


def fit_trust(left_out: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The non-negative weights that give the lowest log loss. (sources, N, C), (N,) -> (sources,)

    The only example of a class is no guide, since without it nothing can be right.
    """
    from scipy.optimize import minimize

    sources, classes = len(left_out), left_out.shape[2]
    usable = np.bincount(targets)[targets] > 1
    if len(set(targets[usable])) < 2:
        return np.full(sources, 1 / sources)
    scores, weights = left_out[:, usable], balance(targets)[usable]
    labels = np.eye(classes)[targets[usable]]

    def loss(trust: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities, spread = log_softmax(np.tensordot(trust, scores, 1), axis=1), trust - trust.mean()
        value = -weights @ (labels * log_probabilities).sum(axis=1)
        gradient = np.einsum("n,nc,snc->s", weights, np.exp(log_probabilities) - labels, scores)
        penalty = EVENNESS * spread @ spread + SHRINKAGE * trust @ trust
        return value + penalty, gradient + 2 * EVENNESS * spread + 2 * SHRINKAGE * trust

    start, bounds = np.full(sources, 1 / sources), [(0, None)] * sources
    return minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-14, "gtol": 1e-9}).x


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)


def _level(scores: np.ndarray) -> np.ndarray:
    return scores - scores.mean(axis=1, keepdims=True)


def _scale(scores: np.ndarray) -> np.ndarray:
    return np.array([1 / max(_level(scores).std(), 1e-3)])
