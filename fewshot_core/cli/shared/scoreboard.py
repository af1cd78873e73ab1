"""What `fewshot compare` prints."""

from dataclasses import asdict
from typing import Any

from ...app.comparison import Comparison
from ...app.session.method_run import class_mix_of
from ...evaluation.meaning import basis
from ...evaluation.metrics import Score
from ...evaluation.scoreboard import Scoreboard
from ...methods.registry import title_of
from ...report.tables import classes_table, measures_table, templates_table
from .output import plain, print_table

_CLASSES_SHOWN = 12
# The attributes of `Score` that --json gives.
_MEASURES = (
    "accuracy",
    "accuracy_interval",
    "macro_f1",
    "macro_f1_interval",
    "calibration_error",
    "largest_class_accuracy",
    "predict_seconds",
)
_MULTI_LABEL_MEASURES = (*_MEASURES, "micro_f1", "micro_f1_interval")


def as_json(result: Comparison) -> dict[str, Any]:
    """Return what --json prints of the scores, as docs/reference/commands/compare.md lists it."""
    experiment = result.experiment
    board = result.scoreboard
    rows = experiment.all_tests or (experiment.train if board.scores else ())
    scored = {example.id for example in experiment.scored}
    found = {
        "classes": experiment.classes,
        "multi_label": experiment.is_multi_label,
        "labels": [example.labels if experiment.is_multi_label else example.label for example in rows],
        "scored": [not experiment.all_tests or example.id in scored for example in rows],
        "cross_validated": bool(board.scores) and not experiment.scored,
        "hardware": result.hardware or None,
        "methods": {name: _method_as_json(result, name) for name in result.models},
        "skipped": result.skipped | result.broken,
        "verdict": board.verdict(),
        "recommended": board.recommended,
    }
    if study := result.study:
        found["by_template"] = {
            template: {name: own[template].accuracy for name, own in study.scores.items()}
            for template in study.templates
        }
    return found


def print_scoreboard(result: Comparison) -> None:
    experiment = result.experiment
    model = f"; {experiment.model} on {result.hardware}" if result.hardware else ""
    print(plain(f"{len(experiment.train):,} examples in {len(experiment.classes)} classes{model}"))
    if result.results:
        print(f"{basis(experiment)}\n")
        _print_scores(result.scoreboard)
    else:
        fitted = ", ".join(map(title_of, result.models))
        print(f"Fitted {fitted}. There is no score without labelled texts: give some with --test.")
    if study := result.study:
        print(f"\nThose scores are the first template's. {study.finding}")
        table = templates_table(study)
        print_table(table.header, table.rows)
    for name, method in result.models.items():
        if (mix := class_mix_of(method)) and mix.is_adjusted:
            print(f"\n{title_of(name)} adjusts its confidences to the unlabelled texts' mix of classes:")
            largest = sorted(mix.pile, key=lambda label: -mix.pile[label])[:_CLASSES_SHOWN]
            shares = [(label, f"{mix.examples[label]:.0%}", f"{mix.pile[label]:.0%}") for label in largest]
            print_table(["Class", "Examples", "Unlabelled, estimated"], shares)


def _print_scores(board: Scoreboard) -> None:
    measures = measures_table(board)
    print_table(measures.header, measures.rows)
    print(f"\n{board.advice}")
    print(f"{board.verdict()} The commonest answer's {board.measure.name} is {board.baseline:.1%}.".strip())
    if name := board.recommended or board.leader:
        classes = classes_table(board.scores[name])
        print(f"\n{title_of(name)}, by class:")
        print_table(classes.header, classes.rows[:_CLASSES_SHOWN])
        if len(classes.rows) > _CLASSES_SHOWN:
            print(f"--json has the other {len(classes.rows) - _CLASSES_SHOWN}.")


def _method_as_json(result: Comparison, name: str) -> dict[str, Any]:
    fit = result.fits[name]
    score = result.results.get(name)
    answers = result.answers(name)
    measures = _MULTI_LABEL_MEASURES if result.experiment.is_multi_label else _MEASURES
    mix = class_mix_of(fit.method)
    return {
        **{measure: getattr(score, measure) if score else None for measure in measures},
        "fit_seconds": score.fit_seconds if score else fit.seconds,
        "per_class": {label: asdict(own) for label, own in score.per_class.items()} if score else {},
        "class_mix": asdict(mix) if mix else None,
        "settings": fit.method.plan_.settings,
        "predictions": answers.predictions if answers else [],
        "probabilities": _in_columns(answers, result.experiment.classes) if answers else [],
    }


def _in_columns(score: Score, classes: tuple[str, ...]) -> list[list[float]]:
    """Return the probabilities with a column for each of `classes`, which is 0 where the method lacks it."""
    by_class = (dict(zip(score.classes, row, strict=True)) for row in score.probabilities)
    return [[row.get(label, 0.0) for label in classes] for row in by_class]
