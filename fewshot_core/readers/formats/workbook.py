"""Workbooks (.xlsx, .xls, .ods): the sheet that holds the examples, or all of them together."""

import json
import re
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from ...core.errors import InputError
from .. import clues
from ..columns import choose_columns
from ..grid import tabulate
from ..reshape import taken_as_classes, with_label_column
from ..table import MAX_CELLS, Record, Table, check_size, check_unpacked, names_of, quoted

_WORKER = (sys.executable, "-P", str(Path(__file__).with_name("sheet_worker.py")))
_SECONDS = 60
_NO_CLASS = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|blad|planilha) ?\d*|notes?|read ?me|data|examples")


def read_workbook(data: bytes, wanted: Collection[str], labelled: bool) -> Table:
    tables = _read_sheets(data, wanted)
    if not tables:
        raise InputError("The workbook has no visible sheet with values in it. Add the examples and save it.")
    if len(tables) > 1 and len({table.header for table in tables.values()}) == 1:
        if not labelled:
            warning = f'All {len(tables)} sheets were read, as they have the same columns. See "sheet".'
            return _joined(tables, "a workbook", "sheet").warned(warning)
        if all(_is_class(title, with_label_column(table)) for title, table in tables.items()):
            joined = _joined(tables, "a workbook with a sheet per class", "label")
            return joined.warned(taken_as_classes("sheet", tables))
    best = max(tables, key=lambda title: _promise(title, tables[title], wanted))
    others = names_of(title for title in tables if title != best)
    cure = "To use another sheet, save it as a file of its own."
    warning = f"Only the sheet {quoted(best)} was read, not {others}. {cure}"
    return tables[best].warned(warning) if others else tables[best]


def _read_sheets(data: bytes, wanted: Collection[str]) -> dict[str, Table]:
    try:
        output = subprocess.run(_WORKER, input=data, capture_output=True, timeout=_SECONDS, check=True).stdout
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        if not error.stderr or re.search(rb"(?i)memory|cell limit", error.stderr):
            raise InputError(
                f"A sheet spans more than the limit of {MAX_CELLS:,} cells. Delete any stray cells far from "
                "the table, or copy the table to a new workbook."
            ) from None
        raise InputError(
            "This file is damaged, locked with a password, or no workbook. Save it again as .xlsx or CSV."
        ) from error
    check_unpacked(len(output) // 3)  # JSON spells a letter of two bytes with six
    tables = {}
    for title, cells in json.loads(output).items():
        if rows := [Record(int(number) + 1, row) for number, row in cells.items()]:
            check_size(len(rows), len(rows[0].cells))
            tables[title] = tabulate(f"the sheet {quoted(title)} of a workbook", rows, "row", wanted)
    return tables


def _is_class(title: str, table: Table) -> bool:
    ordinary = _NO_CLASS.fullmatch(title.casefold()) or title.casefold() in clues.SPLIT_NAMES
    has_labels = choose_columns(table).label is not None or any(map(clues.label_weight, table.header))
    return not ordinary and not has_labels


def _joined(tables: dict[str, Table], format: str, title_column: str) -> Table:
    header = (*next(iter(tables.values())).header, title_column)
    records = tuple(Record(r.place, (*r.cells, title)) for title in tables for r in tables[title].records)
    check_size(len(records), len(header))
    warnings = dict.fromkeys(warning for table in tables.values() for warning in table.warnings)
    return Table(format, header, records, "row", tuple(warnings))


def _promise(title: str, table: Table, wanted: Collection[str]) -> tuple[bool, ...]:
    """Ranks sheets, so that notes and lists of classes lose to the examples. The first wins a tie."""
    choice = choose_columns(table)
    labels = [] if choice.label is None else table.column(choice.label)
    return (
        bool(wanted) and set(wanted) <= {name.casefold() for name in table.header},
        bool(labels),
        clues.repetition(labels) > 0,
        "train" in title.casefold(),
        clues.names_both(table.header),
    )
