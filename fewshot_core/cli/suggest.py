"""The `fewshot suggest` command, which writes a sheet of texts to label."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from ..core.notices import Notice
from ..core.writing.outputs import Output
from ..readers import Columns
from ..readers.formats.dispatch import load_bytes
from ..readers.table import Table
from .shared.options import AsJson, BlankLabels, LabelColumn, MultiLabel, Sheet, TextBColumn, TextColumn
from .shared.output import plain, print_json, say, warn, watch


def suggest(
    pool: Annotated[Path, typer.Argument(help="Texts, which need no labels.")],
    train: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The texts that are labelled so far.")
    ] = None,
    count: Annotated[int, typer.Option(metavar="N", min=1, help="How many texts to offer.")] = 20,
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes every random choice.")] = 0,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write CSV or .xlsx here, not to standard output.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Choose among N of the texts. Default: 3,000.")
    ] = None,
    at_random: Annotated[
        bool, typer.Option("--at-random", help="Draw a random sample, to label as test examples.")
    ] = False,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    multi_label: MultiLabel = None,
    blank_labels: BlankLabels = None,
    sheet: Sheet = None,
    as_json: AsJson = False,
) -> None:
    """Offer the texts most worth labelling, with an empty column for their labels."""
    from ..app.bringing import IncomingFile, read_unlabelled
    from ..app.from_files import experiment_from_files
    from ..core.writing.spreadsheet import as_csv, check_table, table_bytes
    from ..labelling import suggesting

    check_table(output)
    if output and output.exists() and any(p and p.exists() and output.samefile(p) for p in (pool, train)):
        raise InputError(f"--output would replace {output.name}, which is an input. Name another file.")
    with Output(output) if output else nullcontext() as target:
        columns = Columns(text_column, text_b_column, label_column, multi_label, blank_labels)
        loaded = experiment_from_files(train, columns=columns)
        wishes = Columns(text_column, text_b_column, sheet=sheet)
        texts = read_unlabelled(loaded.experiment, IncomingFile(load_bytes(pool), pool.name, columns=wishes))
        for summary in (*loaded.summaries, f"{pool.name}: {texts.summary}"):
            say(summary)
        warnings = [*loaded.warnings, *(f"{pool.name}: {warning}" for warning in texts.warnings)]
        with watch("Texts"):
            known = [line.example.row for line in loaded.experiment.table]
            labels = [line.example.labels for line in loaded.experiment.table]
            chosen = suggesting.suggest(
                texts.rows, count, known, labels, seed=seed, sample=sample, at_random=at_random
            )
        if len(chosen) < count:
            what = "rows" if at_random else "different texts"
            sentence = f"{pool.name} has only {len(chosen):,} {what} that are not labelled yet."
            warnings.append(Notice("small-pool", sentence))
        rows = _sheet(texts.table, chosen, label_column or "label")
        if target:
            target.write(table_bytes(target.path, rows))
            warnings += target.notices
    warn(warnings)
    if output:
        use = "use them as test examples" if at_random else "add them to your examples"
        say(f"Wrote {len(chosen):,} rows to {output}. Fill in their labels, and {use}.")
    if as_json:
        print_json({"rows": chosen, "texts": [texts.rows[i].text for i in chosen], "warnings": warnings})
    elif not output:
        print(plain(as_csv(rows).replace("\r\n", "\n")), end="", flush=True)


def _sheet(table: Table, chosen: list[int], label: str) -> list[list[str]]:
    """Return the chosen rows under the file's own header, and an empty column for labels if it has none."""
    header = [table.name(index) for index in range(len(table.header))]
    rows = [list(table.records[position].cells) for position in chosen]
    if label.casefold() in map(str.casefold, header):
        return [header, *rows]
    return [[*header, label], *([*row, ""] for row in rows)]
