"""fewshot compare"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.resources import default_database
from ..core.splits import draw_shots, sample_rows
from ..prompts.label_words import name_some
from ..readers import Columns, align_test, count_labels
from .options import AsJson, Db, LabelColumn, LabelWords, Model, Settings, Templates, TextBColumn, TextColumn
from .output import describe_words, plain, print_json, print_table, say, warn, watch
from .parsing import parse_label_words, parse_method_names, parse_settings, read_examples

if TYPE_CHECKING:
    from ..app.comparison import Comparison


def compare(
    train: Annotated[Path, typer.Argument(help="Labelled examples.")],
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Test examples. Default: 4-fold cross-validation.")
    ] = None,
    methods: Annotated[str, typer.Option(metavar="A,B", help="The methods to compare.")] = (
        "pv-zero,icl,knn-c,consprompt"
    ),
    template: Templates = None,
    label_word: LabelWords = None,
    model: Model = None,
    shots: Annotated[int | None, typer.Option(metavar="N", min=1, help="Draw N examples per class.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes every random choice.")] = 0,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Score a sample of N test rows.")
    ] = None,
    settings: Settings = None,
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each fit to DIR/METHOD.")] = None,
    db: Db = None,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    as_json: AsJson = False,
) -> None:
    """Fit and score several methods on the same examples, and keep the run as a session."""
    from ..app import comparison as use_case
    from ..app.lab import Lab
    from ..evaluation.experiment import Experiment

    columns, warnings = Columns(text_column, text_b_column, label_column), list[str]()
    examples = read_examples(train, columns, warnings)
    if shots:
        examples = draw_shots(examples, shots, seed)[0]
        if short := [label for label, count in count_labels(examples).items() if count < shots]:
            warnings.append(f"There are fewer than {shots} examples of {name_some(short)}; all are used.")
    test_rows = read_examples(test, columns, warnings) if test else ()
    held_out, overlaps = align_test(examples, sample_rows(test_rows, limit, seed))
    warnings += overlaps
    if limit and not test:
        warnings.append("--limit samples test rows, and there is no --test. Use --shots for fewer examples.")

    names = parse_method_names(methods)
    experiment = Experiment(examples, held_out, methods=names, seed=seed, model=model).with_default_prompt()
    experiment = replace(
        experiment,
        templates=tuple(template or experiment.templates),
        label_words=parse_label_words(label_word, experiment.classes)
        if label_word
        else experiment.label_words,
        settings=parse_settings(settings or [], names, experiment.classes),
    )
    use_case.check(experiment)
    warn(warnings)
    say(f"Templates: {' | '.join(experiment.templates)}")
    say(f"Label words: {describe_words(experiment.label_words)}")

    lab = Lab(db or default_database())
    result = use_case.compare(lab, experiment, train.name, watch)
    later = [f"{name} did not run. {reason}" for name, reason in result.skipped.items()]
    later += [f"{name}: {note}" for name, score in result.scores.items() for note in score.notes]
    later += filter(None, [result.autosave.notice])
    warn(later)
    if as_json:
        print_json({**_as_json(result), "session": result.autosave.id, "warnings": warnings + later})
    else:
        _print_scoreboard(result)
    if save:
        for name, fit in result.fits.items():
            fit.method.save(save / name)


def _verdict(result: "Comparison") -> str:
    from ..evaluation.verdict import verdict
    from ..methods.registry import title_of

    scores = {title_of(name): score for name, score in result.scores.items()}
    return verdict(scores, list(result.skipped))


def _as_json(result: "Comparison") -> dict[str, Any]:
    experiment, model = result.experiment, result.model
    methods = {
        name: {
            "accuracy": score.accuracy,
            "accuracy_interval": score.accuracy_interval,
            "macro_f1": score.macro_f1,
            "calibration_error": score.calibration_error,
            "fit_seconds": score.fit_seconds,
            "predict_seconds": score.predict_seconds,
            "settings": result.fits[name].method.plan_.settings,
            "predictions": score.predictions,
            "probabilities": score.probabilities,
        }
        for name, score in result.scores.items()
    }
    return {
        "classes": experiment.classes,
        "labels": [example.label for example in experiment.scored or experiment.train],
        "cross_validated": not experiment.scored,
        "hardware": model.hardware if model else None,
        "methods": methods,
        "skipped": result.skipped,
        "verdict": _verdict(result),
    }


def _print_scoreboard(result: "Comparison") -> None:
    experiment = result.experiment
    rows = f"{len(experiment.scored):,} test examples" if experiment.scored else "cross-validated"
    model = f"; {result.model.name} on {result.model.hardware}" if result.model else ""
    print(plain(f"{len(experiment.train):,} examples in {len(experiment.classes)} classes; {rows}{model}\n"))
    print_table(
        ["method", "accuracy", "95% interval", "macro-F1", "fit", "per text", "settings"],
        [
            (
                name,
                f"{score.accuracy:.1%}",
                "{:.0%} to {:.0%}".format(*score.accuracy_interval),
                f"{score.macro_f1:.3f}",
                f"{score.fit_seconds:.1f} s" + f" for {score.folds} folds" * bool(score.folds),
                f"{1000 * score.predict_seconds / len(score.truths):.0f} ms",
                score.caption,
            )
            for name, score in result.scores.items()
        ],
    )
    if sentence := _verdict(result):
        print(f"\n{sentence}")
