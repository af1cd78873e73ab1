"""A file of examples as its owner laid it out, with corrections in it."""

from ..core.cells import labels_cell
from ..core.rows import column_of, field_of
from ..evaluation.experiment import Experiment
from ..readers import Reading
from ..readers.columns import available
from . import row_table


def as_experiment(reading: Reading) -> Experiment:
    """Return an experiment with every row of the file, in its order, labelled or not."""
    return row_table.add_rows(Experiment.of(is_multi_label=reading.is_multi_label), "train", reading.rows)


def corrected_sheet(reading: Reading, corrected: Experiment) -> list[list[str]]:
    """Return the header and rows of `corrected`, which began as `as_experiment(reading)` and lost no row.

    The file's own rows and columns come first. Of their cells, only labels and empty ones can differ.
    """
    table = reading.table
    choice = reading.choice
    own = available(table)
    roles = {choice.text: "text", choice.text_b: "text_b", choice.label: "label"}
    header = [table.name(index) for index in own]
    fields = [roles.get(index, field_of(table.name(index))) for index in own]
    more = [name for name in row_table.field_names(corrected) if name not in fields and name not in header]

    rows = [[*header, *map(column_of, more)]]
    for place, line in enumerate(corrected.table):
        cells = line.example.row.as_dict() | {"label": labels_cell(line.example.labels)}
        if place < len(table.records):
            written = {
                name: table.records[place].cells[index] for name, index in zip(fields, own, strict=True)
            }
            # Several labels are all spelled anew, since a column with two kinds of separator is ambiguous.
            if corrected.is_multi_label or line.example.labels != reading.rows[place].labels:
                del written["label"]
            cells |= {name: cell for name, cell in written.items() if cell}
        rows.append([cells.get(name, "") for name in (*fields, *more)])
    return rows
