"""Estimates shares from a random sample that a person has checked: prediction-powered inference.

Angelopoulos, Duchi and Zrnic, "PPI++" (2023). The classifier's mean over the file is corrected by its mean
error on the sample, so the result is unbiased however poor the classifier is. Here the sample lies inside
the file, which changes the variance a little.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from ...core.lazy import cached_property
from .estimate import Z95, Estimate, effective_rows, wilson

FEWEST_CHECKED = 5
# A sample may happen to hold none of the classifier's mistakes, so the variance counts this many more.
UNSEEN_MISTAKES = 1.0


@dataclass(frozen=True)
class CheckedSample:
    """A file's rows, of which a person has labelled a random sample and perhaps some others."""

    probabilities: np.ndarray  # (rows, classes)
    weights: np.ndarray  # (rows,)
    truths: np.ndarray  # (rows, classes): 1 or 0 by the person's label, and NaN for a row without one
    sample: np.ndarray  # the numbers of the labelled rows that were drawn at random

    def estimates(self, groups: list[np.ndarray]) -> list[Estimate]:
        """Return an estimate for each array of row numbers."""
        return [self._estimate(rows) for rows in groups]

    @cached_property
    def best_guesses(self) -> np.ndarray:
        """(rows, classes): the person's label, or else the probability corrected by the whole sample."""
        guesses = self._trust * self.probabilities + self._mean_error
        return np.where(self._is_labelled[:, None], self.truths, guesses)

    @cached_property
    def residuals(self) -> np.ndarray:
        """(sample, classes): what is left of each sampled row's error after that correction."""
        return self._errors - self._mean_error

    @cached_property
    def _is_labelled(self) -> np.ndarray:
        return ~np.isnan(self.truths[:, 0])

    @cached_property
    def _trust(self) -> np.ndarray:
        """(classes,): PPI++'s lambda. It is 0 for a useless classifier, which leaves the sample to itself."""
        predicted = self.probabilities[self.sample]
        centred = predicted - predicted.mean(axis=0)
        spread = np.maximum((centred**2).sum(axis=0), 1e-9)
        return ((centred * self.truths[self.sample]).sum(axis=0) / spread).clip(0, 1)

    @cached_property
    def _errors(self) -> np.ndarray:
        return self.truths[self.sample] - self._trust * self.probabilities[self.sample]

    @cached_property
    def _mean_error(self) -> np.ndarray:
        return np.average(self._errors, axis=0, weights=self.weights[self.sample])

    def _estimate(self, rows: np.ndarray) -> Estimate:
        share = np.average(self.best_guesses[rows], axis=0, weights=self.weights[rows])
        file_size = effective_rows(self.weights[rows])
        unlabelled = np.average(~self._is_labelled[rows], weights=self.weights[rows])
        if unlabelled == 0:
            return wilson(share, file_size)
        is_own = np.isin(self.sample, rows)
        if is_own.sum() < FEWEST_CHECKED:
            return Estimate.without_interval(share)

        # The classifier may err more in this group, so its own checked rows correct it further.
        sample = self.sample[is_own]
        residuals = self.residuals[is_own]
        weights = self.weights[sample]
        share = (share + unlabelled * np.average(residuals, axis=0, weights=weights)).clip(0, 1)

        sample_size = effective_rows(weights)
        drawn_from = unlabelled + weights.sum() / self.weights[rows].sum()
        of_errors = drawn_from**2 * (_variance_of_mean(residuals, weights) + UNSEEN_MISTAKES / sample_size**2)
        of_errors *= (stdtrit(max(sample_size - 1, 1), 0.975) / Z95) ** 2  # the variance is only an estimate
        # The file is itself a sample, of the people or the times that it stands for.
        of_truths = share * (1 - share)
        variance = of_errors + np.maximum(of_truths - sample_size * of_errors, 0) / file_size
        # A normal interval is too narrow for a rare class. Wilson's, on a sample as telling, is not.
        return wilson(share, np.maximum(of_truths / variance, self._size_of_sample_alone(rows, sample)))

    def _size_of_sample_alone(self, rows: np.ndarray, sample: np.ndarray) -> np.ndarray:
        """Return (classes,) the effective size of `sample`: less, for a class whose rows weigh more."""
        weights = self.weights[sample]
        of_file = _design_effect(self.probabilities[rows], self.weights[rows])
        of_sample = _design_effect(self.truths[sample], weights)
        return np.minimum(effective_rows(weights), len(weights) / np.maximum(of_file, of_sample))


def expected_reach(probabilities: np.ndarray, sample: int) -> float:
    """Return about half the width of the widest interval that `sample` checked rows would give."""
    doubt = (probabilities * (1 - probabilities)).mean(axis=0)
    variance = doubt / sample + UNSEEN_MISTAKES / sample**2 + probabilities.var(axis=0) / len(probabilities)
    return float(Z95 * np.sqrt(variance.max()))


def looks_random(probabilities: np.ndarray, checked: np.ndarray) -> bool:
    """Return False if the checked rows' classes or confidences are plainly not those of the whole file."""
    signs = np.column_stack([probabilities, probabilities.max(axis=1)])
    gaps = np.abs(signs[checked].mean(axis=0) - signs.mean(axis=0))
    # One odd row is forgiven, since a rare class's mean is far from normal.
    scores = (gaps - 1 / len(checked)) / np.maximum(signs.std(axis=0) / np.sqrt(len(checked)), 1e-9)
    return bool(scores.max() < -ndtri(0.0005 / len(scores)))


def _design_effect(members: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return (classes,) the factor, from 1 up, by which weights multiply the variance of a rare share."""
    relative = weights / weights.mean()
    return np.maximum(relative**2 @ members / np.maximum(relative @ members, 1e-9), 1)


def _variance_of_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the variance of each column's weighted mean."""
    parts = (weights / weights.sum())[:, None]
    deviations = values - (parts * values).sum(axis=0)
    return ((parts * deviations) ** 2 / np.maximum(1 - parts, 1e-9)).sum(axis=0)
