"""Which method is best, and how sure that is.

The leader is known only after looking, so every pair of methods counts as a test that was made. Holm's
correction over all pairs keeps the chance of any false "clearly ahead" under 5%.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from math import erfc, sqrt

import numpy as np
from scipy.special import bdtr

from .metrics import Score

SIGNIFICANCE = 0.05


def paired_test(first: Score, second: Score) -> float:
    """The two-sided p-value that both methods are equally good on the same rows."""
    return _swap_test(first, second) if first.is_multi_label else mcnemar(first, second)


def mcnemar(first: Score, second: Score) -> float:
    """Exact, for accuracy."""
    ahead = np.delete(first.correct.astype(int) - second.correct, first.repeats)
    return sign_test(int((ahead > 0).sum()), int((ahead < 0).sum()))


def sign_test(wins: int, losses: int) -> float:
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def _swap_test(first: Score, second: Score) -> float:
    """For micro-F1: how often swapping the two answers of rows at random would give as large a gap."""
    (above, below), (other_above, other_below) = first.f1_terms, second.f1_terms
    pooled = (above + other_above).sum() / max(1, (below + other_below).sum())
    # Each row's part of the gap, to first order. A swap changes its sign, and the sum is about normal.
    parts = np.delete(above - other_above - pooled * (below - other_below), first.repeats)
    return erfc(abs(parts.sum()) / sqrt(2 * (parts**2).sum())) if parts.any() else 1.0


def holm(chances: Sequence[float]) -> list[float]:
    """The p-values of several tests, raised so that they can be read together."""
    order = np.argsort(chances)
    raised = np.maximum.accumulate(np.take(chances, order) * np.arange(len(chances), 0, -1))
    return [min(1.0, chance) for chance in raised[np.argsort(order)].tolist()]


class Ranking:
    """Methods that were scored on the same rows."""

    def __init__(self, scores: Mapping[str, Score]) -> None:
        self.scores = scores
        self.order = sorted(scores, key=lambda name: -scores[name].value)
        pairs = list(combinations(scores, 2))
        chances = holm([paired_test(scores[first], scores[second]) for first, second in pairs])
        self._chances = {frozenset(pair): chance for pair, chance in zip(pairs, chances, strict=True)}

    def chance(self, first: str, second: str) -> float:
        """The p-value of their gap, allowing for all the pairs."""
        return self._chances[frozenset((first, second))]

    @property
    def close(self) -> list[str]:
        """Those that the leader is not clearly ahead of."""
        return [name for name in self.order[1:] if self.chance(self.order[0], name) >= SIGNIFICANCE]

    def gain(self, name: str, other: str) -> str:
        points, chance = 100 * (self.scores[name].value - self.scores[other].value), self.chance(name, other)
        if round(points, 1) == 0:
            return f"{name} ties with {other}."
        sure = "more than chance would explain" if chance < SIGNIFICANCE else "which could be chance"
        return f"{name} is {abs(points):.1f} points {'above' if points > 0 else 'below'} {other}, {sure}."


def verdict(scores: Mapping[str, Score], unscored: Sequence[str] = ()) -> str:
    """Methods are by title. The leader must beat every other method to be called the best."""
    missing = f" Not scored, and so not compared: {', '.join(unscored)}." if unscored and scores else ""
    if len(scores) < 2:
        return missing.strip()
    ranking = Ranking(scores)
    (leader, *others), close = ranking.order, ranking.close
    best = scores[leader]
    rows = f"{len(best.truths):,} {'cross-validated' if best.folds else 'test'} examples"
    behind = [title for title in others if title not in close]
    if not behind:
        return f"Too close to call between {listed([leader, *close])} with {rows}.{missing}"
    leads = "has the best micro-F1" if best.is_multi_label else "is the most accurate"
    among = f" of the {len(scores)} scored so far" if unscored else ""
    sure = (
        f"clearly ahead of {listed(behind)}, but too close to call against {listed(close)}"
        if close
        else "by more than chance would explain"
    )
    return f"{leader} {leads}{among} on {rows}, {sure}.{missing}"


def listed(titles: Iterable[str]) -> str:
    *first, last = titles
    return f"{', '.join(first)} and {last}" if first else last
