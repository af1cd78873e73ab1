"""The `fewshot correct` command, which adds a person's corrections to a file of examples."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from ..core.notices import kind_of
from ..core.rows import count_labels
from ..core.writing.outputs import Output
from ..readers import Columns, read_file
from ..readers.formats.dispatch import load_bytes
from ..readers.labels import label_key
from .shared.options import BlankLabels, LabelColumn, MultiLabel, Sheet, TextBColumn, TextColumn
from .shared.output import say, warn

# The reader leaves such rows out of the examples, but they stay in the output.
_NOT_LEFT_OUT = ("blank-texts", "unlabelled-rows", "rows-of-no-class")


def correct(
    train: Annotated[Path, typer.Argument(help="Labelled examples.")],
    corrected: Annotated[
        Path, typer.Argument(help='What `predict` wrote, with a column "correction" added.')
    ],
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where the examples go, as CSV or .xlsx.")],
    accept: Annotated[
        bool, typer.Option("--accept", help="Also add the rows left blank, under their prediction.")
    ] = False,
    new_class: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A class that is meant, though close to a known one."),
    ] = None,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    multi_label: MultiLabel = None,
    blank_labels: BlankLabels = None,
    sheet: Sheet = None,
) -> None:
    """Bring a person's corrections into the examples."""
    from ..app.from_files import naming_in_errors
    from ..core.writing.spreadsheet import check_table, table_bytes
    from ..labelling import corrections, used_up
    from ..labelling.corrected_sheet import as_experiment, corrected_sheet

    check_table(output)
    columns = Columns(text_column, text_b_column, label_column, multi_label, blank_labels, sheet)
    with Output(output, inputs=[train, corrected], holds_labels=True) as target:
        with naming_in_errors(train):
            reading = read_file(train, columns)
        say(f"{train.name}: {reading.summary}")
        before = as_experiment(reading)
        meant = new_class or []
        with naming_in_errors(corrected):
            texts = Columns(text_column, text_b_column)
            if not text_column:
                texts = _same_texts(reading.chosen, corrected) or texts
            found = corrections.read_corrections(corrected, corrected.name, before, texts, meant)
        labels = [
            name for name in count_labels(found.checked) if label_key(name) not in map(label_key, meant)
        ]
        for typed, known in corrections.near_misses(labels, before.classes).items():
            raise InputError(
                f'{corrected.name} has the new class "{typed}". Did you mean "{known}"? Mend it there, or '
                f'keep it with --new-class "{typed}".'
            )
        after = corrections.with_corrections(before, found.checked)
        if accept:
            after = corrections.with_corrections(after, found.accepted)
        target.write(table_bytes(output, corrected_sheet(reading, after)))
    kept = (w for w in reading.warnings if kind_of(w) not in _NOT_LEFT_OUT)
    warn([*(f"{train.name}: {warning}" for warning in kept), *found.warnings, *target.notices])
    say(corrections.summary(before, after))
    if found.accepted and not accept:
        say(f"{len(found.accepted):,} rows were left blank. --accept adds them under their prediction.")
    if any(example.row.get(used_up.COLUMN) for example in set(after.train) - set(before.train)):
        say(
            f"{corrected.name} has true labels, so it looks like a test set. Now that some of its rows are "
            "examples, the rest flatter a score, and no error rate is guaranteed on them. Draw fresh tests "
            "with `fewshot suggest --at-random`."
        )


def _same_texts(chosen: Columns, path: Path) -> Columns | None:
    """Return the examples' text columns, if the file at `path` has them too."""
    from ..app.bringing import column_names

    texts = Columns(chosen.text, chosen.text_b)
    names = {name.casefold() for name in column_names(load_bytes(path), path.name)}
    return texts if texts.names and texts.names <= names else None
