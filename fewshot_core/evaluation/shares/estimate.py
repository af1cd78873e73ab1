"""Shares with their intervals, and the test of whether groups differ in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy.special import chdtrc

Z95 = NormalDist().inv_cdf(0.975)
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Estimate:
    """(classes,) each. The ends of a 95% interval are NaN where none can be given."""

    share: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def without_interval(cls, share: np.ndarray) -> "Estimate":
        unknown = np.full(len(share), np.nan)
        return cls(share.clip(0, 1), unknown, unknown)

    def adding_up_to(self, total: float) -> "Estimate":
        """An interval widens where it must, to hold its share."""
        share = self.share * total / max(self.share.sum(), 1e-9)
        return Estimate(share, np.minimum(self.low, share), np.maximum(self.high, share))

    @property
    def has_interval(self) -> bool:
        return not np.isnan(self.low).any()


def wilson(share: np.ndarray, size: np.ndarray | float) -> Estimate:
    """Wilson's interval, as if `share` had been counted in a sample of `size`."""
    share = share.clip(0, 1)
    centre = (share + Z95**2 / (2 * size)) / (1 + Z95**2 / size)
    reach = Z95 * np.sqrt(share * (1 - share) / size + Z95**2 / (4 * size**2)) / (1 + Z95**2 / size)
    return Estimate(share, (centre - reach).clip(0, share), (centre + reach).clip(share, 1))


def effective_rows(weights: np.ndarray) -> float:
    """Kish's: how many equally weighted rows would tell as much."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0.0


def differing(groups: Sequence[Estimate], classes: int) -> np.ndarray:
    """(classes,) whether the share differs between groups by more than chance would explain.

    It is Cochran's test on the groups that have intervals, with Holm's correction for the number of classes.
    """
    found = np.zeros(classes, bool)
    tested = [group for group in groups if group.has_interval]
    if len(tested) < 2:
        return found
    shares = np.array([group.share for group in tested])
    precisions = np.array([2 * Z95 / np.maximum(group.high - group.low, 1e-6) for group in tested]) ** 2
    common = np.average(shares, axis=0, weights=precisions)
    chances = chdtrc(len(tested) - 1, (precisions * (shares - common) ** 2).sum(axis=0))
    for rank, column in enumerate(np.argsort(chances)):
        if chances[column] > _SIGNIFICANCE / (len(chances) - rank):
            break
        found[column] = True
    return found
