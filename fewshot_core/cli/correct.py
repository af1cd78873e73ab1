"""fewshot correct"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from ..core.files import write_whole
from ..core.rows import count_labels
from ..readers import Columns
from ..readers.formats.dispatch import load_bytes
from ..readers.labels import label_key
from .options import LabelColumn, TextBColumn, TextColumn
from .output import say, warn
from .parsing import read_examples


def correct(
    train: Annotated[Path, typer.Argument(help="Labelled examples.")],
    corrected: Annotated[
        Path, typer.Argument(help='What `predict` wrote, with a column "correction" added.')
    ],
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where the examples go, as CSV.")],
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
) -> None:
    """Bring a person's corrections into the examples."""
    from ..core.spreadsheet import examples_as_csv
    from ..evaluation.experiment import Experiment
    from ..labelling import corrections, row_table

    columns, warnings = Columns(text_column, text_b_column, label_column), list[str]()
    before = row_table.add_rows(Experiment(), "train", read_examples(train, columns, warnings))
    found = corrections.read_corrections(
        load_bytes(corrected), corrected.name, before, replace(columns, label=None)
    )
    meant = set(map(label_key, new_class or ()))
    labels = [label for label in count_labels(found.checked) if label_key(label) not in meant]
    for typed, known in corrections.near_misses(labels, before.classes).items():
        raise InputError(
            f'{corrected.name} has the new class "{typed}". Did you mean "{known}"? Mend it there, or '
            f'keep it with --new-class "{typed}".'
        )
    after = corrections.with_corrections(before, found.checked)
    after = corrections.with_corrections(after, found.accepted * accept)
    write_whole({output: examples_as_csv(after.train).encode("utf-8")})
    warn([*warnings, *found.warnings])
    say(corrections.summary(before, after))
    if found.accepted and not accept:
        say(f"{len(found.accepted):,} rows were left blank. --accept adds them under their prediction.")
