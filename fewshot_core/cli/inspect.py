"""fewshot inspect"""

from pathlib import Path
from typing import Annotated

import typer

from ..readers import Columns, count_labels, read_file
from .options import AsJson, LabelColumn, TextBColumn, TextColumn
from .output import plain, print_json, print_table, warn

_SHOWN = 8


def inspect(
    file: Annotated[Path, typer.Argument(help="Labelled texts, in any supported format.")],
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    as_json: AsJson = False,
) -> None:
    """Show how a file of examples is understood."""
    reading = read_file(file, Columns(text_column, text_b_column, label_column))
    counts = count_labels(reading.examples)
    warn(reading.warnings)
    if as_json:
        examples = [{**e.row.only(("text", "text_b")).as_dict(), "label": e.label} for e in reading.examples]
        print_json(
            {"examples": examples, "labels": counts, "warnings": reading.warnings, "summary": reading.summary}
        )
        return
    print(plain(reading.summary))
    print(plain(", ".join(f"{label} {count:,}" for label, count in counts.items())), end="\n\n")
    sample = reading.examples[:: max(1, len(reading.examples) // _SHOWN)][:_SHOWN]
    print_table(["label", "text"], [(e.label, e.row.display[:100]) for e in sample])
