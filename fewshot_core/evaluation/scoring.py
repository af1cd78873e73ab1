"""Fits a method and scores it, on test examples or by cross-validation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from ..core.errors import InputError
from ..core.progress import span, stopwatch
from ..core.rows import Example
from ..core.splits import assign_folds
from ..methods.base import Method
from ..methods.contract import Task
from .metrics import Score

FOLDS = 4


@dataclass(frozen=True)
class Fit:
    method: Method
    seconds: float


def fit_on(method: Method, examples: Sequence[Example], development: Sequence[Example] = ()) -> Fit:
    with stopwatch() as watch:
        method.carry_out(method.plan(Task.of(examples, development)))
    return Fit(method, watch.seconds)


def score_on(fit: Fit, test: Sequence[Example]) -> Score:
    method, rows = fit.method, [example.row for example in test]
    with span(0.0, 1.0, "Scoring"), stopwatch() as watch:
        probabilities = method.predict_proba(rows)
    notes = [*method.notes_, *method.notes_for(rows, "a test text")]
    truths = [example.label for example in test]
    return Score(
        method.class_names_,
        truths,
        probabilities.tolist(),
        fit.seconds,
        watch.seconds,
        0,
        method.plan_.caption,
        notes,
    )


def cross_validate(method: Method, examples: Sequence[Example], seed: int) -> Score:
    """Each fold is fitted afresh, so a held-out example is no demonstration, key or training row."""
    check_foldable(examples)
    classes = sorted({example.label for example in examples})
    folds = assign_folds(examples, FOLDS, seed)
    probabilities = np.zeros((len(examples), len(classes)))
    parts = []
    for fold in sorted(set(folds)):
        held_out = [i for i, own in enumerate(folds) if own == fold]
        train = [example for example, own in zip(examples, folds, strict=True) if own != fold]
        with span(fold / FOLDS, (fold + 1) / FOLDS):
            with span(0.0, 0.75, "Cross-validating"):
                fit = fit_on(clone(method), train)
            with span(0.75, 1.0):
                parts.append(score_on(fit, [examples[i] for i in held_out]))
        columns = [classes.index(label) for label in parts[-1].classes]
        probabilities[np.ix_(held_out, columns)] = parts[-1].probabilities
    return Score(
        classes,
        [example.label for example in examples],
        probabilities.tolist(),
        sum(part.fit_seconds for part in parts),
        sum(part.predict_seconds for part in parts),
        len(parts),
        parts[0].caption,
        list(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def check_foldable(examples: Sequence[Example]) -> None:
    sizes = Counter({(e.row.text, e.row.text_b): e.label for e in examples}.values())
    if sum(size >= 2 for size in sizes.values()) < 2:
        raise InputError(
            "There are too few examples to hold any out. Add test examples, or a second example per class.",
            "test",
        )
