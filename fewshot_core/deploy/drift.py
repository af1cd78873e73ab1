"""Whether the texts that arrive are still like those that a classifier was measured on.

Three things are compared: confidence, distance from the examples and the mix of answers. Each must differ
by more than chance, and by enough to matter.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from .answers import Answers
from .bound import at_most, effective_size
from .held_out import FileShift, Flaw, HeldOut

FEWEST_TEXTS = 30
_FEWEST_HELD_OUT = 10
_CHANCE = 0.01  # of a false alarm, for each thing that is compared
_LEAST_SHIFT = 0.055  # from a half, in the chance that a new text ranks below a held-out one
_LEAST_MOVED = 0.08  # the share of answers that would have to change class, beyond chance
_FREQUENT_SHARE = 0.02
_FREQUENT_COPIES = 4
_SHUFFLES = 999
_MIX_ROUNDS = 200


@dataclass(frozen=True)
class Drift:
    """What differs between some new texts and the test rows."""

    moved: tuple[str, ...]  # among "confidence", "distance", "mix" and "repeats"
    summary: str
    typical: tuple[str, ...] = ()  # new texts, where they were at hand

    @property
    def found(self) -> bool:
        return bool(self.moved)


def find_drift(
    held_out: HeldOut, examples_closeness: np.ndarray, new: Answers, classes: Sequence[str]
) -> Drift:
    """Compare new answers with the held-out ones or, without those, with the examples' own closeness."""
    if len(new) < FEWEST_TEXTS:
        return Drift((), f"{len(new):,} new texts are too few to look for drift. It takes {FEWEST_TEXTS}.")
    old = held_out.answers
    weights = held_out.weights
    moved = {}
    basis = f"the {len(held_out):,} {held_out.source}" if len(old) >= _FEWEST_HELD_OUT else "the examples"
    if _is_lower(new.confidences, old.confidences, weights):
        usual = np.average(old.confidences, weights=weights)
        moved["confidence"] = f"mean confidence is {new.confidences.mean():.0%}, against {usual:.0%}"
    closeness = old.closeness
    shares = weights
    if len(old) < _FEWEST_HELD_OUT or np.isnan(closeness).any():
        closeness = examples_closeness
        shares = np.ones(len(examples_closeness))
    if _is_lower(new.closeness, closeness, shares):
        far = (new.closeness < np.quantile(closeness, 0.25)).mean()
        moved["distance"] = f"{far:.0%} look unusual, where 25% is normal"
    if _has_a_mix(held_out) and _is_another_mix(new.likeliest, old.likeliest, weights):
        before = _mix(old.likeliest, len(classes), weights)
        gains = _mix(new.likeliest, len(classes)) - before
        column = int(np.argmax(gains))
        now = before[column] + gains[column]
        moved["mix"] = f'"{classes[column]}" is {now:.0%} of the answers, against {before[column]:.0%}'
    if frequent := set(_frequent_texts(held_out, new)) - set(held_out.shift.frequent):
        share = np.isin(new.keys, list(frequent)).mean()
        moved["repeats"] = f"{share:.0%} are copies of a few texts that were rare or absent"
    if not moved:
        return Drift((), f"These texts are like {basis}.")
    return Drift(tuple(moved), f"These texts differ from {basis}: {'; '.join(moved.values())}.")


def novelty(held_out: HeldOut, new: Answers, drift: Drift) -> np.ndarray:
    """Return a score for each new text, which is higher for those that show best what moved."""
    scores = np.zeros(len(new))
    if {"confidence", "distance"} & set(drift.moved):
        scores -= _ranks(new.confidences) + _ranks(new.closeness)
    elif "mix" in drift.moved:
        size = max(new.likeliest.max(), held_out.answers.likeliest.max()) + 1
        gains = _mix(new.likeliest, size) - _mix(held_out.answers.likeliest, size, held_out.weights)
        scores += new.likeliest == np.argmax(gains)
    return scores + 3 * np.isin(new.keys, _frequent_texts(held_out, new))


