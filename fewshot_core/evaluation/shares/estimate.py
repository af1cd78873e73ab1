"""Shares with their 95% intervals."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

Z95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    """Three arrays of shape (classes,). The ends of an interval are NaN where none can be given."""

    share: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def without_interval(cls, share: np.ndarray) -> "Estimate":
        return cls(share.clip(0, 1), np.full(len(share), np.nan), np.full(len(share), np.nan))

    def adding_up_to(self, total: float) -> "Estimate":
        """Scale the shares to this total. An interval widens where it must, to hold its share."""
        share = self.share * total / max(self.share.sum(), 1e-9)
        return Estimate(share, np.minimum(self.low, share), np.maximum(self.high, share))

    def allowing_for_unknown(self, fraction: float) -> "Estimate":
        """Widen the intervals, as if this fraction of the rows could have any class."""
        return Estimate(self.share, (1 - fraction) * self.low, (1 - fraction) * self.high + fraction)

    def __getitem__(self, columns: slice | np.ndarray) -> "Estimate":
        return Estimate(self.share[columns], self.low[columns], self.high[columns])

    @classmethod
    def joined(cls, parts: "list[Estimate]") -> "Estimate":
        """Put the estimates of different classes side by side."""
        return cls(
            np.concatenate([part.share for part in parts]),
            np.concatenate([part.low for part in parts]),
            np.concatenate([part.high for part in parts]),
        )


def wilson(share: np.ndarray, size: np.ndarray | float) -> Estimate:
    """Return Wilson's interval, as if `share` had been counted in a sample of `size`."""
    share = share.clip(0, 1)
    centre = (share + Z95**2 / (2 * size)) / (1 + Z95**2 / size)
    reach = Z95 * np.sqrt(share * (1 - share) / size + Z95**2 / (4 * size**2)) / (1 + Z95**2 / size)
    return Estimate(share, (centre - reach).clip(0, share), (centre + reach).clip(share, 1))


def effective_rows(weights: np.ndarray) -> float:
    """Return Kish's effective sample size: how many equally weighted rows would tell as much."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0.0
