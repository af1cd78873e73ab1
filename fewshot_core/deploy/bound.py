"""Finds the lowest confidence above which the error rate is provably within a limit.

This is Learn-then-Test (Angelopoulos et al., 2021). Thresholds are tested in order, from the surest answers
down, each by an exact binomial test. One that passes leaves its risk to the next. One that fails loses it,
so the risk enters at a few places along the way. Neither the thresholds nor those places depend on the
rate, and so a higher rate never answers fewer texts automatically.
"""

from dataclasses import dataclass
from math import ceil, log, log1p, sqrt

import numpy as np

RISK = 0.1  # that the held-out answers were so lucky that the guarantee is false
_STEPS = 40
_MOST_ENTRIES = 5
# Confidences that are closer than this are one, since the last digits vary with the batch.
_TIE = 1e-5


def at_most(errors: int, answers: int, rate: float) -> float:
    """Return the binomial probability of `errors` or fewer among `answers`, if each is wrong at `rate`."""
    if errors >= answers or rate <= 0:
        return 1.0
    if rate >= 1:
        return 0.0
    steps = np.log(np.arange(answers, answers - errors, -1) / np.arange(1, errors + 1) * rate / (1 - rate))
    return min(1.0, float(np.exp(answers * log1p(-rate) + np.append(0.0, np.cumsum(steps))).sum()))


def fewest_answers(rate: float, risk: float = RISK) -> int:
    """Return the fewest answers that can prove `rate`, which they do if none is wrong."""
    return ceil(log(risk) / log1p(-max(rate, 1e-12)))


def effective_size(weights: np.ndarray) -> float:
    """Return Kish's effective sample size: how many unweighted rows the weighted ones are worth."""
    return float(weights.sum() ** 2 / (weights**2).sum())


@dataclass(frozen=True)
class ThresholdStep:
    """One threshold to test, with the answers above it."""

    threshold: float
    answers: int  # above it; with weights, as many unweighted ones as they are worth
    errors: int
    entering: float  # the part of the whole risk that enters here


def steps_of(confidences: np.ndarray, correct: np.ndarray, weights: np.ndarray) -> list[ThresholdStep]:
    """Return the thresholds to test, the highest first."""
    if not (count := len(confidences)):
        return []
    order = np.argsort(-confidences, kind="stable")
    ranked = confidences[order]
    weights = weights[order]
    thresholds = np.append((ranked[:-1] + ranked[1:]) / 2, 0.0)
    ends = np.flatnonzero(np.append(ranked[:-1] - ranked[1:] > _TIE, True))
    total = np.cumsum(weights)
    worth = total**2 / np.cumsum(weights**2)  # Kish's effective sample size
    errors = worth * np.cumsum(weights * ~correct[order]) / total

    def evenly(places: int) -> list[int]:
        wanted = np.ceil(np.arange(1, places + 1) * count / places) - 1
        return ends[np.searchsorted(ends, wanted)].tolist()

    entries = evenly(min(_MOST_ENTRIES, ceil(sqrt(count) / 4)))
    return [
        ThresholdStep(
            float(thresholds[end]),
            int(worth[end] + 1e-6),
            ceil(errors[end] - 1e-6),
            entries.count(end) / len(entries),
        )
        for end in sorted({*evenly(_STEPS), *entries})
    ]


def lowest_threshold(steps: list[ThresholdStep], rate: float, risk: float = RISK) -> float | None:
    """Return the lowest threshold that is proven to keep `rate`, or None."""
    proven = None
    held = 0.0
    most = _most_risk_at_once(steps[-1].answers) if steps else 0.0
    for step in steps:
        held += step.entering * risk
        if not held:
            continue
        level = min(held, most) if step.errors else held
        if at_most(step.errors, step.answers, rate) <= level * (1 + 1e-9):
            proven = step.threshold
        elif step.errors:  # a clean record that is only too short could not have passed, and costs nothing
            held = 0.0
    return proven


def _most_risk_at_once(answers: int) -> float:
    """Return the highest significance level that one test may use.

    The rate is to hold on a file of a few hundred texts too, which adds chance of its own. That counts for
    more the more exactly the held-out answers place the threshold.
    """
    return min(0.05, max(0.015, 0.5 / sqrt(answers)))


def answers_needed(steps: list[ThresholdStep], rate: float, risk: float = RISK) -> float | None:
    """Return how many times as many answers would prove a threshold, were errors as frequent as now."""
    times = max(1.1, fewest_answers(rate, risk) / max(1, steps[-1].answers))
    while times * steps[-1].answers < 100 * fewest_answers(rate, risk):
        larger = [
            ThresholdStep(s.threshold, round(s.answers * times), ceil(s.errors * times), s.entering)
            for s in steps
        ]
        if lowest_threshold(larger, rate, risk) is not None:
            return times
        times *= 1.1
    return None
