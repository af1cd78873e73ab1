"""fewshot shares"""

from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.outputs import Output
from ..core.spreadsheet import check_table, is_workbook, table_bytes
from ..readers import Columns
from .options import AsJson, BlankLabels, LabelColumn, TextBColumn, TextColumn
from .output import plain, print_json, print_table, say, warn, watch
from .predict import Classifier, label_file

if TYPE_CHECKING:
    from ..deploy.shares.table import Share, Shares


def shares(
    folder: Classifier,
    file: Annotated[Path, typer.Argument(help="The pile of texts, in any supported format.")],
    checked: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A random sample of the pile, with true labels.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Groups, or dates to be grouped by month.")
    ] = None,
    weight: Annotated[str | None, typer.Option(metavar="COLUMN", help="Survey weights.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv of the shares, or an .xlsx with the labelled pile too."),
    ] = None,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    blank_labels: BlankLabels = None,
    as_json: AsJson = False,
) -> None:
    """Estimate what share of a file each class has, with 95% intervals."""
    from ..deploy.classifier import open_classifier
    from ..deploy.file_labelling import Labelling
    from ..deploy.shares.from_file import Breakdown, read_checked
    from ..deploy.shares.tally import Tally
    from ..readers.streaming import stream_texts

    check_table(output)
    with ExitStack() as stack:
        target = stack.enter_context(Output(output, inputs=[file, checked])) if output else None
        with watch("Classifier"):
            classifier = open_classifier(folder)
        texts = stream_texts(file, Columns(text_column, text_b_column), classifier.classes)
        has_rows = output is not None and is_workbook(output)
        check_table(output, (entry.cells for entry in texts.entries()) if has_rows else ())
        breakdown = Breakdown.of(texts, by, weight)
        columns = Columns(text_column, text_b_column, label_column, blank_labels=blank_labels)
        sample, warnings = read_checked(checked, columns, classifier, texts) if checked else ((), ())

        run, tally = Labelling(classifier, texts), Tally()

        @cache
        def table() -> "Shares":
            return breakdown.shares(classifier, tally, sample, [*texts.warnings, *warnings])

        label_file(
            run,
            target if has_rows else None,
            prints_rows=False,
            each=lambda piece: tally.add([entry.row for entry in piece.entries], piece.decisions),
            sheets=lambda: {"Shares": table().as_sheet()},
        )
        found = table()
        if target and not has_rows:
            target.write(table_bytes(target.path, found.as_rows()))
    warn([*found.warnings, *(target.notices if target else ())])
    if as_json:
        print_json(found.as_json())
    else:
        _print(found)
    if target:
        say(f"Wrote {target.path}.")


def _print(found: "Shares") -> None:
    for group in found.groups:
        counts = f"{group.rows:,} texts, {group.blank:,} blank, {group.checked:,} checked"
        print(plain(f"{group.group or 'All'}: {counts}"))
        if group.shares:
            rows = ((name, f"{own.share:.1%}", _interval(own)) for name, own in group.shares.items())
            print_table(["class", "share", "95% interval"], rows)
        print()
    print(plain(f"{found.method} {found.comparison}".strip()))


def _interval(own: "Share") -> str:
    return "none" if own.low is None else f"{own.low:.1%} to {own.high:.1%}"
