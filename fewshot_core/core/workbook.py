"""Writes .xlsx a row at a time. A text is always a text: never a formula, a link or a number."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from .cells import Cell, Typed
from .errors import InputError

# A property of our workbooks. It tells the reader that no apostrophe in them is a CSV file's guard.
LITERAL_TEXTS = "Fewshot Lab: texts are literal"

# Excel's limits
_MAX_CELL_CHARACTERS = 32_767
_MAX_ROWS = 1_048_576
_MAX_EXACT_INTEGER = 2**53
_FIRST_YEAR = 1900

_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
_NARROWEST, _WIDEST = 10, 60


class WorkbookWriter:
    def __init__(self, book: Any, title: str) -> None:
        self._book = book
        self._formats = {kind: book.add_format({"num_format": form}) for kind, form in _FORMATS.items()}
        self._formats[str] = book.add_format({"bold": True})
        self._sheets = [_Sheet(book.add_worksheet(title), self._formats)]

    def add(self, rows: Iterable[Sequence[Cell]]) -> None:
        self._sheets[0].add(rows)

    def add_sheet(self, title: str, rows: Iterable[Sequence[Cell]]) -> None:
        self._sheets.append(_Sheet(self._book.add_worksheet(title), self._formats))
        self._sheets[-1].add(rows)

    def finish(self) -> None:
        for sheet in self._sheets:
            sheet.fit_columns()


@contextmanager
def workbook_writer(file: BinaryIO, title: str) -> Iterator[WorkbookWriter]:
    from xlsxwriter import Workbook

    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.xlsx"
        options = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True}
        with Workbook(path, options) as book:
            book.set_custom_property(LITERAL_TEXTS, True)
            yield (writer := WorkbookWriter(book, title))
            writer.finish()
        with path.open("rb") as whole:
            copyfileobj(whole, file)


def check_fits(number: int, row: Sequence[Cell]) -> None:
    """XlsxWriter would leave the rest out without a word."""
    if number > _MAX_ROWS:
        raise InputError(f"A workbook holds at most {_MAX_ROWS:,} rows. Write a .csv file instead.")
    for cell in row:
        is_long = isinstance(cell, str) and len(cell) > _MAX_CELL_CHARACTERS // 2
        if is_long and len(str(cell).encode("utf-16-le", "replace")) // 2 > _MAX_CELL_CHARACTERS:
            raise InputError(
                f"A cell of a workbook holds at most {_MAX_CELL_CHARACTERS:,} characters, and "
                f'"{cell!s:.40}…" is longer. Write a .csv file instead.'
            )


class _Sheet:
    def __init__(self, sheet: Any, formats: dict[type, Any]) -> None:
        self._sheet = sheet
        self._formats = formats
        self._rows = 0
        self._widths: dict[int, int] = {}
        sheet.freeze_panes(1, 0)

    def add(self, rows: Iterable[Sequence[Cell]]) -> None:
        for row in rows:
            check_fits(self._rows + 1, row)
            for column, cell in enumerate(row):
                if cell is not None and cell != "":
                    self._write(column, cell.value if isinstance(cell, Typed) else cell)
                    self._widths[column] = max(self._widths.get(column, _NARROWEST), len(str(cell)))
            self._rows += 1

    def fit_columns(self) -> None:
        """A date in too narrow a column shows as ####."""
        for column, width in self._widths.items():
            self._sheet.set_column(column, column, min(width, _WIDEST) + 2)

    def _write(self, column: int, value: Cell) -> None:
        place = (self._rows, column)
        if isinstance(value, bool):
            self._sheet.write_boolean(*place, value)
        elif isinstance(value, float) and math.isnan(value):
            return
        elif isinstance(value, int | float) and abs(value) <= _MAX_EXACT_INTEGER:
            self._sheet.write_number(*place, value)
        elif isinstance(value, date | time | timedelta) and getattr(value, "year", 9999) >= _FIRST_YEAR:
            kind = next(kind for kind in _FORMATS if isinstance(value, kind))
            self._sheet.write_datetime(*place, value, self._formats[kind])
        else:
            self._sheet.write_string(*place, str(value), None if self._rows else self._formats[str])
