"""Fits a method and scores it, on test examples or by cross-validation."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from ..core.errors import InputError, OutOfMemory
from ..core.notices import one_of_each_kind
from ..core.progress import map_in_spans, span, stopwatch
from ..core.rows import Example, count_labels, fresh_positions
from ..core.splits import assign_folds
from ..methods.base import Method
from ..methods.capabilities import TrainsSideBySide
from ..methods.contract import Task
from ..runtime import trains_side_by_side
from ..runtime.owner import OWNER
from .metrics import Score

FOLDS = 4
_FITTING_SHARE = 0.75  # of a cross-validation's progress

# Bare examples are a task with one label a text, no descriptions and no pool.
Learnable = Task | Sequence[Example]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fit:
    """A fitted method, and the time that fitting it took."""

    method: Method
    seconds: float


@dataclass(frozen=True)
class _Fold:
    """Some held-out examples, and the task that is left without them."""

    positions: np.ndarray  # among all the examples
    test: list[Example]
    task: Task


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
    folds = _folds(task, fold_count, seed)
    parts = _fold_scores(method, folds)
    probabilities = np.zeros((len(examples), len(task.classes)))
    thresholds = np.zeros(len(examples))
    for fold, part in zip(folds, parts, strict=True):
        columns = np.array([task.classes.index(label) for label in part.classes])
        probabilities[np.ix_(fold.positions, columns)] = part.probabilities
        thresholds[fold.positions] = part.thresholds or 0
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
    folds = _folds(task, FOLDS, seed)
    number = next(number for number, fold in enumerate(folds) if position in fold.positions)
    # Trained alone, a fold would round differently, and so not quite give the same answers.
    if fits := _fit_side_by_side(method, folds):
        return fits[number]
    return fit_on(clone(method), folds[number].task)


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


def _folds(task: Task, count: int, seed: int) -> list[_Fold]:
    numbers = np.array(assign_folds(task.examples, count, seed))
    folds = []
    for number in np.unique(numbers):
        positions = np.flatnonzero(numbers == number)
        test = [task.examples[position] for position in positions]
        folds.append(_Fold(positions, test, _without(task, test)))
    return folds


def _fold_scores(method: Method, folds: Sequence[_Fold]) -> list[Score]:
    """Fit the method without each fold, and score it on that fold."""

    def score(fit: Fit, fold: _Fold) -> Score:
        return score_on(fit, fold.test, "an example")

    def fit_and_score(fold: _Fold) -> Score:
        with span(0.0, _FITTING_SHARE, "Cross-validating"):
            fit = fit_on(clone(method), fold.task)
        with span(_FITTING_SHARE, 1.0):
            return score(fit, fold)

    if fits := _fit_side_by_side(method, folds):
        with span(_FITTING_SHARE, 1.0):
            return map_in_spans(score, fits, folds)
    return map_in_spans(fit_and_score, folds)


def _fit_side_by_side(method: Method, folds: Sequence[_Fold]) -> list[Fit]:
    """Return all the folds' fits, or none where they have to be made one after another."""
    if not (isinstance(method, TrainsSideBySide) and trains_side_by_side()):
        return []
    try:
        with stopwatch() as watch:
            plans = [method.plan(fold.task) for fold in folds]
            if not any(map(method.suits_side_by_side, plans)):
                return []
            with span(0.0, _FITTING_SHARE, "Cross-validating"), OWNER.section():
                learned = method.learn_side_by_side(plans)
            with span(_FITTING_SHARE, _FITTING_SHARE):
                fitted = [clone(method).take_up(*pair) for pair in zip(plans, learned, strict=True)]
    except OutOfMemory:
        _log.warning("Memory ran out with the folds side by side, so they are trained one after another.")
        return []
    return [Fit(own, watch.seconds / len(fitted)) for own in fitted]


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
