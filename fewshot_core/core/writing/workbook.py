"""Writes a new .xlsx workbook a row at a time. A text stays a text: never a formula, link or number."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from pathlib import Path
from shutil import rmtree
from typing import Any, BinaryIO

from ..cells import Cell, Typed
from ..errors import InputError

# A property of our workbooks. It tells the reader that no apostrophe in them is a CSV file's guard.
LITERAL_TEXTS = "Fewshot Lab: texts are literal"

# Excel's limits
_MAX_CELL_CHARACTERS = 32_767
_MAX_ROWS = 1_048_576
_LARGEST_EXACT_NUMBER = 10**15 - 1  # it keeps 15 digits, so a longer id is written as text
_FIRST_YEAR = 1900

_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
_NARROWEST = 10
_WIDEST = 60

# A sheet's title and its rows.
Sheet = tuple[str, Iterable[Sequence[Cell]]]


def write_workbook(file: BinaryIO, sheets: Iterable[Sheet], scratch: Path | None = None) -> None:
    """Write `sheets` in order, asking for each only when the one before is written.

    The rows wait in the folder `scratch`, which is made and removed here, or else in memory. They never go
    to the system's temporary folder, where a kill would leave them for good.
    """
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    storage = {"constant_memory": True, "tmpdir": str(scratch)} if scratch else {"in_memory": True}
    try:
        with _emptied(scratch), Workbook(file, {"remove_timezone": True, **storage}) as book:
            book.set_custom_property(LITERAL_TEXTS, True)
            formats = {kind: book.add_format({"num_format": form}) for kind, form in _FORMATS.items()}
            formats[str] = book.add_format({"bold": True})
            for title, rows in sheets:
                sheet = _SheetWriter(book.add_worksheet(title), formats)
                sheet.add(rows)
                sheet.fit_columns()
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError inside it


@contextmanager
def _emptied(folder: Path | None) -> Iterator[None]:
    if folder is None:
        yield
        return
    rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    try:
        yield
    finally:
        rmtree(folder, ignore_errors=True)


def check_fits(number: int, row: Sequence[Cell]) -> None:
    """Refuse a row that is past Excel's limits, which XlsxWriter would cut short without a word."""
    if number > _MAX_ROWS:
        raise InputError(f"A workbook holds at most {_MAX_ROWS:,} rows. Write a .csv file instead.")
    for cell in row:
        is_long = isinstance(cell, str) and len(cell) > _MAX_CELL_CHARACTERS // 2
        if is_long and len(str(cell).encode("utf-16-le", "replace")) // 2 > _MAX_CELL_CHARACTERS:
            raise InputError(
                f"A cell of a workbook holds at most {_MAX_CELL_CHARACTERS:,} characters, and "
                f'"{cell!s:.40}…" is longer. Write a .csv file instead.'
            )


class _SheetWriter:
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
                    if len(row) > 1:  # a title or a note runs on over the empty cells beside it
                        self._widths[column] = max(self._widths.get(column, _NARROWEST), len(str(cell)))
            self._rows += 1

    def fit_columns(self) -> None:
        """Widen each column to its content, since a date in a narrow one shows as ####."""
        for column, width in self._widths.items():
            self._sheet.set_column(column, column, min(width, _WIDEST) + 2)

    def _write(self, column: int, value: Cell) -> None:
        place = (self._rows, column)
        if isinstance(value, bool):
            self._sheet.write_boolean(*place, value)
        elif isinstance(value, float) and math.isnan(value):
            return
        elif isinstance(value, int | float) and abs(value) <= _LARGEST_EXACT_NUMBER:
            self._sheet.write_number(*place, value)
        elif isinstance(value, date | time | timedelta) and getattr(value, "year", 9999) >= _FIRST_YEAR:
            kind = next(kind for kind in _FORMATS if isinstance(value, kind))
            self._sheet.write_datetime(*place, value, self._formats[kind])
        else:
            self._sheet.write_string(*place, str(value), None if self._rows else self._formats[str])
