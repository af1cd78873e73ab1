"""Computes 95% confidence intervals."""

from math import sqrt
from statistics import NormalDist

import numpy as np

Interval = tuple[float, float]

_Z95 = NormalDist().inv_cdf(0.975)
_DRAWS = 1000
_ROWS_AT_ONCE = 2048


def wilson(share: float, rows: float) -> Interval:
    """Return Wilson's interval for a share, which holds up with few rows and near 100%."""
    centre = share + _Z95**2 / (2 * rows)
    spread = _Z95 * sqrt(share * (1 - share) / rows + _Z95**2 / (4 * rows**2))
    low, high = ((centre + side * spread) / (1 + _Z95**2 / rows) for side in (-1, 1))
    return min(share, max(0.0, low)), max(share, min(1.0, high))


def reweighted_sums(table: np.ndarray) -> np.ndarray:
    """Return the (draws, columns) sums of a (rows, columns) table under a seeded Bayesian bootstrap.

    Every row keeps some weight in every draw, so a rare label never drops out of one.
    """
    generator = np.random.default_rng(0)
    sums = np.zeros((_DRAWS, table.shape[1]))
    for start in range(0, len(table), _ROWS_AT_ONCE):
        part = table[start : start + _ROWS_AT_ONCE].astype(np.float32)
        sums += generator.standard_exponential((_DRAWS, len(part)), np.float32) @ part
    return sums


def hull(first: Interval, second: Interval) -> Interval:
    """Return the shortest interval that holds both."""
    return min(first[0], second[0]), max(first[1], second[1])
