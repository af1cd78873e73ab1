"""Fits a method and scores it, on test examples or by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from ..core.errors import InputError
from ..core.notices import one_of_each_kind
from ..core.progress import span, stopwatch
from ..core.rows import Example, count_labels, fresh_positions
from ..core.splits import assign_folds
from ..methods.base import Method
from ..methods.contract import Task
from .metrics import Score

FOLDS = 4

# Bare examples are a task with one label a text, no descriptions and no pool.
Learnable = Task | Sequence[Example]


@dataclass(frozen=True)
class Fit:
    """A fitted method, and the time that fitting it took."""

    method: Method
    seconds: float


def fit_on(method: Method, task: Learnable) -> Fit:
    """Fit `method` on `task`, and time the fit."""
    with stopwatch() as watch:
        method.carry_out(method.plan(_as_task(task)))
    return Fit(method, watch.seconds)


def score_on(fit: Fit, test: Sequence[Example], subject: str = "a test text") -> Score:
    """Score a fitted method on test examples. `subject` is what the notes call one of them."""
    method = fit.method
    rows = [example.row for example in test]
    with span(0.0, 1.0, "Scoring"), stopwatch() as watch:
        probabilities = method.predict_proba(rows)
    return Score.of(
        method.class_names_,
        test,
        probabilities,
        method.threshold_,
        fit_seconds=fit.seconds,
        predict_seconds=watch.seconds,
        caption=method.plan_.caption,
        passes=method.plan_.passes,
        notes=[*method.notes_, *method.notes_for(rows, subject)],
    )


def cross_validate(method: Method, task: Learnable, seed: int, fold_count: int = FOLDS) -> Score:
    """Score a method on its own examples, by stratified cross-validation.

    Each fold is fitted afresh, so a held-out text is never a demonstration, a neighbour, a training row or
    one of the unlabelled texts.
    """
    task = _as_task(task)
    examples = task.examples
    check_foldable(examples)
    folds = np.array(assign_folds(examples, fold_count, seed))
    probabilities = np.zeros((len(examples), len(task.classes)))
    thresholds = np.zeros(len(examples))
    parts = []
    for fold in np.unique(folds).tolist():
        held_out = np.flatnonzero(folds == fold)
        test = [examples[index] for index in held_out]
        with span(fold / fold_count, (fold + 1) / fold_count):
            with span(0.0, 0.75, "Cross-validating"):
                fit = fit_on(clone(method), _without(task, test))
            with span(0.75, 1.0):
                part = score_on(fit, test, "an example")
        columns = np.array([task.classes.index(label) for label in part.classes])
        probabilities[np.ix_(held_out, columns)] = part.probabilities
        thresholds[held_out] = part.thresholds or 0
        parts.append(part)
    firsts = set(fresh_positions([example.row for example in examples]))
    return Score.of(
        task.classes,
        examples,
        probabilities,
        thresholds if task.is_multi_label else None,
        fit_seconds=sum(part.fit_seconds for part in parts),
        predict_seconds=sum(part.predict_seconds for part in parts),
        folds=len(parts),
        caption=parts[0].caption,
        passes=parts[0].passes,
        notes=one_of_each_kind(note for part in parts for note in part.notes),
        repeats=[index for index in range(len(examples)) if index not in firsts],
    )


def fit_without(method: Method, task: Task, position: int, seed: int) -> Fit:
    """Repeat the fit that answered the example at `position` when `task` was cross-validated."""
    folds = assign_folds(task.examples, FOLDS, seed)
    held_out = [example for example, own in zip(task.examples, folds, strict=True) if own == folds[position]]
    return fit_on(clone(method), _without(task, held_out))


def can_fold(examples: Sequence[Example]) -> bool:
    """Return whether two classes have two different texts each, which cross-validation needs."""
    sizes = count_labels({example.row.key: example for example in examples}.values())
    return sum(size >= 2 for size in sizes.values()) >= 2


def check_foldable(examples: Sequence[Example], copied_tests: bool = False) -> None:
    if not can_fold(examples):
        why = "Every test text is also an example, and there" if copied_tests else "There"
        raise InputError(
            f"{why} are too few examples to hold any out. Add test examples, or a second example per class.",
            "test",
        )


def _without(task: Task, held_out: Sequence[Example]) -> Task:
    """Return `task` without any copy of the held-out texts, and without the classes that this empties."""
    keys = {example.row.key for example in held_out}
    kept = tuple(example for example in task.examples if example.row.key not in keys)
    known = {*count_labels(kept), *task.descriptions}
    return replace(
        task,
        examples=kept,
        classes=tuple(label for label in task.classes if label in known),
        pool=tuple(row for row in task.pool if row.key not in keys),
    )


def _as_task(task: Learnable) -> Task:
    return task if isinstance(task, Task) else Task.of(task)
