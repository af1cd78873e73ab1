"""Whether one method beats another over the same splits and test rows."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from .results import Result


def paired_gap(runs: Sequence[Result], baseline: Sequence[Result]) -> tuple[float, float | None]:
    """How far `runs` are ahead, and the two-sided p-value. It is None where rows were not recorded.

    Both the splits and the test rows are samples, so the variance has a term for each. Runs on one split,
    under other templates or seeds, are averaged and count as one.
    """
    gap = float(np.mean([run.value for run in runs]) - np.mean([run.value for run in baseline]))
    if not all(run.row_values for run in (*runs, *baseline)):
        return gap, None
    gaps = _by_split(runs) - _by_split(baseline)
    means = [along for along in (gaps.mean(axis=1), gaps.mean(axis=0)) if len(along) > 1]
    variances, freedoms = np.array([[m.var(ddof=1) / len(m), len(m) - 1] for m in means]).reshape(-1, 2).T
    if not variances.any():
        return gap, None if gaps.any() else 1.0
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()  # Satterthwaite's
    return gap, float(2 * stdtr(freedom, -abs(gaps.mean()) / np.sqrt(variances.sum())))


def _by_split(runs: Sequence[Result]) -> np.ndarray:
    """(splits, test rows)"""
    splits = defaultdict(list)
    for run in runs:
        splits[run.split_seed].append(np.array(run.row_values))
    return np.array([np.mean(splits[seed], axis=0) for seed in sorted(splits)])
