"""The command `fewshot shares`."""

from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.cells import NONE_OF_THESE
from ..core.non_answers import NonAnswers
from ..core.writing.outputs import Output
from ..core.writing.spreadsheet import check_table, is_workbook, table_bytes
from ..readers import Columns
from .predict import Classifier
from .shared.labelling import FileJob, NonAnswerTexts, RealAnswerTexts, non_answer_hint
from .shared.options import AsJson, BlankLabels, LabelColumn, Sheet, TextBColumn, TextColumn
from .shared.output import plain, print_json, print_table, say, warn, watch

if TYPE_CHECKING:
    from ..deploy.shares.table import Share, Shares


def shares(
    folder: Classifier,
    file: Annotated[Path, typer.Argument(help="The texts to count, in any supported format.")],
    checked: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A random sample of the file, labelled by a person.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Groups, or dates to group by month. Repeat for more groupings."),
    ] = None,
    weight: Annotated[str | None, typer.Option(metavar="COLUMN", help="Survey weights.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv of the shares, or an .xlsx with the labelled rows too."),
    ] = None,
    non_answer: NonAnswerTexts = None,
    real_answer: RealAnswerTexts = None,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    blank_labels: BlankLabels = None,
    sheet: Sheet = None,
    as_json: AsJson = False,
) -> None:
    """Estimate what share of a file each class has, with 95% intervals."""
    from ..deploy.classifier import open_classifier
    from ..deploy.file_labelling import Predicted
    from ..deploy.shares.breakdown import Breakdown
    from ..deploy.shares.counting import shares_of_run

    check_table(output)
    with ExitStack() as stack:
        target = stack.enter_context(Output(output, inputs=[file, checked])) if output else None
        with watch("Classifier"):
            classifier = open_classifier(folder)
        columns = Columns(text_column, text_b_column, label_column, blank_labels=blank_labels, sheet=sheet)
        non_answers = NonAnswers.given(non_answer or (), real_answer or ())
        job = FileJob.read(classifier, file, checked, columns, non_answers)
        breakdown = Breakdown.from_columns(job.run.texts, by or (), weight)
        parts: list[Predicted] = []

        @cache
        def table() -> "Shares":
            return shares_of_run(job.run, Predicted.joined(parts), job.checked, breakdown, job.warnings)

        has_rows = output is not None and is_workbook(output)
        job.label(
            target if has_rows else None,
            each=lambda piece: parts.append(piece.predicted),
            shares_sheet=lambda: table().as_sheet(),
        )
        found = table()
        if target and not has_rows:
            target.write(table_bytes(target.path, found.as_rows()))
    warn([*found.warnings, *(target.notices if target else ())])
    for hint in non_answer_hint(job.run):
        say(hint)
    if as_json:
        print_json(found.as_json())
    else:
        _print(found)
    if target:
        say(f"Wrote {target.path}.")


def _print(found: "Shares") -> None:
    for group in found.groups:
        name = f"{group.by}: {group.group}" if group.by else "All"
        print(plain(f"{name} ({group.rows:,} answers, {group.blank:,} blank, {group.checked:,} checked)"))
        if group.shares:
            rows = (
                (label or NONE_OF_THESE, f"{own.share:.1%}", _interval(own), f"{own.count:,}")
                for label, own in group.shown.items()
            )
            print_table(["class", "share", "95% interval", "rows"], rows)
        print()
    print(plain(f"{found.method} {found.comparison}".strip()))


def _interval(own: "Share") -> str:
    return "none" if own.low is None else f"{own.low:.1%} to {own.high:.1%}"
