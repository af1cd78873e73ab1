"""`fewshot inspect` shows how a file of examples or a codebook is read."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.cells import labels_cell
from ..core.rows import Example, count_labels
from ..readers import Columns, Reading, read_file
from ..readers.codebook import Codebook, read_codebook
from .shared.options import AsJson, BlankLabels, LabelColumn, MultiLabel, Sheet, TextBColumn, TextColumn
from .shared.output import plain, print_json, print_table, warn

_SHOWN = 8


def inspect(
    file: Annotated[Path, typer.Argument(help="Labelled texts or a codebook, in any supported format.")],
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    multi_label: MultiLabel = None,
    blank_labels: BlankLabels = None,
    sheet: Sheet = None,
    codebook: Annotated[
        bool, typer.Option("--codebook", help="Read classes and their descriptions.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show how a file of examples, or a codebook, is understood."""
    columns = Columns(text_column, text_b_column, label_column, multi_label, blank_labels, sheet)
    if codebook:
        _show_codebook(read_codebook(file, columns=columns), as_json)
    else:
        _show_examples(read_file(file, columns), as_json)


def _show_codebook(codebook: Codebook, as_json: bool) -> None:
    warn(codebook.warnings)
    if as_json:
        print_json({"descriptions": codebook.descriptions, "warnings": codebook.warnings})
        return
    print(plain(codebook.summary), end="\n\n")
    print_table(["class", "description"], list(codebook.descriptions.items()))


def _show_examples(reading: Reading, as_json: bool) -> None:
    counts = count_labels(reading.examples)
    warn(reading.warnings)
    if as_json:
        print_json(
            {
                "examples": [_as_json(example, reading.is_multi_label) for example in reading.examples],
                "labels": counts,
                "multi_label": reading.is_multi_label,
                "warnings": reading.warnings,
                "summary": reading.summary,
            }
        )
        return
    print(plain(reading.summary))
    print(plain(", ".join(f"{label} {count:,}" for label, count in counts.items())), end="\n\n")
    sample = reading.examples[:: max(1, len(reading.examples) // _SHOWN)][:_SHOWN]
    print_table(["label", "text"], [(labels_cell(e.labels), e.row.display[:100]) for e in sample])


def _as_json(example: Example, is_multi_label: bool) -> dict[str, object]:
    texts = example.row.only(("text", "text_b")).as_dict()
    return {**texts, "labels": example.labels} if is_multi_label else {**texts, "label": example.label}
