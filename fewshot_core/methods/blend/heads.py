"""Blend's closed-form heads, which turn one source into class scores. N counts examples, C classes."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np

from ...core.progress import checkpoint

RIDGE = 0.1
# For a few measures, in examples' worth. So firm that it mostly follows each one's own class means.
LINEAR_RIDGE = 32.0
# Beyond this many examples all are fitted, but only some are keys (Nystrom's method).
MAX_KEYS = 1500


@dataclass(frozen=True)
class Head:
    centre: np.ndarray
    scale: np.ndarray  # (1,) brings every source's scores to one spread
    weights: np.ndarray | None = None  # None where the source scores the classes already
    biases: np.ndarray | None = None
    keys: np.ndarray | None = None  # the examples' unit vectors
    slopes: np.ndarray | None = None  # in place of all three, for a few measures taken as they are

    def as_tensors(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}.{part}": value for part, value in asdict(self).items() if value is not None}

    def scores(self, features: np.ndarray) -> np.ndarray:
        """(rows, width) -> (rows, C)"""
        values = features - self.centre
        if self.slopes is not None:
            values = values @ self.slopes
        elif self.keys is not None:
            values = _kernel(unit(values), self.keys) @ self.weights + self.biases
        return level(values) * self.scale


def balance(targets: np.ndarray) -> np.ndarray:
    """(N,) weights of mean 1, under which every class counts the same."""
    weights = 1 / np.bincount(targets)[targets]
    return weights / weights.mean()


def level(scores: np.ndarray) -> np.ndarray:
    return scores - scores.mean(axis=-1, keepdims=True)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)


def centring_head(scores: np.ndarray, targets: np.ndarray) -> tuple[Head, np.ndarray]:
    """For a source that scores classes already: remove its bias. (N, C), (N,) -> a head, and its (N, C)."""
    centre = np.average(scores, axis=0, weights=balance(targets))
    head = Head(centre, _scale(scores - centre))
    return head, head.scores(scores)


def ridge_head(features: np.ndarray, targets: np.ndarray) -> tuple[Head, np.ndarray]:
    """Kernel ridge regression on one-hot labels. (N, width), (N,) -> a head, and leave-one-out scores (N, C).

    Leaving example i out would turn its fitted value f into (f - h y) / (1 - h), where h is its leverage.
    """
    weights, labels = balance(targets), np.eye(targets.max() + 1)[targets]
    centre = np.average(features, axis=0, weights=weights)
    units = unit(features - centre)
    keys = units[by_turns(targets)[:MAX_KEYS]].astype(np.float32)
    values, vectors = np.linalg.eigh(_kernel(keys.astype(np.float64), keys))
    basis = vectors[:, values > 1e-6] / np.sqrt(values[values > 1e-6])  # copies of a text add no direction
    places = _kernel(units, keys) @ basis
    mean, prior = np.average(places, axis=0, weights=weights), np.average(labels, axis=0, weights=weights)
    places -= mean
    weighted = places.T * weights
    solver = np.linalg.solve(weighted @ places + RIDGE * np.eye(len(mean)), weighted)
    slopes = solver @ (labels - prior)
    leverage = (weights / len(weights) + np.einsum("nk,kn->n", places, solver))[:, None]
    left_out = (places @ slopes + prior - leverage * labels) / (1 - leverage)
    # The fit is so close that weights alone do not stop it from favouring large classes on new texts.
    favour = np.average(left_out, axis=0, weights=weights)
    scale = _scale(left_out - favour)
    head = Head(centre, scale, basis @ slopes, prior - mean @ slopes - favour, keys)
    return head, level(left_out - favour) * scale


def linear_head(features: np.ndarray, targets: np.ndarray) -> tuple[Head, np.ndarray]:
    """Ridge regression on a few standardised measures, with leave-one-out scores as in `ridge_head`."""
    weights, labels = balance(targets), level(np.eye(targets.max() + 1)[targets])
    centre = np.average(features, axis=0, weights=weights)
    spread = np.maximum(features.std(axis=0), 1e-2)
    places = (features - centre) / spread
    weighted = places.T * weights
    solver = np.linalg.solve(weighted @ places + LINEAR_RIDGE * np.eye(len(centre)), weighted)
    slopes, leverage = solver @ labels, np.einsum("nk,kn->n", places, solver)[:, None]
    left_out = (places @ slopes - leverage * labels) / (1 - leverage)
    scale = _scale(left_out)
    return Head(centre, scale, slopes=slopes / spread[:, None]), left_out * scale


def left_out_unseen(
    fit: Callable[[np.ndarray, np.ndarray], tuple[Head, np.ndarray]],
    by_set: np.ndarray,
    targets: np.ndarray,
    unseen: np.ndarray,
    plain: np.ndarray,
) -> np.ndarray:
    """Leave-one-out scores of a source read after demonstrations, where no prompt shows the one left out.

    `by_set` is (N, sets, width), and `unseen` (N, sets) marks the sets that never show an example. One that
    every set shows keeps its `plain` scores (N, C), from the same source without demonstrations.
    """
    scores = plain.copy()
    for sets in np.unique(unseen[unseen.any(axis=1)], axis=0):
        checkpoint()
        members = (unseen == sets).all(axis=1)
        scores[members] = fit(by_set[:, sets].mean(axis=1).astype(np.float64), targets)[1][members]
    return scores


def by_turns(targets: np.ndarray) -> np.ndarray:
    """Every class's first example, then every class's second, and so on."""
    order = np.argsort(targets, kind="stable")
    turns = np.arange(len(targets)) - np.searchsorted(targets[order], targets[order])
    return order[np.argsort(turns, kind="stable")]


def _kernel(units: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The Gaussian kernel, which for unit vectors depends on their cosine alone."""
    return np.exp(units @ keys.T - 1)


def _scale(scores: np.ndarray) -> np.ndarray:
    return np.array([1 / max(level(scores).std(), 1e-3)])
