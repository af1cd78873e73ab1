"""Writes tables as CSV or as a workbook, so that a spreadsheet opens them without running any cell."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import BinaryIO

from ..cells import Cell, Typed, guarded, labels_cell
from ..errors import InputError
from ..rows import Example
from .workbook import check_fits, write_workbook

Rows = Iterable[Sequence[Cell]]

FIRST_SHEET = "Texts"
_OTHER_FORMATS = (".json", ".jsonl", ".parquet", ".xls", ".xlsb", ".xlsm", ".ods", ".gz", ".zip")


def is_workbook(name: str | PurePath) -> bool:
    return _suffix(name) == ".xlsx"


def check_table(name: str | PurePath | None, rows: Rows = ()) -> None:
    """Refuse, before the work starts, a name or rows that could not be written."""
    if name is None:
        return
    if _suffix(name) in _OTHER_FORMATS:
        stem = PurePath(name).stem
        raise InputError(f"A table is written as CSV or as a workbook, so name it {stem}.csv or {stem}.xlsx.")
    if is_workbook(name):
        for number, row in enumerate(rows, 1):
            check_fits(number, row)


def write_delimited(file: BinaryIO, name: str | PurePath, rows: Rows) -> None:
    """Write TSV if `name` ends in .tsv, and else CSV, a row at a time."""
    delimiter = "\t" if _suffix(name) == ".tsv" else ","
    file.write("\ufeff".encode())  # makes Excel read it as UTF-8
    for row in rows:
        file.write(as_csv([row], delimiter).encode())


def table_bytes(name: str | PurePath, rows: Rows) -> bytes:
    """Return the rows as a workbook, TSV or CSV, as `name` ends."""
    check_table(name)
    file = io.BytesIO()
    if is_workbook(name):
        write_workbook(file, [(FIRST_SHEET, rows)])
    else:
        write_delimited(file, name, rows)
    return file.getvalue()


def as_csv(rows: Rows, delimiter: str = ",") -> str:
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([_spelled(cell) for cell in row] for row in rows)
    return content.getvalue()


def examples_as_rows(examples: Sequence[Example], is_multi_label: bool = False) -> list[list[str]]:
    """Several labels are written as lists, which no class's name can be mistaken for."""
    as_list = is_multi_label or any(len(example.labels or ()) > 1 for example in examples)
    fields = {name for example in examples for name, _ in example.row.fields}
    names = sorted(fields, key=lambda name: (name != "text", name))
    rows = [[*(e.row.get(name) or "" for name in names), labels_cell(e.labels, as_list)] for e in examples]
    return [[*names, "label"], *rows]


def examples_as_csv(examples: Sequence[Example], is_multi_label: bool = False) -> str:
    return as_csv(examples_as_rows(examples, is_multi_label))


def _spelled(cell: Cell) -> str:
    if cell is None:
        return ""
    return guarded(cell if isinstance(cell, str) else Typed(cell))


def _suffix(name: str | PurePath) -> str:
    return PurePath(name).suffix.lower()