def study_file(held_out: HeldOut, file: Answers, is_example: np.ndarray, class_count: int) -> FileShift:
    """Find how a file differs from the held-out rows, leaving out texts that go for review in any case."""
    if len(held_out) < _FEWEST_HELD_OUT:
        return FileShift()
    found = FileShift(
        frequent=tuple(k for k in _frequent_texts(held_out, file) if k not in held_out.recurring)
    )
    held_out = held_out.for_file(found)
    kept = held_out.is_in_scope(held_out.answers) & ~(held_out.answers.closeness < 0)
    old = held_out.answers[kept]
    truths = held_out.truths[kept]
    new = file[held_out.is_in_scope(file) & ~(file.closeness < 0) & ~is_example]
    if len(new) < FEWEST_TEXTS:
        return found
    if _has_a_mix(held_out) and _is_another_mix(new.likeliest, old.likeliest, np.ones(len(old))):
        if (truths < 0).all():  # with several labels, no one class says what a row stands for
            return replace(found, is_unlike=True)
        found = replace(found, weights=_class_weights(truths, old.likeliest, new.likeliest, class_count))
    weights = held_out.for_file(found).weights[kept]
    is_unlike = (
        _is_lower(new.confidences, old.confidences, weights)
        or _is_lower(new.closeness, old.closeness, weights)
        or (bool(found.weights) and _is_another_mix(new.likeliest, old.likeliest, weights))
    )
    return replace(found, is_unlike=is_unlike)


def _has_a_mix(held_out: HeldOut) -> bool:
    """Return whether the rows' mix of classes means anything. That of the examples is the user's choice."""
    return held_out.own_flaw is not Flaw.EXAMPLES and bool((held_out.answers.likeliest >= 0).all())


def _is_lower(new: np.ndarray, old: np.ndarray, weights: np.ndarray) -> bool:
    """Return whether the new values are lower than the old, by a one-sided Mann-Whitney test."""
    if len(old) < _FEWEST_HELD_OUT or np.isnan(old).any():
        return False
    ordered = np.sort(new.round(5))
    old = old.round(5)
    below = (np.searchsorted(ordered, old, "left") + np.searchsorted(ordered, old, "right")) / (2 * len(new))
    shift = np.average(below, weights=weights) - 0.5
    spread = np.sqrt((1 / len(new) + 1 / effective_size(weights)) / 12)
    return bool(shift > max(_LEAST_SHIFT, NormalDist().inv_cdf(1 - _CHANCE) * spread))


def _is_another_mix(new: np.ndarray, old: np.ndarray, weights: np.ndarray) -> bool:
    """Return whether the mix of classes differs, by a permutation chi-squared test, which suits rare ones."""
    if len(old) < _FEWEST_HELD_OUT:
        return False
    size = max(new.max(), old.max()) + 1
    old_counts = (_mix(old, size, weights) * effective_size(weights)).round().astype(int)
    if not (count := old_counts.sum()):
        return False
    both = np.bincount(new, minlength=size) + old_counts
    shuffled = np.random.default_rng(0).multivariate_hypergeometric(both, count, _SHUFFLES)
    draws = np.vstack([old_counts, shuffled])
    gaps = draws / count - (both - draws) / len(new)
    statistics = (gaps**2 / np.maximum(both, 1)).sum(axis=1)
    moved = np.abs(gaps).sum(axis=1) / 2
    is_chance = (statistics >= statistics[0] - 1e-12).mean() > _CHANCE
    return bool(not is_chance and moved[0] - moved[1:].mean() / 2 > _LEAST_MOVED)


def _frequent_texts(held_out: HeldOut, new: Answers) -> tuple[str, ...]:
    """Return the keys of texts that are much of `new`, and far less of the held-out rows."""
    if not _has_a_mix(held_out) or not len(held_out):
        return ()
    known = Counter(held_out.answers.keys.tolist())
    least = max(_FREQUENT_COPIES, _FREQUENT_SHARE * len(new))
    common = {key: count for key, count in Counter(new.keys.tolist()).items() if count >= least}
    # Given all the copies, chance alone would give the held-out rows this share of them.
    part = len(held_out) / (len(held_out) + len(new))
    return tuple(
        key
        for key, count in sorted(common.items())
        if at_most(known[key], known[key] + count, part) < _CHANCE / len(common)
    )


def _class_weights(truths: np.ndarray, said: np.ndarray, new: np.ndarray, size: int) -> dict[int, float]:
    """Return each true class's share of the file, divided by its share of the held-out rows.

    The shares are those under which the held-out confusion matrix best explains the file's answers, found by
    expectation and maximisation.
    """
    columns, places, counts = np.unique(truths, return_inverse=True, return_counts=True)
    confusion = np.full((len(columns), size), 0.5 / size)  # so that no answer is impossible
    np.add.at(confusion, (places, said), 1)
    confusion /= confusion.sum(axis=1, keepdims=True)
    answered = _mix(new, size)
    before = counts / counts.sum()
    shares = before
    for _ in range(_MIX_ROUNDS):
        shares = shares * (confusion @ (answered / (shares @ confusion)))
    return dict(zip(columns.tolist(), np.maximum(shares / before, 0.01).round(4).tolist(), strict=True))


def _mix(columns: np.ndarray, size: int, weights: np.ndarray | None = None) -> np.ndarray:
    counts = np.bincount(columns, weights, size)
    return counts / counts.sum()


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(values)) / len(values)
