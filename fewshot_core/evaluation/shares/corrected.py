"""Estimates shares without a checked sample, by correcting counts with a held-out confusion matrix.

That holds only if the classifier errs on the file as it did on those rows, so the result is rough.
"""

from dataclasses import dataclass

import numpy as np

from .estimate import Estimate, effective_rows

_DRAWS = 1000
# Jeffreys' prior: half a right answer for each class, and half a wrong one shared among the others.
_PRIOR = 0.5
_PLAINLY_SURER = 2.0  # standard errors
_LEAST_GAP = 0.02


@dataclass(frozen=True)
class CorrectedCounts:
    """The predictions for a file's rows, with the confusion matrix that corrects their counts."""

    decided: np.ndarray  # (rows, classes) booleans
    weights: np.ndarray  # (rows,)
    # Held-out rows by truth and answer: (classes, classes), or with several labels a text (classes, 2, 2).
    confusion: np.ndarray

    def estimates(self, groups: list[np.ndarray]) -> list[Estimate]:
        """Return an estimate for each array of row numbers."""
        rng = np.random.default_rng(0)
        sizes = np.array([effective_rows(self.weights[rows]) for rows in groups])[:, None]
        counts = sizes * [
            np.average(self.decided[rows], axis=0, weights=self.weights[rows]) for rows in groups
        ]
        if self.confusion.ndim == 2:
            draws = _corrected(self.confusion, counts, rng)
        else:
            by_label = zip(self.confusion, counts.T[:, :, None], strict=True)
            both = [_corrected(own, np.hstack([sizes - with_it, with_it]), rng) for own, with_it in by_label]
            draws = np.stack([own[..., 1] for own in both], axis=-1)
        low, middle, high = np.quantile(draws.clip(0, 1), [0.025, 0.5, 0.975], axis=0)
        if self.confusion.ndim == 2:
            middle /= np.maximum(middle.sum(axis=1, keepdims=True), 1e-9)
        # No count rules a class out or in: a draw that was cut off at 0 or 1 only says that it is close.
        high = np.maximum(high, np.maximum(middle, 3 / (sizes + 3)))
        low = np.minimum(low, np.minimum(middle, sizes / (sizes + 3)))
        return [Estimate(*parts) for parts in zip(middle, low, high, strict=True)]


def are_plainly_easier(held_out: np.ndarray, row_weights: np.ndarray, of_file: np.ndarray) -> bool:
    """Return whether the confidences of the held-out rows are plainly higher than those of the file.

    `row_weights` give the held-out rows the file's mix of classes.
    """
    gap = np.average(held_out, weights=row_weights) - of_file.mean()
    chance = of_file.std() * np.sqrt(1 / effective_rows(row_weights) + 1 / len(of_file))
    return bool(gap > max(_PLAINLY_SURER * chance, _LEAST_GAP))


def _corrected(confusion: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw (draws, groups, classes) true shares from their posterior, given (groups, classes) counts."""
    classes = len(confusion)
    prior = np.where(np.eye(classes, dtype=bool), _PRIOR, _PRIOR / (classes - 1))
    draws = np.empty((_DRAWS, *counts.shape), np.float32)
    for number in range(_DRAWS):
        rates = _dirichlet(confusion + prior, rng)
        answered = _dirichlet(counts.clip(0) + 1 / classes, rng)
        draws[number] = np.linalg.solve(rates.T + 1e-9 * np.eye(classes), answered.T).T
    return draws


def _dirichlet(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw once from the Dirichlet distribution of each row of `counts`."""
    drawn = rng.gamma(counts)
    return drawn / drawn.sum(axis=-1, keepdims=True)
