"""The command `fewshot evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import InputError
from ..readers import Columns
from .predict import Classifier
from .shared.classifier_files import read_labelled, read_unlabelled
from .shared.options import AsJson, BlankLabels, LabelColumn, Sheet, TextBColumn, TextColumn
from .shared.output import plain, print_json, print_table, say, warn, watch

if TYPE_CHECKING:
    from ..deploy.evaluating import Evaluation

_TITLES = {"accuracy": "Accuracy", "macro_f1": "Macro-F1", "micro_f1": "Micro-F1"}


def evaluate(
    folder: Classifier,
    file: Annotated[
        Path, typer.Argument(help="Labelled texts that it has not seen, in any supported format.")
    ],
    fail_under: Annotated[
        list[str] | None,
        typer.Option(
            metavar="METRIC=VALUE", help="Exit with 1 below this, as accuracy=0.9. Also macro_f1 or micro_f1."
        ),
    ] = None,
    off_topic: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Texts that it should refuse, to measure that too.")
    ] = None,
    sheet: Sheet = None,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    blank_labels: BlankLabels = None,
    as_json: AsJson = False,
) -> None:
    """Score a saved classifier on labelled texts, and check its error-rate guarantee."""
    from ..deploy.classifier import open_classifier
    from ..deploy.evaluating import evaluate_on

    least = _limits(fail_under or ())
    with watch("Classifier"):
        classifier = open_classifier(folder)
    columns = Columns(
        text_column, text_b_column, label_column, classifier.is_multi_label or None, blank_labels, sheet=sheet
    )
    reading = read_labelled(file, columns, classifier)
    tests = classifier.as_spelled(reading.rows)
    others = read_unlabelled(off_topic, Columns(), classifier) if off_topic else None
    count = len(tests) + len(others.rows if others else ())
    with watch(classifier.answerer.title, count * classifier.answerer.seconds_per_text):
        found = evaluate_on(classifier, tests, others.rows if others else None)

    failures = [
        f"{_TITLES[name]} is {found[name]:.4f}, under {limit:g}."
        for name, limit in least.items()
        if found[name] < limit
    ]
    if found.outcome and found.outcome.is_refuted:
        failures.append(found.outcome.summary)
    warnings = [*reading.warnings, *(others.warnings if others else ()), *found.warnings]
    warn(warnings)
    if as_json:
        print_json({**found, "warnings": warnings, "failures": failures})
    else:
        _print_report(found)
    for failure in failures:
        say(f"Failed: {failure}")
    if failures:
        raise typer.Exit(1)


def _limits(given: Sequence[str]) -> dict[str, float]:
    """Parse the values of --fail-under into the least score that each metric may have."""
    limits: dict[str, float] = {}
    for limit in given:
        typed, _, value = limit.partition("=")
        if (name := typed.strip().lower().replace("-", "_")) not in _TITLES:
            raise InputError(
                f'--fail-under knows no "{typed}". Give {" or ".join(_TITLES)}, as accuracy=0.9.'
            )
        try:
            least = float(value)
        except ValueError:
            least = -1.0
        if not 0 <= least <= 1:
            raise InputError(f'--fail-under needs a fraction from 0 to 1, as {name}=0.9, and not "{value}".')
        limits[name] = max(least, limits.get(name, 0.0))
    return limits


def _print_report(found: "Evaluation") -> None:
    names = _TITLES if found["multi_label"] else ("accuracy", "macro_f1")
    figures = [
        [_TITLES[name], f"{found[name]:.1%}", "{:.1%} to {:.1%}".format(*found[f"{name}_interval"])]
        for name in names
    ]
    figures.append(["Always the commonest answer", f"{found['largest_class_accuracy']:.1%}", ""])
    figures.append(["Calibration error", f"{found['calibration_error']:.1%}", ""])
    print_table([f"On {found['rows']:,} rows", "", "95% interval"], figures)
    print()
    print_table(
        ["Class", "Precision", "Recall", "F1", "Rows"],
        (
            [name, *(f"{own[key]:.1%}" for key in ("precision", "recall", "f1")), f"{own['support']:,}"]
            for name, own in found["classes"].items()
        ),
    )
    if found["confusions"]:
        print()
        rows = ([c["label"] or "(none)", c["prediction"] or "(none)", c["rows"]] for c in found["confusions"])
        print_table(["True label", "Taken for", "Rows"], rows)
    print()
    print(found.outcome.summary if found.outcome else "It was saved without an error-rate guarantee.")
    if shares := found.get("off_topic"):
        print(
            "It refuses {caught:.1%} of the off-topic texts, and {lost:.1%} of the good ones.".format(
                **shares
            )
        )
    if found["drift"]["found"]:
        print(plain(found["drift"]["summary"]))
