"""The command `fewshot predict`."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.cells import labels_cell
from ..core.errors import InputError
from ..core.non_answers import NonAnswers
from ..core.writing.outputs import Output
from ..core.writing.spreadsheet import Rows, check_table, is_workbook
from ..readers import Columns
from .shared.labelling import FileJob, NonAnswerTexts, RealAnswerTexts, non_answer_hint
from .shared.options import AsJson, BlankLabels, LabelColumn, Sheet, TextBColumn, TextColumn
from .shared.output import say, warn, watch

if TYPE_CHECKING:
    from ..deploy.coding.columns import CodedRow
    from ..deploy.file_labelling import Piece

Classifier = Annotated[
    str, typer.Argument(metavar="DIR", help="A saved classifier, a distilled model's folder or a Hub id.")
]
MaxError = Annotated[
    float | None,
    typer.Option(
        metavar="E", help="Send enough texts for review to keep the others' errors within E, as 0.05."
    ),
]


def predict(
    folder: Classifier,
    file: Annotated[Path, typer.Argument(help="Texts to label, in any supported format.")],
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a .csv, .tsv or .xlsx, not standard output.")
    ] = None,
    checked: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Rows that a person labelled, whose labels come first."),
    ] = None,
    max_error: MaxError = None,
    min_confidence: Annotated[
        float | None, typer.Option(metavar="C", help="Send answers less sure than C, as 0.6, for review.")
    ] = None,
    off_topic: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Examples of texts that belong to no class.")
    ] = None,
    save_rule: Annotated[
        bool, typer.Option("--save-rule", help="Keep the three options above in DIR, for later runs.")
    ] = False,
    non_answer: NonAnswerTexts = None,
    real_answer: RealAnswerTexts = None,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    blank_labels: BlankLabels = None,
    sheet: Sheet = None,
    as_json: AsJson = False,
) -> None:
    """Label a file with a saved classifier. The output is your own table, with columns added."""
    from ..deploy.classifier import open_classifier
    from ..deploy.coding.reading import read_unlabelled
    from ..deploy.promise import check_rate

    check_table(output)
    if max_error is not None:
        check_rate(max_error)
    if save_rule and not Path(folder).is_dir():
        raise InputError(
            f'--save-rule writes into a folder, and "{folder}" is none. Name a saved classifier.'
        )
    with ExitStack() as locks:
        target = locks.enter_context(Output(output, inputs=[file, off_topic, checked])) if output else None
        home = locks.enter_context(Output(folder, is_folder=True)) if save_rule else None
        with watch("Classifier"):
            classifier = open_classifier(folder)
        off_topic_rows = None
        if off_topic:
            others = read_unlabelled(off_topic, Columns(), classifier)
            warn(others.warnings)
            off_topic_rows = [entry.row for entry in others.entries()]
        classifier = classifier.with_rule(max_error, off_topic_rows, min_confidence)
        columns = Columns(text_column, text_b_column, label_column, blank_labels=blank_labels, sheet=sheet)
        non_answers = NonAnswers.given(non_answer or (), real_answer or ())
        job = FileJob.read(classifier, file, checked, columns, non_answers, sets_rule=max_error is not None)
        outcomes, pieces = _label(job, target, as_json)
        if home:
            # Only --max-error asks for the rule to be set for this file. Drift alone does not last.
            (classifier if max_error is None else job.run.classifier).write_to(home)
            say(f"Saved the review rule in {folder}.")
    _report(job, outcomes, target)
    if as_json:
        _print_json(job, pieces)


def _label(job: FileJob, target: Output | None, as_json: bool) -> tuple[Counter[str], list["Piece"]]:
    """Return how many rows had each outcome, and the answers if they are needed: they grow with the file."""
    from ..deploy.coding.columns import coded_rows
    from ..deploy.file_labelling import Piece, Predicted

    outcomes: Counter[str] = Counter()
    pieces: list[Piece] = []

    def keep(piece: Piece) -> None:
        outcomes.update(row.outcome for row in coded_rows(piece, job.checked))
        if as_json or (target and is_workbook(target.path)):
            pieces.append(Piece(piece.start, (), piece.predicted))

    def shares_sheet() -> Rows:
        if outcomes.keys() == {"no answer"} or not find_spec("scipy"):  # a student's own install has none
            return []
        from ..deploy.shares.breakdown import Breakdown
        from ..deploy.shares.counting import shares_of_run

        predicted = Predicted.joined([piece.predicted for piece in pieces])
        return shares_of_run(job.run, predicted, job.checked, Breakdown(), job.warnings).as_sheet()

    job.label(target, keep, shares_sheet, prints_rows=not as_json)
    return outcomes, pieces


def _report(job: FileJob, outcomes: Counter[str], target: Output | None) -> None:
    run = job.run
    warn([*run.warnings, *job.warnings, *(target.notices if target else ())])
    for hint in non_answer_hint(run):
        say(hint)
    if run.promise and run.promise.threshold is not None:
        say(run.promise.verdict)
    if job.checked:
        say(f"A person's label was kept on {outcomes['labelled by a person']:,} rows.")
    sent = outcomes["unsure"] + outcomes["off topic"]
    say(f"Sent {sent:,} of {run.texts.count:,} rows for review, {outcomes['off topic']:,} as off topic.")
    if target:
        say(f"Wrote {run.texts.count:,} rows to {target.path}.")


def _print_json(job: FileJob, pieces: Sequence["Piece"]) -> None:
    """Print a row at a time: as Python lists, a long file's probabilities take several times the memory."""
    run = job.run

    def spelled(labels: tuple[str, ...] | None) -> str | list[str] | None:
        if labels is None:
            return None
        return list(labels) if run.classifier.is_multi_label else labels_cell(labels)

    lists: dict[str, Callable[[CodedRow], Any]] = {
        "predictions": lambda row: spelled(row.prediction),
        "probabilities": lambda row: row.probabilities.tolist() if row.prediction is not None else None,
        "off_topic": lambda row: row.is_off_topic,
        "handed_over": lambda row: row.is_handed_over,
    }
    if job.checked:
        lists |= {"labels": lambda row: spelled(row.labels), "labelled_by": lambda row: row.labelled_by}
    print(json.dumps({"classes": run.classifier.classes})[:-1], end="")
    for key, value_of in lists.items():
        print(f', "{key}": [', end="")
        for number, row in enumerate(_with_empty_rows(job, pieces)):
            print(", " if number else "", json.dumps(value_of(row)), sep="", end="")
        print("]", end="")
    rest = {
        "promise": asdict(run.promise) if run.promise else None,
        "drift": {"found": run.drift.found, **asdict(run.drift)},
        "warnings": [*run.warnings, *job.warnings],
    }
    print(",", json.dumps(rest)[1:])


def _with_empty_rows(job: FileJob, pieces: Sequence["Piece"]) -> Iterator["CodedRow"]:
    """Yield every row's answer, and a blank one for each empty row between them, so that they line up."""
    from ..deploy.coding.columns import BLANK_ROW, coded_rows

    answers = (row for piece in pieces for row in coded_rows(piece, job.checked))
    empty_rows = None  # since the header or the last record; those above the header are no rows of the table
    for _, cells, kind in job.run.texts.file_rows():
        if kind == "record":
            yield from [BLANK_ROW] * (empty_rows or 0)
            yield next(answers)
        if kind != "other":
            empty_rows = 0
        elif empty_rows is not None and not cells:
            empty_rows += 1
