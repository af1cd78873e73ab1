"""Significance tests that say whether one method is ahead of another on the same rows.

The leader is known only after looking, so every pair of methods counts as a test that was made. Holm's
correction over all pairs keeps the chance of any false "clearly ahead" under 5%.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import erfc, sqrt
from operator import attrgetter

import numpy as np
from scipy.special import bdtr

from ..core.deciding import as_marks
from .intervals import Interval
from .metrics import Score

SIGNIFICANCE = 0.05
# Classes are uneven when the largest has this many times the rows of the smallest.
UNEVEN_RATIO = 2


def mcnemar(first: Score, second: Score) -> float:
    """Return the two-sided p-value of McNemar's exact test that two accuracies are equal."""
    ahead = np.delete(first.correct.astype(int) - second.correct, first.repeats)
    return sign_test(int((ahead > 0).sum()), int((ahead < 0).sum()))


def sign_test(wins: int, losses: int) -> float:
    """Return the two-sided p-value that wins and losses are equally likely."""
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def _micro_f1_test(first: Score, second: Score) -> float:
    terms = [np.stack(score.f1_terms)[..., None] for score in (first, second)]
    return _swap_test(terms[0], terms[1], first.repeats)


def _macro_f1_test(first: Score, second: Score) -> float:
    labels = sorted({*first.per_class, *second.per_class})

    def terms(score: Score) -> np.ndarray:
        true = as_marks(score.true_labels, labels).astype(int)
        predicted = as_marks(score.predicted_labels, labels).astype(int)
        return np.stack([2 * true * predicted, true + predicted])

    return _swap_test(terms(first), terms(second), first.repeats)


def _swap_test(first: np.ndarray, second: np.ndarray, repeats: Sequence[int]) -> float:
    """Return how often swapping two methods' answers at random would give as large a gap in mean F1.

    `first` and `second` are (2, rows, labels): each row's part of the numerator and of the denominator of
    each label's F1. The rows in `repeats` are copies, and add no evidence.
    """
    numerators, denominators = (first + second).sum(axis=1)
    denominators = np.maximum(denominators, 1)
    numerator_gaps, denominator_gaps = first - second
    # Each row's part of the gap, to first order. A swap changes its sign, and the sum is about normal.
    by_label = (numerator_gaps - numerators / denominators * denominator_gaps) / denominators
    parts = np.delete(by_label.sum(axis=1), repeats)
    if not parts.any():
        return 1.0
    normal = erfc(abs(parts.sum()) / sqrt(2 * (parts**2).sum()))
    return max(normal, 2.0 ** (1 - int(np.count_nonzero(parts))))  # few rows allow no smaller one


@dataclass(frozen=True)
class Measure:
    """A figure that methods are ranked by, with its 95% interval and its paired test."""

    name: str
    value: Callable[[Score], float]
    interval: Callable[[Score], Interval]
    test: Callable[[Score, Score], float]


ACCURACY = Measure("accuracy", attrgetter("accuracy"), attrgetter("accuracy_interval"), mcnemar)
MACRO_F1 = Measure("macro-F1", attrgetter("macro_f1"), attrgetter("macro_f1_interval"), _macro_f1_test)
MICRO_F1 = Measure("micro-F1", attrgetter("micro_f1"), attrgetter("micro_f1_interval"), _micro_f1_test)


def measure_for(score: Score) -> Measure:
    """Choose micro-F1 for several labels a text, macro-F1 for uneven classes, and else accuracy."""
    if score.is_multi_label:
        return MICRO_F1
    sizes = [own.support for own in score.per_class.values() if own.support]
    return MACRO_F1 if sizes and max(sizes) >= UNEVEN_RATIO * min(sizes) else ACCURACY


def paired_test(first: Score, second: Score) -> float:
    """Return the two-sided p-value that two methods' `Score.value` are equal on the same rows."""
    return (MICRO_F1 if first.is_multi_label else ACCURACY).test(first, second)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust the p-values of several tests by Holm's method, so that they can be read together."""
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(p_values), 0, -1))
    return [min(1.0, p_value) for p_value in raised[np.argsort(order)].tolist()]


class Ranking:
    """Orders one or more methods that were scored on the same rows, and tests the gaps between them."""

    def __init__(self, scores: Mapping[str, Score]) -> None:
        self.measure = measure_for(next(iter(scores.values())))
        self.values = {name: self.measure.value(score) for name, score in scores.items()}
        self.order = sorted(scores, key=lambda name: -self.values[name])
        pairs = list(combinations(scores, 2))
        adjusted = holm([self.measure.test(scores[first], scores[second]) for first, second in pairs])
        self._p_values = dict(zip(map(frozenset, pairs), adjusted, strict=True))

    def p_value(self, first: str, second: str) -> float:
        """Return the p-value of the gap between two methods, adjusted for all the pairs."""
        return self._p_values[frozenset((first, second))]

    @property
    def close(self) -> list[str]:
        """The methods that the leader is not clearly ahead of."""
        return [name for name in self.order[1:] if self.p_value(self.order[0], name) >= SIGNIFICANCE]

    def gain(self, name: str, other: str) -> str:
        """Say in a sentence how far `name` is above or below `other`, and whether that could be chance."""
        points = 100 * (self.values[name] - self.values[other])
        if round(points, 1) == 0:
            return f"{name} ties with {other}."
        is_clear = self.p_value(name, other) < SIGNIFICANCE
        sure = "more than chance would explain" if is_clear else "which could be chance"
        return f"{name} is {abs(points):.1f} points {'above' if points > 0 else 'below'} {other}, {sure}."


def verdict(scores: Mapping[str, Score], unscored: Sequence[str] = ()) -> str:
    """Say in a sentence which method is ahead, given the scores by title."""
    missing = f" Not scored, and so not compared: {', '.join(unscored)}." if unscored and scores else ""
    if len(scores) < 2:
        return missing.strip()
    ranking = Ranking(scores)
    leader, *others = ranking.order
    close = ranking.close
    rows = f"{len(scores[leader].truths):,} {'cross-validated' if scores[leader].folds else 'test'} examples"
    behind = [title for title in others if title not in close]
    if not behind:
        return f"Too close to call between {listed([leader, *close])} with {rows}.{missing}"
    leads = "is the most accurate" if ranking.measure is ACCURACY else f"has the best {ranking.measure.name}"
    among = f" of the {len(scores)} scored so far" if unscored else ""
    sure = "by more than chance would explain"
    if close:
        sure = f"clearly ahead of {listed(behind)}, but too close to call against {listed(close)}"
    return f"{leader} {leads}{among} on {rows}, {sure}.{missing}"


def listed(titles: Iterable[str]) -> str:
    """Join titles as in "A, B and C"."""
    *first, last = titles
    return f"{', '.join(first)} and {last}" if first else last
