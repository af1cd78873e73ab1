"""Tables as CSV or as a workbook, which a spreadsheet opens without running any of it."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from typing import BinaryIO, Protocol

from .cells import Cell, Typed, guarded, labels_cell
from .errors import InputError
from .rows import Example
from .workbook import check_fits, workbook_writer

Rows = Iterable[Sequence[Cell]]

_OTHER_FORMATS = (".json", ".jsonl", ".parquet", ".xls", ".xlsb", ".xlsm", ".ods", ".gz", ".zip")


class TableWriter(Protocol):
    def add(self, rows: Rows) -> None:
        """The table's next rows. Its first is the header."""

    def add_sheet(self, title: str, rows: Rows) -> None:
        """A further table, which only a workbook has room for."""


def is_workbook(name: str | PurePath) -> bool:
    return _suffix(name) == ".xlsx"


def check_table(name: str | PurePath | None, rows: Rows = ()) -> None:
    """Refuses, before the work starts, a name or rows that could not be written."""
    if name is None:
        return
    if _suffix(name) in _OTHER_FORMATS:
        stem = PurePath(name).stem
        raise InputError(f"A table is written as CSV or as a workbook, so name it {stem}.csv or {stem}.xlsx.")
    if is_workbook(name):
        for number, row in enumerate(rows, 1):
            check_fits(number, row)


@contextmanager
def table_writer(file: BinaryIO, name: str | PurePath, title: str = "Texts") -> Iterator[TableWriter]:
    """Writes a workbook, TSV or CSV, as `name` ends. Memory does not grow with the rows."""
    check_table(name)
    if is_workbook(name):
        with workbook_writer(file, title) as workbook:
            yield workbook
    else:
        yield _DelimitedWriter(file, "\t" if _suffix(name) == ".tsv" else ",")


def table_bytes(name: str | PurePath, rows: Rows, sheets: Mapping[str, Rows] | None = None) -> bytes:
    with table_writer(file := io.BytesIO(), name) as table:
        table.add(rows)
        for title, sheet in (sheets or {}).items():
            table.add_sheet(title, sheet)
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


class _DelimitedWriter:
    def __init__(self, file: BinaryIO, delimiter: str) -> None:
        self._file = file
        self._delimiter = delimiter
        file.write("\ufeff".encode())  # makes Excel read it as UTF-8

    def add(self, rows: Rows) -> None:
        self._file.write(as_csv(rows, self._delimiter).encode())
        self._file.flush()

    def add_sheet(self, title: str, rows: Rows) -> None:
        pass


def _spelled(cell: Cell) -> str:
    if cell is None:
        return ""
    return guarded(cell if isinstance(cell, str) else Typed(cell))


def _suffix(name: str | PurePath) -> str:
    return PurePath(name).suffix.lower()
