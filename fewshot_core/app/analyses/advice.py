"""Help with the prompt and the data. Prompts are judged on the training examples alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.errors import InputError
from ...core.progress import span
from ...core.rows import count_labels
from ...core.splits import Examples, assign_folds, draw_shots, sample_rows
from ...evaluation.experiment import Experiment
from ...evaluation.scoring import FOLDS, check_foldable, cross_validate, fit_on, score_on
from ...explain.doubtful_labels import Doubt, doubts, mistaken
from ...labelling.adding import SHOTS
from ...methods.capabilities import ChecksLabels, NeedsLabelWords, SeveralLabels, Tuned
from ...methods.contract import Plan
from ...methods.registry import is_known, method_named, methods
from ...prompts.label_words import name_some
from ...prompts.suggestions import suggest_words
from ..lab import Lab
from ..session.query import prompt_plan
from .variants import with_setting

CURVE_SHOTS = (2, 4, 8, 16)
_CURVE_ROWS = 100
DRAWS = 5
MAX_SWEPT = 12


@dataclass(frozen=True)
class Trial:
    """One score to be measured, as a point in a method's series."""

    method: str
    point: str
    experiment: Experiment


@dataclass(frozen=True)
class Series:
    values: dict[str, dict[str, float]]  # by method, then by template or number of shots
    rows: int
    measure: str


def template_trials(experiment: Experiment, offered: Sequence[str]) -> list[Trial]:
    check_foldable(experiment.train)
    few = replace(experiment, train=draw_shots(experiment.train, SHOTS, experiment.seed)[0], test=())
    usable = [t for t in offered if "templates" not in replace(few, templates=(t,)).problems]
    if not usable:
        raise InputError("None of these templates suits your texts. Choose another library.", "templates")
    return [
        Trial(name, template, replace(few, templates=(template,)))
        for template in usable
        for name in _untuned(experiment, "templates")
    ]


def sweep_trials(experiment: Experiment, name: str, option: str, values: Sequence[str]) -> list[Trial]:
    """Cross-validated, since a setting that is chosen on test examples spoils them."""
    if not 2 <= len(values) <= MAX_SWEPT:
        raise InputError(f"Give from 2 to {MAX_SWEPT} values, with commas between them.", "settings")
    check_foldable(experiment.train)
    return [
        Trial(name, value, with_setting(replace(experiment, test=()), name, option, value))
        for value in values
    ]


def draw_trials(experiment: Experiment) -> list[Trial]:
    """Each draw has 16 examples per class, or three quarters of them where there are fewer than 22."""
    pool, held_out = _pool_and_held_out(experiment)
    shots = max(1, min(SHOTS, 3 * max(count_labels(pool).values()) // 4))
    return [
        Trial(
            name,
            f"draw {n}",
            replace(experiment, train=draw_shots(pool, shots, experiment.seed + n)[0], test=held_out),
        )
        for n in range(1, DRAWS + 1)
        for name in _untuned(experiment, "seed")
    ]


def _pool_and_held_out(experiment: Experiment) -> tuple[Examples, Examples]:
    if experiment.train and (held_out := sample_rows(experiment.scored, _CURVE_ROWS, experiment.seed)):
        return experiment.train, held_out
    check_foldable(experiment.train)
    folds = list(zip(experiment.train, assign_folds(experiment.train, FOLDS, experiment.seed), strict=True))
    held_out = sample_rows([example for example, fold in folds if not fold], _CURVE_ROWS, experiment.seed)
    return tuple(example for example, fold in folds if fold), held_out


def curve_trials(experiment: Experiment) -> list[Trial]:
    pool, held_out = _pool_and_held_out(experiment)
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


def estimate_trials(lab: Lab, trials: Sequence[Trial]) -> float:
    """Methods at one point share their forward passes, so each point costs what its slowest does."""
    slowest: dict[str, float] = {}
    for trial in trials:
        prospect = lab.prospect(trial.experiment, trial.method)
        seconds = prospect.score_seconds + (prospect.cost.fit if trial.experiment.scored else 0)
        slowest[trial.point] = max(seconds, slowest.get(trial.point, 0.0))
    return sum(slowest.values())


def run_trials(trials: Sequence[Trial]) -> Series:
    values: dict[str, dict[str, float]] = {}
    for number, trial in enumerate(trials):
        experiment, method = trial.experiment, trial.experiment.build(trial.method)
        with span(number / len(trials), (number + 1) / len(trials)):
            if experiment.scored:
                with span(0.0, 0.5, "Fitting"):
                    fit = fit_on(method, experiment.task(trial.method))
                with span(0.5, 1.0):
                    score = score_on(fit, experiment.scored)
            else:
                score = cross_validate(method, experiment.task(trial.method), experiment.seed)
        values.setdefault(trial.method, {})[trial.point] = score.value
    return Series(values, len(score.truths), score.measure)


def wordless_plan(experiment: Experiment) -> Plan:
    """The first template. The present label words play no part, and may be missing."""
    placeholders = {label: (f"class {number}",) for number, label in enumerate(experiment.classes)}
    blank = replace(experiment, templates=experiment.templates[:1], label_words=placeholders)
    return prompt_plan(blank, demo_sets=0)


def suggest_label_words(experiment: Experiment) -> dict[str, tuple[str, ...]]:
    cloze = wordless_plan(experiment).cloze
    examples, means = draw_shots(experiment.train, SHOTS, experiment.seed)[0], []
    if lacking := [label for label in experiment.classes if label not in count_labels(examples)]:
        raise InputError(f"Words are found in examples, and {name_some(lacking)} has none. Label some first.")
    for number, label in enumerate(experiment.classes):
        with span(number / cloze.classes, (number + 1) / cloze.classes, "Reading the examples"):
            written = cloze.write([example.row for example in examples if label in (example.labels or ())])
            means.append(cloze.backbone.log_probabilities([item.prompt for item in written]).mean(axis=0))
    return suggest_words(np.stack(means), experiment.classes, cloze.backbone.tokenizer)


def for_doubts(experiment: Experiment) -> tuple[Experiment, str]:
    """A method that checks labels. It neither tunes nor shows them, or a wrong one would vouch for itself."""
    name, kind = next(pair for pair in methods().items() if issubclass(pair[1], ChecksLabels))
    plain: dict[str, int] = {
        setting: 0 for setting in ("demo_sets", "tuning_steps") if setting in kind.defaults()
    }
    return replace(experiment, settings={name: {**experiment.settings.get(name, {}), **plain}}), name


def doubtful_labels(experiment: Experiment) -> tuple[Doubt, ...]:
    """The examples that a fit on all the others would label differently."""
    check_foldable(experiment.train)
    plain, name = for_doubts(experiment)
    checker = fit_on(plain.build(name), replace(plain.task(name), pool=())).method
    assert isinstance(checker, ChecksLabels)
    return mistaken(doubts(checker, checker.left_out_answers()))


def _untuned(experiment: Experiment, having: str) -> list[str]:
    kinds = {name: method_named(name) for name in experiment.methods if is_known(name)}
    names = [
        name
        for name, kind in kinds.items()
        if not issubclass(kind, Tuned)
        and having in kind.defaults()
        and not (experiment.lacks_words and issubclass(kind, NeedsLabelWords))
        and (issubclass(kind, SeveralLabels) or not experiment.is_multi_label)
    ]
    if not names:
        raise InputError(
            "This needs a method that does not tune the model. Tick one, such as KNN-C.", "settings"
        )
    return names
