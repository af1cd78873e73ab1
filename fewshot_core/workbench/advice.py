"""Help with the prompt and the data. Prompts are judged on the training examples alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import InputError
from ..core.progress import span
from ..core.rows import count_labels
from ..core.splits import assign_folds, draw_shots, sample_rows
from ..evaluation.experiment import Experiment
from ..evaluation.scoring import FOLDS, check_foldable, cross_validate, fit_on, score_on
from ..explain.training import Doubt, doubts, mistaken
from ..methods.registry import method_named
from ..prompts.library import likeliest_kind
from ..prompts.suggestions import suggest_words
from .bench import Workbench
from .intake import SHOTS

CURVE_SHOTS = (2, 4, 8, 16)
_CURVE_ROWS = 100


@dataclass(frozen=True)
class Trial:
    """One accuracy to be measured, as a point in a method's series."""

    method: str
    point: str
    experiment: Experiment


@dataclass(frozen=True)
class Series:
    accuracy: dict[str, dict[str, float]]  # by method, then by template or number of shots
    rows: int


def template_trials(experiment: Experiment) -> list[Trial]:
    check_foldable(experiment.train)
    library = likeliest_kind(experiment.classes, experiment.is_pair).templates
    few = replace(experiment, train=draw_shots(experiment.train, SHOTS, experiment.seed)[0], test=())
    return [
        Trial(name, template, replace(few, templates=(template,)))
        for template in dict.fromkeys([*experiment.templates, *library])
        for name in _untuned(experiment, "templates")
    ]


def curve_trials(experiment: Experiment) -> list[Trial]:
    pool, held_out = experiment.train, sample_rows(experiment.scored, _CURVE_ROWS, experiment.seed)
    if not held_out:
        check_foldable(pool)
        folds = list(zip(pool, assign_folds(pool, FOLDS, experiment.seed), strict=True))
        pool = tuple(example for example, fold in folds if fold)
        held_out = sample_rows([example for example, fold in folds if not fold], _CURVE_ROWS, experiment.seed)
    most = max(count_labels(pool).values())
    return [
        Trial(
            name,
            str(shots),
            replace(experiment, train=draw_shots(pool, shots, experiment.seed)[0], test=held_out),
        )
        for shots in sorted({min(shots, most) for shots in CURVE_SHOTS})
        for name in _untuned(experiment, "seed")
    ]


def estimate_trials(bench: Workbench, trials: Sequence[Trial]) -> float:
    """Methods at one point share their forward passes, so each point costs what its slowest does."""
    slowest: dict[str, float] = {}
    for trial in trials:
        plan = bench.plan(trial.experiment, trial.method)
        seconds = plan.score_seconds(trial.experiment) + plan.fit_seconds * bool(trial.experiment.test)
        slowest[trial.point] = max(seconds, slowest.get(trial.point, 0.0))
    return sum(slowest.values())


def run_trials(trials: Sequence[Trial]) -> Series:
    accuracy: dict[str, dict[str, float]] = {}
    for number, trial in enumerate(trials):
        experiment, method = trial.experiment, trial.experiment.build(trial.method)
        with span(number / len(trials), (number + 1) / len(trials)):
            if experiment.test:
                with span(0.0, 0.5, "Fitting"):
                    fit = fit_on(method, experiment.train)
                with span(0.5, 1.0):
                    score = score_on(fit, experiment.test)
            else:
                score = cross_validate(method, experiment.train, experiment.seed)
        accuracy.setdefault(trial.method, {})[trial.point] = score.accuracy
    return Series(accuracy, len(score.truths))


def suggest_label_words(bench: Workbench, experiment: Experiment) -> dict[str, tuple[str, ...]]:
    """For the first template. The present label words play no part, and may be missing."""
    placeholders = {label: (f"class {number}",) for number, label in enumerate(experiment.classes)}
    blank = replace(experiment, templates=experiment.templates[:1], label_words=placeholders)
    cloze = bench.plan(blank, "pv-zero").method.cloze_
    examples, means = draw_shots(experiment.train, SHOTS, experiment.seed)[0], []
    for number, label in enumerate(experiment.classes):
        with span(number / len(placeholders), (number + 1) / len(placeholders), "Reading the examples"):
            written = cloze.write([example.row for example in examples if example.label == label])
            means.append(cloze.backbone.log_probabilities([item.prompt for item in written]).mean(axis=0))
    return suggest_words(np.stack(means), experiment.classes, cloze.backbone.tokenizer)


def for_doubts(experiment: Experiment) -> Experiment:
    """Without demonstrations, through which a wrong label would vouch for itself."""
    own = {**experiment.settings.get("blend", {}), "demo_sets": 0}
    return replace(experiment, settings={"blend": own})


def doubtful_labels(experiment: Experiment) -> tuple[Doubt, ...]:
    """The examples that Blend, fitted on all the others, would label differently."""
    check_foldable(experiment.train)
    blend = fit_on(for_doubts(experiment).build("blend"), experiment.train).method
    return mistaken(doubts(blend, blend.tensors_["left_out"]))


def _untuned(experiment: Experiment, having: str) -> list[str]:
    kinds = {name: method_named(name) for name in experiment.methods}
    names = [
        name
        for name, kind in kinds.items()
        if not kind._tunes_model
        and having in kind._get_param_names()
        and not (experiment.lacks_words and getattr(kind, "_needs_label_words", False))
    ]
    if not names:
        raise InputError(
            "This needs a method that does not tune the model. Tick one, such as KNN-C.", "settings"
        )
    return names
