"""What `fewshot compare` prints."""

from dataclasses import asdict
from typing import Any

from ..app.comparison import Comparison
from ..app.recommendation import recommend
from ..app.session.method_run import class_mix_of
from ..evaluation.meaning import basis
from ..evaluation.metrics import Score
from ..evaluation.verdict import verdict
from ..methods.registry import title_of
from .output import plain, print_table

_CLASSES_SHOWN = 12
# By their names in `Score`.
_MEASURES = (
    *("accuracy", "accuracy_interval", "macro_f1", "macro_f1_interval", "calibration_error"),
    *("largest_class_accuracy", "predict_seconds"),
)


def as_json(result: Comparison) -> dict[str, Any]:
    experiment, best = result.experiment, recommend(result.scores)
    rows = experiment.test or (experiment.train if result.scores else ())
    scored = {example.row.key for example in experiment.scored}
    return {
        "classes": experiment.classes,
        "multi_label": experiment.is_multi_label,
        "labels": [example.labels if experiment.is_multi_label else example.label for example in rows],
        "scored": [not experiment.test or example.row.key in scored for example in rows],
        "cross_validated": bool(result.scores) and not experiment.scored,
        "hardware": result.model.hardware if result.model else None,
        "methods": {name: _method_as_json(result, name) for name in result.fits},
        "skipped": result.skipped,
        "verdict": _verdict(result),
        "recommended": best.name if best else None,
    }


def print_scoreboard(result: Comparison) -> None:
    experiment = result.experiment
    model = f"; {result.model.name} on {result.model.hardware}" if result.model else ""
    print(plain(f"{len(experiment.train):,} examples in {len(experiment.classes)} classes{model}"))
    if best := recommend(result.scores):
        print(f"{basis(experiment)}\n")
        _print_scores(result.scores)
        print(f"\n{_verdict(result)}".rstrip())
        print(f"Recommended: {title_of(best.name)}. {best.reason}\n")
        _print_classes(title_of(best.name), result.scores[best.name])
    else:
        fitted = ", ".join(map(title_of, result.fits))
        print(f"Fitted {fitted}. There is no score without labelled texts: give some with --test.")
    for name, fit in result.fits.items():
        if (mix := class_mix_of(fit.method)) and mix.is_adjusted:
            print(f"\n{title_of(name)} adjusts its confidences to the pool's mix of classes:")
            largest = sorted(mix.pile, key=lambda label: -mix.pile[label])[:_CLASSES_SHOWN]
            shares = [(label, f"{mix.examples[label]:.0%}", f"{mix.pile[label]:.0%}") for label in largest]
            print_table(["class", "examples", "pool, estimated"], shares)


def _verdict(result: Comparison) -> str:
    scores = {title_of(name): score for name, score in result.scores.items()}
    return verdict(scores)


def _method_as_json(result: Comparison, name: str) -> dict[str, Any]:
    fit, score, answers = result.fits[name], result.scores.get(name), result.answers(name)
    measures = (
        (*_MEASURES, "micro_f1", "micro_f1_interval") if result.experiment.is_multi_label else _MEASURES
    )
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
    """A method that cannot learn from descriptions knows only the classes that have examples."""
    by_class = (dict(zip(score.classes, row, strict=True)) for row in score.probabilities)
    return [[row.get(label, 0.0) for label in classes] for row in by_class]


def _print_scores(scores: dict[str, Score]) -> None:
    rows = [
        (
            name,
            f"{score.value:.1%}",
            "{:.0%} to {:.0%}".format(*score.interval),
            "{:.3f} ({:.2f} to {:.2f})".format(score.macro_f1, *score.macro_f1_interval),
            f"{score.fit_seconds:.1f} s" + (f" for {score.folds} folds" if score.folds else ""),
            f"{1000 * score.seconds_per_text:.0f} ms",
            score.caption,
        )
        for name, score in scores.items()
    ]
    measure = next(iter(scores.values())).measure
    print_table(["method", measure, "95% interval", "macro-F1", "fit", "per text", "settings"], rows)


def _print_classes(title: str, score: Score) -> None:
    weakest = sorted(score.per_class.items(), key=lambda item: item[1].f1)
    rows = [(label, of.support, f"{of.precision:.0%}", f"{of.recall:.0%}") for label, of in weakest]
    print_table([f"{title}, weakest first", "texts", "precision", "recall"], rows[:_CLASSES_SHOWN])
    if len(rows) > _CLASSES_SHOWN:
        print(f"--json has the other {len(rows) - _CLASSES_SHOWN}.")
    if not score.is_multi_label:
        print(f"\nAlways answering the largest class gets {score.largest_class_accuracy:.1%}.")
