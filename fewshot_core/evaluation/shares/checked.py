"""Shares from a random sample of the pile that a person has checked: prediction-powered inference.

Angelopoulos, Duchi and Zrnic, "PPI++" (2023). The classifier's mean over the pile is corrected by its mean
error on the sample, so the result is unbiased however poor the classifier is. Here the sample lies inside
the pile, which changes the variance a little.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from .estimate import Z95, Estimate, effective_rows, wilson

FEWEST_CHECKED = 5
# A sample may happen to hold none of the classifier's mistakes, so the variance counts this many more.
_UNSEEN_MISTAKES = 1.0


@dataclass(frozen=True)
class CheckedPile:
    probabilities: np.ndarray  # (rows, classes)
    weights: np.ndarray  # (rows,)
    is_known: np.ndarray  # (rows,) copies of an example, whose `probabilities` are its true labels
    checked: np.ndarray  # (sample,) the numbers of the other rows that were checked
    truths: np.ndarray  # (sample, classes) booleans

    def estimates(self, groups: list[np.ndarray]) -> list[Estimate]:
        """One for each array of row numbers."""
        trust = self._trust()
        errors = self.truths - trust * self.probabilities[self.checked]
        return [self._estimate(rows, trust, errors) for rows in groups]

    def _trust(self) -> np.ndarray:
        """(classes,) PPI++'s lambda: 0 for a useless classifier, which leaves the sample to itself."""
        predicted = self.probabilities[self.checked]
        centred = predicted - predicted.mean(axis=0)
        spread = np.maximum((centred**2).sum(axis=0), 1e-9)
        return ((centred * self.truths).sum(axis=0) / spread).clip(0, 1)

    def _estimate(self, rows: np.ndarray, trust: np.ndarray, errors: np.ndarray) -> Estimate:
        is_known = self.is_known[rows]
        guessed = np.where(is_known[:, None], 1.0, trust) * self.probabilities[rows]
        predicted = np.average(guessed, axis=0, weights=self.weights[rows])
        unknown = np.average(~is_known, weights=self.weights[rows])
        pile = effective_rows(self.weights[rows])
        if unknown == 0:
            return wilson(predicted, pile)
        own, weights = np.isin(self.checked, rows), self.weights[self.checked]
        if np.count_nonzero(weights[own]) < FEWEST_CHECKED:
            return Estimate.without_interval(
                predicted + unknown * np.average(errors, axis=0, weights=weights)
            )
        errors, weights = errors[own], weights[own]
        share = (predicted + unknown * np.average(errors, axis=0, weights=weights)).clip(0, 1)
        sample = effective_rows(weights)
        of_errors = unknown**2 * (_variance_of_mean(errors, weights) + _UNSEEN_MISTAKES / sample**2)
        of_errors *= (stdtrit(max(sample - 1, 1), 0.975) / Z95) ** 2  # the variance is only an estimate
        # The pile is itself a sample, of the people or the times that it stands for.
        of_truths = share * (1 - share)
        variance = of_errors + np.maximum(of_truths - sample * of_errors, 0) / pile
        # A normal interval is too narrow for a rare class. Wilson's, on a sample as telling, is not.
        size = np.maximum(of_truths / variance, self._size_of_sample_alone(rows, own))
        return wilson(share, size)

    def _size_of_sample_alone(self, rows: np.ndarray, own: np.ndarray) -> np.ndarray:
        """(classes,) what the `own` checked rows are worth: less, for a class whose rows weigh more."""
        weights = self.weights[self.checked[own]]
        of_pile = _heaviness(self.probabilities[rows], self.weights[rows])
        of_sample = _heaviness(self.truths[own], weights)
        return np.minimum(effective_rows(weights), len(weights) / np.maximum(of_pile, of_sample))


def expected_reach(probabilities: np.ndarray, sample: int) -> float:
    """About half the width of the widest interval that so many checked rows would give."""
    doubt = (probabilities * (1 - probabilities)).mean(axis=0)
    variance = doubt / sample + _UNSEEN_MISTAKES / sample**2 + probabilities.var(axis=0) / len(probabilities)
    return float(Z95 * np.sqrt(variance.max()))


def looks_random(probabilities: np.ndarray, checked: np.ndarray) -> bool:
    """False when the sample's classes or confidences are plainly not the pile's, as when it was picked."""
    signs = np.column_stack([probabilities, probabilities.max(axis=1)])
    gaps = np.abs(signs[checked].mean(axis=0) - signs.mean(axis=0))
    # One odd row is forgiven, since a rare class's mean is far from normal.
    scores = (gaps - 1 / len(checked)) / np.maximum(signs.std(axis=0) / np.sqrt(len(checked)), 1e-9)
    return bool(scores.max() < -ndtri(0.0005 / len(scores)))


def _heaviness(members: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(classes,) by how much weighting multiplies the variance of a rare class's share. At least 1."""
    relative = weights / weights.mean()
    return np.maximum(relative**2 @ members / np.maximum(relative @ members, 1e-9), 1)


def _variance_of_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of the weighted mean of each column."""
    parts = (weights / weights.sum())[:, None]
    deviations = values - (parts * values).sum(axis=0)
    return ((parts * deviations) ** 2 / np.maximum(1 - parts, 1e-9)).sum(axis=0)
