"""Tests whether a class's share differs between groups by more than chance would explain.

There are two steps. A permutation test asks whether the groups' labels differ at all, which stays exact for
small groups and rare classes. The checked rows then tell a real difference from a classifier that merely errs
more in one group.
"""

from statistics import NormalDist

import numpy as np

from .checked import UNSEEN_MISTAKES, CheckedSample
from .estimate import effective_rows

_SIGNIFICANCE = 0.05
_PERMUTATIONS = 599


def differing(values: np.ndarray, weights: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """Return (classes,) whether the weighted mean of `values` (rows, classes) differs between the groups.

    The statistic is the between-group sum of squares. Westfall and Young's step-down maximum keeps the chance
    of any false finding, over all classes together, at 5%.
    """
    if len(groups) < 2:
        return np.zeros(values.shape[1], bool)
    sizes = np.array([len(rows) for rows in groups])
    starts = np.cumsum(sizes) - sizes
    # Each group's weights are scaled alike, so that a row keeps its meaning when it is moved to another.
    scaled = np.concatenate([weights[rows] / np.sqrt(np.mean(weights[rows] ** 2)) for rows in groups])
    deviations = scaled[:, None] * (values[np.concatenate(groups)] - _pooled_mean(values, weights, groups))
    spread = deviations.std(axis=0)
    deviations *= np.where(spread > 1e-6, 1 / np.maximum(spread, 1e-6), 0)

    def statistic(rows: np.ndarray) -> np.ndarray:
        return (np.add.reduceat(rows, starts) ** 2 / sizes[:, None]).sum(axis=0)

    observed = statistic(deviations)
    rng = np.random.default_rng(0)
    rising = np.argsort(observed)
    chances = np.full(len(observed), 1 / (1 + _PERMUTATIONS))
    for _ in range(_PERMUTATIONS):
        shuffled = statistic(deviations[rng.permutation(len(scaled))])
        is_as_large = np.maximum.accumulate(shuffled[rising]) >= observed[rising] - 1e-9
        chances += is_as_large / (1 + _PERMUTATIONS)
        if chances[-1] > _SIGNIFICANCE:  # not even the largest can be significant any more
            break
    found = np.empty(len(observed), bool)
    found[rising] = np.maximum.accumulate(chances[::-1])[::-1] <= _SIGNIFICANCE
    return found


def borne_out(checked: CheckedSample, groups: list[np.ndarray]) -> np.ndarray:
    """Return (classes,) whether the groups still differ once each is corrected by its own checked rows.

    It is a one-sided test at 5% of one contrast: the direction in which the uncorrected shares differ.
    """
    values = checked.best_guesses
    weights = checked.weights
    pooled = _pooled_mean(values, weights, groups)
    contrast = np.zeros(values.shape)
    own_part = np.zeros(values.shape)
    for rows in groups:
        parts = (weights[rows] / weights[rows].sum())[:, None]
        contributions = effective_rows(weights[rows]) * parts * (values[rows] - pooled)
        contrast[rows] = parts * contributions.sum(axis=0)
        own_part[rows] = parts * contributions
    # A row must not help to choose the direction in which it is then measured.
    contrast -= own_part * (1 - 1 / len(groups))

    is_counted = weights > 0
    unlabelled_per_checked = np.isnan(checked.truths[is_counted, 0]).sum() / len(checked.sample)
    corrections = contrast[checked.sample] * checked.residuals
    corrected = (contrast * (values - pooled)).sum(axis=0) + unlabelled_per_checked * corrections.sum(axis=0)

    of_truths = (contrast**2).sum(axis=0) * (pooled * (1 - pooled)).clip(0)
    of_errors = (corrections**2).sum(axis=0) + UNSEEN_MISTAKES * (contrast[is_counted] ** 2).mean(axis=0)
    variance = of_truths + unlabelled_per_checked * (1 + unlabelled_per_checked) * of_errors
    return np.asarray(corrected > NormalDist().inv_cdf(1 - _SIGNIFICANCE) * np.sqrt(variance))


def _pooled_mean(values: np.ndarray, weights: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """Return (classes,) the mean of the groups' weighted means, each counted by its effective size."""
    means = [np.average(values[rows], axis=0, weights=weights[rows]) for rows in groups]
    return np.average(means, axis=0, weights=[effective_rows(weights[rows]) for rows in groups])
