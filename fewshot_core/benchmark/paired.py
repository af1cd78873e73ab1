"""Whether one method beats another over the same splits and test rows."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from .results import CellResult


def paired_gap(runs: Sequence[CellResult], baseline: Sequence[CellResult]) -> tuple[float, float | None]:
    """Return the mean lead of `runs` over `baseline`, and its two-sided p-value.

    Both the splits and the test rows are samples, so the variance has a term for each. Runs on one split,
    under other templates or seeds, are averaged and count as one. The p-value is None if a run has no
    score for each row.
    """
    gap = float(np.mean([run.value for run in runs]) - np.mean([run.value for run in baseline]))
    if not all(run.row_values for run in (*runs, *baseline)):
        return gap, None
    gaps = _by_split(runs) - _by_split(baseline)
    means = [along for along in (gaps.mean(axis=1), gaps.mean(axis=0)) if len(along) > 1]
    variances = np.array([along.var(ddof=1) / len(along) for along in means])
    freedoms = np.array([len(along) - 1 for along in means])
    if not variances.any():
        return gap, None if gaps.any() else 1.0
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()  # Satterthwaite's
    return gap, float(2 * stdtr(freedom, -abs(gaps.mean()) / np.sqrt(variances.sum())))


def _by_split(runs: Sequence[CellResult]) -> np.ndarray:
    """Return each test row's mean score on each split, with the shape (splits, test rows)."""
    splits = defaultdict(list)
    for run in runs:
        splits[run.split_seed].append(np.array(run.row_values))
    return np.array([np.mean(splits[seed], axis=0) for seed in sorted(splits)])
