"""fewshot suggest"""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from ..core.files import growing_file
from ..readers import Columns, Example, read_file
from ..readers.unlabelled import read_texts
from .options import AsJson, LabelColumn, TextBColumn, TextColumn
from .output import print_json, say, warn, watch
from .predict import check_csv_name, print_rows


def suggest(
    pool: Annotated[Path, typer.Argument(help="Texts, which need no labels.")],
    train: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The texts that are labelled so far.")
    ] = None,
    count: Annotated[int, typer.Option(metavar="N", min=1, help="How many texts to offer.")] = 20,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes every random choice.")] = 0,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write CSV here, and not to standard output.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Choose among N of the texts. Default: 3,000.")
    ] = None,
    at_random: Annotated[
        bool, typer.Option("--at-random", help="Draw a fair sample, to label as test examples.")
    ] = False,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    as_json: AsJson = False,
) -> None:
    """Offer the texts most worth labelling, with an empty column for their labels."""
    from ..core.spreadsheet import as_csv
    from ..labelling import suggesting

    check_csv_name(output)
    if output and output.exists() and any(p and p.exists() and output.samefile(p) for p in (pool, train)):
        raise InputError(f"--output would replace {output.name}, which is an input. Name another file.")
    columns = Columns(text_column, text_b_column, label_column)
    examples = read_labelled(train, columns)
    labels = [example.label for example in examples]
    texts = read_texts(pool, Columns(text_column, text_b_column), set(labels))
    with watch("Pool"):
        known = [example.row for example in examples]
        chosen = suggesting.suggest(
            texts.rows, count, known, labels, seed=seed, sample=sample, at_random=at_random
        )
    warnings = list(texts.table.warnings)
    if len(chosen) < count:
        warnings.append(f"The pool has only {len(chosen):,} different texts that are not labelled yet.")
    warn(warnings)

    table = texts.table
    header = [table.name(index) for index in range(len(table.header))]
    label = label_column or "label"
    added = [label] * (label.casefold() not in map(str.casefold, header))
    sheet = as_csv([header + added, *([*table.records[i].cells, *[""] * len(added)] for i in chosen)])
    if output:
        with growing_file(output) as write:
            write(sheet)
        say(f"Wrote {len(chosen):,} rows to {output}. Fill in their labels, and add them to your examples.")
    if as_json:
        print_json({"rows": chosen, "texts": [texts.rows[i].text for i in chosen], "warnings": warnings})
    elif not output:
        print_rows(sheet)


def read_labelled(path: Path | None, columns: Columns) -> tuple[Example, ...]:
    if path is None:
        return ()
    try:
        reading = read_file(path, columns)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    say(f"{path.name}: {reading.summary}")
    return reading.examples
