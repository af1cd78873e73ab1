"""Blend's closed-form heads, which turn one input into class scores. N counts examples, C classes."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np

from ...core.progress import checkpoint
from ...core.splits import by_turns
from .ridge import Ridge, unit

RIDGE = 0.1
# For a few measures, in examples' worth. So firm that it mostly follows each one's own class means.
LINEAR_RIDGE = 32.0
# Beyond this many examples all are fitted, but only some are keys (Nystrom's method).
MAX_KEYS = 1500
# On n-grams, which are nearly orthogonal, this penalty gives about the fit that `ridge_head` would.
SPELLING_RIDGE = 1.0
# A class's weights are a mixture of its examples' n-grams. With fewer, they would spell out one text.
MIN_TEXTS_TO_MIX = 3


@dataclass(frozen=True)
class Head:
    """Turns one input into class scores: by centring alone, a linear map, or a kernel over stored keys."""

    centre: np.ndarray
    scale: np.ndarray  # (1,) brings every input's scores to one spread
    weights: np.ndarray | None = None  # None where the input scores the classes already
    biases: np.ndarray | None = None
    keys: np.ndarray | None = None  # the examples' unit vectors; without them, `weights` apply to the input
    slopes: np.ndarray | None = None  # in place of all three, for a few measures taken as they are

    def as_tensors(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}.{part}": value for part, value in asdict(self).items() if value is not None}

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Return the (rows, C) scores of (rows, width) features."""
        values = features - self.centre
        if self.slopes is not None:
            values = values @ self.slopes
        elif self.keys is not None:
            values = _kernel(unit(values), self.keys) @ self.weights + self.biases
        elif self.weights is not None:
            values = unit(values) @ self.weights + self.biases
        return level(values) * self.scale


# Takes (N, width) features and (N,) class numbers, and returns a head and its (N, C) leave-one-out scores.
FitHead = Callable[[np.ndarray, np.ndarray], tuple[Head, np.ndarray]]


def balance(targets: np.ndarray) -> np.ndarray:
    """Return (N,) weights of mean 1, under which every class counts the same."""
    weights = 1 / np.bincount(targets)[targets]
    return weights / weights.mean()


def level(scores: np.ndarray) -> np.ndarray:
    """Subtract each row's mean score, which changes no softmax."""
    return scores - scores.mean(axis=-1, keepdims=True)


def centring_head(scores: np.ndarray, targets: np.ndarray) -> tuple[Head, np.ndarray]:
    """Fit a head that only removes the bias of an input that scores the classes already."""
    centre = np.average(scores, axis=0, weights=balance(targets))
    head = Head(centre, _scale(scores - centre))
    return head, head.scores(scores)


def ridge_head(features: np.ndarray, targets: np.ndarray) -> tuple[Head, np.ndarray]:
    """Fit kernel ridge regression on one-hot labels, and return it with its leave-one-out scores.

    Leaving example i out would turn its fitted value f into (f - h y) / (1 - h), where h is its leverage.
    """
    weights = balance(targets)
    labels = np.eye(targets.max() + 1)[targets]
    centre = np.average(features, axis=0, weights=weights)
    units = unit(features - centre)
    keys = units[by_turns(targets)[:MAX_KEYS]].astype(np.float32)
    values, vectors = np.linalg.eigh(_kernel(keys.astype(np.float64), keys))
    basis = vectors[:, values > 1e-6] / np.sqrt(values[values > 1e-6])  # copies of a text add no direction
    places = _kernel(units, keys) @ basis
    mean = np.average(places, axis=0, weights=weights)
    prior = np.average(labels, axis=0, weights=weights)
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


def can_mix(targets: np.ndarray) -> bool:
    """Return whether two classes have enough examples for `spelling_head`."""
    return int((np.bincount(targets) >= MIN_TEXTS_TO_MIX).sum()) >= 2


def spelling_head(features: np.ndarray, targets: np.ndarray) -> tuple[Head, np.ndarray]:
    """Fit linear ridge regression on n-grams. It keeps weights for each class, and no example's own row.

    A class with too few examples is left out of the fit, and always scores 0. `can_mix` must hold.
    """
    is_ample = np.bincount(targets) >= MIN_TEXTS_TO_MIX
    is_used = is_ample[targets]
    weights = balance(targets[is_used])
    labels = np.eye(len(is_ample))[targets[is_used]]
    joint, left_out = Ridge([features[is_used]], SPELLING_RIDGE, weights).fit(labels)
    favour = np.average(left_out, axis=0, weights=weights)  # as in `ridge_head`
    head = Head(joint.centre, _scale(left_out - favour), joint.slopes, joint.biases - favour)
    scores = head.scores(features)
    scores[is_used] = level(left_out - favour) * head.scale
    return head, scores


def linear_head(features: np.ndarray, targets: np.ndarray) -> tuple[Head, np.ndarray]:
    """Fit ridge regression on a few standardised measures, with leave-one-out scores as in `ridge_head`."""
    weights = balance(targets)
    labels = level(np.eye(targets.max() + 1)[targets])
    centre = np.average(features, axis=0, weights=weights)
    spread = np.maximum(features.std(axis=0), 1e-2)
    places = (features - centre) / spread
    weighted = places.T * weights
    solver = np.linalg.solve(weighted @ places + LINEAR_RIDGE * np.eye(len(centre)), weighted)
    slopes = solver @ labels
    leverage = np.einsum("nk,kn->n", places, solver)[:, None]
    left_out = (places @ slopes - leverage * labels) / (1 - leverage)
    scale = _scale(left_out)
    return Head(centre, scale, slopes=slopes / spread[:, None]), left_out * scale


def left_out_unseen(
    fit: FitHead,
    by_set: np.ndarray,
    targets: np.ndarray,
    unseen: np.ndarray,
    plain: np.ndarray,
) -> np.ndarray:
    """Return leave-one-out scores after demonstrations, using no prompt that shows the example left out.

    `by_set` is (N, sets, width), and `unseen` (N, sets) marks the sets that never show an example. One that
    every set shows keeps its `plain` scores (N, C), from the same input without demonstrations.
    """
    scores = plain.copy()
    for sets in np.unique(unseen[unseen.any(axis=1)], axis=0):
        checkpoint()
        members = (unseen == sets).all(axis=1)
        scores[members] = fit(by_set[:, sets].mean(axis=1).astype(np.float64), targets)[1][members]
    return scores


def _kernel(units: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return the Gaussian kernel, which for unit vectors depends on their cosine alone."""
    return np.exp(units @ keys.T - 1)


def _scale(scores: np.ndarray) -> np.ndarray:
    return np.array([1 / max(level(scores).std(), 1e-3)])
