"""Tables that have a column or a sheet per class, in place of a label column."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from fewshot_core.readers import clues
from fewshot_core.readers.columns import available, choose_columns
from fewshot_core.readers.table import Record, Table, check_size, labelled_table, names_of

_ON = {"1", "1.0", "true", "x"}
_OFF = {"0", "0.0", "false", ""}
_NO_CLASS = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|blad|planilha) ?\d*|notes?|read ?me|data|examples")


def with_label_column(table: Table) -> Table:
    """The same examples with a label column, or the table as it is."""
    if table.answers is not None or any(clues.label_weight(name) >= 6 for name in table.header):
        return table
    return _from_flags(table) or _from_text_columns(table) or table


def from_class_sheets(sheets: Mapping[str, Table]) -> Table | None:
    """Sheets of one shape, none with labels, each named after its class."""
    for title, table in sheets.items():
        if _NO_CLASS.fullmatch(title.casefold()) or title.casefold() in clues.SPLIT_NAMES:
            return None
        table = with_label_column(table)
        if choose_columns(table).label is not None or any(map(clues.label_weight, table.header)):
            return None
    return _joined(sheets, "a workbook with a sheet per class", "label", _warning("sheet", sheets))


def from_like_sheets(sheets: Mapping[str, Table]) -> Table | None:
    """Sheets of one shape whose texts are all to be labelled, such as one a month."""
    warning = f'The sheets have the same columns, so all {len(sheets)} were read. See the column "sheet".'
    return _joined(sheets, "a workbook", "sheet", warning)


def _joined(sheets: Mapping[str, Table], format: str, title_column: str, warning: str) -> Table | None:
    headers = {table.header for table in sheets.values()}
    if len(sheets) < 2 or len(headers) > 1:
        return None
    header = (*headers.pop(), title_column)
    records = tuple(
        Record(record.place, (*record.cells, title)) for title, t in sheets.items() for record in t.records
    )
    check_size(len(records), len(header))
    earlier = dict.fromkeys(warning for table in sheets.values() for warning in table.warnings)
    return Table(format, header, records, "row", (*earlier, warning))


def _from_flags(table: Table) -> Table | None:
    """One-hot columns: a row's label is the name of the column that is on."""
    flags = [
        index
        for index, name in enumerate(table.header)
        if name
        and not clues.is_bookkeeping(name)
        and all(record.cells[index].casefold() in _ON | _OFF for record in table.records)
        and any(table.column(index))
    ]
    labels = [
        [table.header[i] for i in flags if record.cells[i].casefold() in _ON] for record in table.records
    ]
    exactly_one = clues.share([len(names) == 1 for names in labels]) >= 0.9
    other_label = any(clues.label_weight(name) for i, name in enumerate(table.header) if i not in flags)
    if len(flags) < 2 or not (exactly_one or (len(flags) > 2 and not other_label)):
        return None
    kept = [index for index in range(len(table.header)) if index not in flags]
    records = tuple(
        Record(record.place, (*(record.cells[index] for index in kept), json.dumps(names)))
        for record, names in zip(table.records, labels, strict=True)
    )
    header = (*(table.header[index] for index in kept), "label")
    return replace(table, header=header, records=records).warned(_warning("column", map(table.name, flags)))


def _from_text_columns(table: Table) -> Table | None:
    """Each column is headed by a class and lists its texts."""
    indices = available(table)
    for index in indices:
        name, values = table.header[index], [value for value in clues.spread(table.column(index)) if value]
        if not name or clues.text_weight(name) or clues.label_weight(name) or clues.is_bookkeeping(name):
            return None
        if clues.mean_words(values) < 3 or clues.repetition(values) > 0.3:
            return None
    if len(indices) < 2:
        return None
    items = (
        (record.place, record.cells[index], table.header[index])
        for index in indices
        for record in table.records
        if record.cells[index]
    )
    melted = labelled_table(f"{table.format} with a column per class", items, table.unit)
    return melted.warned(*table.warnings, _warning("column", map(table.name, indices)))


def _warning(kind: str, classes: Iterable[str]) -> str:
    return f"There is no label column, so the {kind} names {names_of(classes)} were taken as the classes."
