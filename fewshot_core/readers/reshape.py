"""Tables that have a column per class, in place of a label column."""

import json
from collections.abc import Iterable
from dataclasses import replace

from . import clues
from .columns import available
from .table import Record, Table, labelled_table, names_of

_ON = {"1", "1.0", "true", "x"}
_OFF = {"0", "0.0", "false", ""}


def with_label_column(table: Table) -> Table:
    """The same examples with a label column, or the table as it is."""
    if table.answers is not None or any(clues.label_weight(name) >= 6 for name in table.header):
        return table
    return _from_flags(table) or _from_text_columns(table) or table


def _from_flags(table: Table) -> Table | None:
    """One-hot columns: a row's label is the name of the column that is on."""
    columns = {index: set(map(str.casefold, table.column(index))) for index in range(len(table.header))}
    flags = [i for i, values in columns.items() if any(values) and values <= _ON | _OFF and table.header[i]]
    flags = [index for index in flags if not clues.is_bookkeeping(table.header[index])]
    labels = [[table.header[i] for i in flags if row.cells[i].casefold() in _ON] for row in table.records]
    exactly_one = clues.share([len(names) == 1 for names in labels]) >= 0.9
    other_label = any(clues.label_weight(name) for i, name in enumerate(table.header) if i not in flags)
    if len(flags) < 2 or not (exactly_one or (len(flags) > 2 and not other_label)):
        return None
    kept = [index for index in columns if index not in flags]
    records = tuple(
        Record(record.place, (*(record.cells[index] for index in kept), json.dumps(names)))
        for record, names in zip(table.records, labels, strict=True)
    )
    header = (*(table.header[index] for index in kept), "label")
    warning = taken_as_classes("column", map(table.name, flags))
    return replace(table, header=header, records=records).warned(warning)


def _from_text_columns(table: Table) -> Table | None:
    """Each column is headed by a class and lists its texts."""
    if len(indices := available(table)) < 2:
        return None
    for index in indices:
        name, values = table.header[index], [value for value in clues.spread(table.column(index)) if value]
        if not name or clues.has_role(name) or clues.is_bookkeeping(name):
            return None
        if clues.mean_words(values) < 3 or clues.repetition(values) > 0.3:
            return None
    items = ((r.place, r.cells[i], table.header[i]) for i in indices for r in table.records if r.cells[i])
    melted = labelled_table(f"{table.format} with a column per class", items, table.unit)
    return melted.warned(*table.warnings, taken_as_classes("column", map(table.name, indices)))


def taken_as_classes(kind: str, classes: Iterable[str]) -> str:
    return f"There is no label column, so the {kind} names {names_of(classes)} were taken as the classes."
