"""Weighs Blend's inputs by their leave-one-out scores. N counts examples, C classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from .heads import balance, level

# How firmly the inputs' weights are drawn to their usual ratios, and to zero, in examples' worth of loss.
FIRMNESS = 12.0
SHRINKAGE = 0.3
# A class's profile starts as "only my own score is high", which counts as this many examples.
PROFILE_PRIOR = 6.0
# How firmly the logits keep the sharpness that the inputs' weights gave them.
STEADINESS = 3.0
USUAL_SHOTS = 16
_FAINT = 0.01


@dataclass(frozen=True)
class Profiles:
    """A class's logit is the nearness of a text's scores to those that the class's examples get.

    A class that lies between others, such as "neutral", seldom has the top score, but has its own profile.
    """

    weights: np.ndarray  # (C, C)
    biases: np.ndarray

    @classmethod
    def plain(cls, classes: int) -> "Profiles":
        """Return the profiles that leave the scores as they are."""
        return cls(np.eye(classes), np.zeros(classes))

    def logits(self, scores: np.ndarray) -> np.ndarray:
        return scores @ self.weights + self.biases


def fit_trust(left_out: np.ndarray, targets: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Return the inputs' non-negative weights of lowest log loss, drawn towards the `usual` ratios.

    `left_out` holds the (inputs, N, C) leave-one-out scores.
    """
    from scipy.optimize import minimize

    # Heads that learn from the examples earn their usual lead as the classes grow.
    size = 1 / np.mean(1 / np.bincount(targets))
    usual = usual ** min(1, np.log(size) / np.log(USUAL_SHOTS))
    start = usual / usual.sum()
    direction = usual / np.linalg.norm(usual)
    if not (usable := _usable(targets)).any():
        return start
    scores = left_out[:, usable]
    weights = balance(targets)[usable]
    labels = np.eye(left_out.shape[2])[targets[usable]]

    def loss(trust: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities = log_softmax(np.tensordot(trust, scores, 1), axis=1)
        unusual = trust - direction * (direction @ trust)
        value = -weights @ (labels * log_probabilities).sum(axis=1)
        gradient = np.einsum("n,nc,snc->s", weights, np.exp(log_probabilities) - labels, scores)
        penalty = FIRMNESS * unusual @ unusual + SHRINKAGE * trust @ trust
        return value + penalty, gradient + 2 * FIRMNESS * unusual + 2 * SHRINKAGE * trust

    bounds = [(0, None)] * len(usual)
    trust = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-14, "gtol": 1e-9}).x
    return trust if trust.sum() > _FAINT else _FAINT * start  # a faint guess, and not a tie of all classes


def fit_profiles(left_out: np.ndarray, targets: np.ndarray) -> tuple[Profiles, np.ndarray]:
    """Fit profiles on the weighted (N, C) leave-one-out scores, and return leave-one-out logits too."""
    from scipy.optimize import minimize_scalar

    classes = left_out.shape[1]
    usable = _usable(targets)
    own = targets[usable]
    labels = np.eye(classes)[own]
    weights = balance(targets)[usable]
    scores = left_out[usable]
    lead = weights @ (labels * scores).sum(axis=1) / max(weights.sum(), 1e-9) / (1 - 1 / classes)
    if lead < _FAINT:  # the examples' own classes do not lead, so there is nothing to learn
        return Profiles.plain(classes), left_out

    counts = labels.sum(axis=0) + PROFILE_PRIOR
    means = (labels.T @ scores + PROFILE_PRIOR * lead * level(np.eye(classes))) / counts[:, None]
    shared = (means + means.T) / 2  # two classes are about as close from either side, which halves the noise
    profiles = Profiles(shared / lead, -(shared**2).sum(axis=1) / (2 * lead))

    # Without an example, its class's row of `means` moves, and so that class's row and column of `shared`.
    half = (means[own] - scores) / (2 * (counts[own, None] - 1))
    without = shared[own] + half * (1 + labels)
    logits = profiles.logits(left_out)
    logits[usable] += half * ((labels * scores).sum(axis=1, keepdims=True) - shared[own] - half / 2) / lead
    logits[usable, own] = (without * (scores - without / 2)).sum(axis=1) / lead

    def loss(log_sharpness: float) -> float:
        log_probabilities = log_softmax(np.exp(log_sharpness) * logits[usable], axis=1)
        return float(STEADINESS * log_sharpness**2 - weights @ (labels * log_probabilities).sum(axis=1))

    sharpness = np.exp(minimize_scalar(loss, bounds=(-3, 3), options={"xatol": 1e-9}).x)
    return Profiles(sharpness * profiles.weights, sharpness * profiles.biases), sharpness * logits


def _usable(targets: np.ndarray) -> np.ndarray:
    """Mark the examples whose leave-one-out scores mean something.

    The only example of a class cannot be answered rightly without itself, and one class alone cannot be
    answered wrongly.
    """
    usable = np.bincount(targets)[targets] > 1
    return usable & (len(set(targets[usable])) > 1)
