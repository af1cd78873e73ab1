"""Scores methods again under changed inputs: fewer examples, other draws, or other values of a setting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import InputError
from ...core.progress import span
from ...core.rows import count_labels
from ...core.splits import Examples, assign_folds, draw_shots, sample_rows
from ...evaluation.experiment import Experiment
from ...evaluation.metrics import Score
from ...evaluation.scoring import FOLDS, can_fold, check_foldable, cross_validate, fit_on, score_on
from ...evaluation.verdict import measure_for
from ...labelling.adding import SHOTS
from ...methods.capabilities import NeedsLabelWords, SeveralLabels, Tuned
from ...methods.registry import is_known, method_named, title_of
from ..lab import Lab
from .variants import with_setting

CURVE_SHOTS = (2, 4, 8, 16)
DRAWS = 5
MAX_SWEPT = 12
_HELD_OUT_ROWS = 100


@dataclass(frozen=True)
class Trial:
    """One score to be measured, as a point in a method's series."""

    method: str
    point: str
    experiment: Experiment


@dataclass(frozen=True)
class Series:
    """The scores of some trials, by method and then by point, and how many rows each is of."""

    values: dict[str, dict[str, float]]
    rows: int
    measure: str
    is_flat: bool  # every point of a method gave the very same probabilities


def sweep_trials(experiment: Experiment, name: str, option: str, values: Sequence[str]) -> list[Trial]:
    """Plan a trial for each value of a setting. They are cross-validated, to leave the test rows unseen."""
    if not 2 <= len(values) <= MAX_SWEPT:
        raise InputError(f"Give from 2 to {MAX_SWEPT} values, with commas between them.", "settings")
    check_spare_examples(experiment, "A sweep")
    without_tests = experiment.with_examples(test=())
    return [Trial(name, value, with_setting(without_tests, name, option, value)) for value in values]


def draw_trials(experiment: Experiment) -> list[Trial]:
    """Plan trials on five draws of 16 examples a class, or of three quarters where there are under 22."""
    examples, held_out = _examples_and_held_out(experiment)
    shots = max(1, min(SHOTS, 3 * max(count_labels(examples).values()) // 4))
    draws = {
        f"draw {number}": draw_shots(examples, shots, experiment.seed + number)[0]
        for number in range(1, DRAWS + 1)
    }
    return _trials_on(experiment, draws, held_out)


def curve_trials(experiment: Experiment) -> list[Trial]:
    """Plan the trials of a learning curve, with up to 16 examples a class."""
    examples, held_out = _examples_and_held_out(experiment)
    most = max(count_labels(examples).values())
    sizes = sorted({min(shots, most) for shots in CURVE_SHOTS})
    draws = {str(shots): draw_shots(examples, shots, experiment.seed)[0] for shots in sizes}
    return _trials_on(experiment, draws, held_out)


def estimate_trials(lab: Lab, trials: Sequence[Trial]) -> float:
    """Estimate the seconds that `trials` take. Methods at one point share passes, so the slowest counts."""
    slowest: dict[str, float] = {}
    for trial in trials:
        prospect = lab.prospect(trial.experiment, trial.method)
        seconds = prospect.score_seconds + (prospect.cost.fit if trial.experiment.scored else 0)
        slowest[trial.point] = max(seconds, slowest.get(trial.point, 0.0))
    return sum(slowest.values())


def run_trials(trials: Sequence[Trial]) -> Series:
    scores: dict[str, dict[str, Score]] = {}
    for number, trial in enumerate(trials):
        with span(number / len(trials), (number + 1) / len(trials), title_of(trial.method)):
            score = score_afresh(trial.experiment, trial.method)
        scores.setdefault(trial.method, {})[trial.point] = score
    measure = measure_for(score)
    values = {name: {point: measure.value(own[point]) for point in own} for name, own in scores.items()}
    others = (other.probabilities for other in scores[trial.method].values())
    is_flat = all(np.allclose(other, score.probabilities, rtol=0, atol=1e-5) for other in others)
    return Series(values, len(score.truths), measure.name, is_flat)


def score_afresh(experiment: Experiment, name: str) -> Score:
    """Fit a method and score it on the test rows, or cross-validate it where there are none."""
    method = experiment.build(name)
    task = experiment.task(name)
    if not experiment.scored:
        return cross_validate(method, task, experiment.seed)
    with span(0.0, 0.5, "Fitting"):
        fit = fit_on(method, task)
    with span(0.5, 1.0):
        return score_on(fit, experiment.scored)


def suited_methods(experiment: Experiment, having: str) -> list[str]:
    """Return the ticked methods that can take the task, and have the setting named `having`."""
    kinds = {name: method_named(name) for name in experiment.methods if is_known(name)}
    return [
        name
        for name, kind in kinds.items()
        if having in kind.defaults()
        and not (experiment.lacks_words and issubclass(kind, NeedsLabelWords))
        and (issubclass(kind, SeveralLabels) or not experiment.is_multi_label)
    ]


def _trials_on(experiment: Experiment, draws: dict[str, Examples], held_out: Examples) -> list[Trial]:
    names = [name for name in suited_methods(experiment, "seed") if not issubclass(method_named(name), Tuned)]
    if not names:
        message = "This needs a method that does not tune the model. Tick one, such as KNN-C."
        raise InputError(message, "settings")
    changed = {point: experiment.with_examples(train=drawn, test=held_out) for point, drawn in draws.items()}
    return [Trial(name, point, own) for point, own in changed.items() for name in names]


def _examples_and_held_out(experiment: Experiment) -> tuple[Examples, Examples]:
    """Return the examples to draw from, and the rows to score: test rows, or else a fold of the examples."""
    if len(count_labels(experiment.train)) < 2:
        raise InputError("This draws from your examples, and needs some of two classes. Label some first.")
    if experiment.scored:
        return experiment.train, sample_rows(experiment.scored, _HELD_OUT_ROWS, experiment.seed)
    check_foldable(experiment.train, copied_tests=bool(experiment.test))
    folds = list(zip(experiment.train, assign_folds(experiment.train, FOLDS, experiment.seed), strict=True))
    held_out = sample_rows([example for example, fold in folds if not fold], _HELD_OUT_ROWS, experiment.seed)
    return tuple(example for example, fold in folds if fold), held_out


def check_spare_examples(experiment: Experiment, subject: str) -> None:
    """Refuse work that holds out examples, and that test rows cannot help, if there are too few."""
    if not can_fold(experiment.train):
        raise InputError(
            f"{subject} holds out some of your examples, so it needs two each of at least two classes. "
            "Label more examples."
        )
