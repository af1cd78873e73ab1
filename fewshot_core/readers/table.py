"""Defines the table that every format is read into, and the phrases of warnings about its rows."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from typing import Literal, NamedTuple, Protocol, Self

from ..core.cells import Typed
from ..core.errors import InputError
from ..core.limits import MAX_EXAMPLES, MAX_FILE_BYTES
from .choices import Alternative, DoubtfulReading

MAX_COLUMNS = 1_000
MAX_CELLS = 5_000_000
MAX_UNPACKED_BYTES = 2 * MAX_FILE_BYTES
MAX_ROWS = MAX_EXAMPLES + 1_000  # room for titles, headers and rows that are left out

_NAMED = 5  # rows or names in one message
_SURROGATE = re.compile("[\ud800-\udfff]")


class Position(NamedTuple):
    """Where a spreadsheet shows a row: its sheet ("" outside a workbook) and its number from 1.

    Titles and empty rows count. A format without rows, such as JSON, is a table with its header on row 1.
    """

    sheet: str
    row: int


NO_POSITION = Position("", 0)


@dataclass(frozen=True, slots=True)
class Record:
    """One row of cleaned cells."""

    place: int  # the number of its line, row or JSON record, for messages
    cells: tuple[str, ...]
    position: Position = NO_POSITION
    written: tuple[str, ...] = ()  # the cells as they are in the file, where that differs

    @classmethod
    def of(cls, place: int, written: tuple[str, ...], position: Position) -> "Record":
        cells = tuple(map(clean, written))
        return cls(place, cells, position, () if cells == written else written)

    def with_cells(self, cells: tuple[str, ...]) -> "Record":
        return Record(self.place, cells, self.position, self.written)

    def with_cell(self, index: int, cell: str) -> "Record":
        return self.with_cells((*self.cells[:index], cell, *self.cells[index + 1 :]))


@dataclass(frozen=True, slots=True)
class Sheet:
    """Every row of one sheet or text file that holds anything, including titles, headers and totals."""

    name: str
    rows: Sequence[Record]
    header_row: int = 0  # 0 where there is no header
    length: int = 0  # of a text file, in rows, by which the block after it is numbered


class FileRow(NamedTuple):
    """A row of the user's own table, as it is written. An empty row has no cells."""

    position: Position
    cells: tuple[str, ...]
    kind: Literal["header", "record", "other"]


class TableLayout(Protocol):
    """What was decided about a table's syntax, by which more of its lines can be read."""

    def end_of_rows(self, text: str) -> int:
        """Return the length of the whole rows in `text`, whose last row may go on in the next block."""

    def read(self, text: str, first_line: int, header: tuple[str, ...]) -> "Table":
        """Read more rows under `header`. Any new column comes after those."""


@dataclass(frozen=True, slots=True)
class Table:
    """Records of clean strings, each as wide as `header`, in which an unnamed column is ""."""

    format: str
    header: tuple[str, ...]
    records: tuple[Record, ...]
    unit: str = "line"  # what `Record.place` counts
    warnings: tuple[str, ...] = ()
    has_columns: bool = True  # False where the layout itself says which part is the label
    texts: tuple[str, ...] | None = None  # where the format says which columns can hold the text
    answers: tuple[str, ...] | None = None  # and which the label, the likeliest first
    layout: TableLayout | None = field(default=None, compare=False)
    sheets: tuple[Sheet, ...] = field(default=(), compare=False)  # those that the records come from
    file_columns: tuple[int, ...] | None = None  # set where columns were moved or added; see `column_number`

    def warned(self, *warnings: str) -> "Table":
        return replace(self, warnings=(*self.warnings, *warnings))

    def column(self, index: int) -> list[str]:
        return [record.cells[index] for record in self.records]

    def name(self, index: int) -> str:
        return self.header[index] or f"column {index + 1}"

    def column_number(self, index: int) -> int:
        """Return the column's number in the file, from 1, or 0 for a column that the reader made."""
        return index + 1 if self.file_columns is None else self.file_columns[index]

    @property
    def file_width(self) -> int:
        """The number of columns that the file uses. New columns go after them."""
        widths = (len(trimmed(row.written or row.cells)) for sheet in self.sheets for row in sheet.rows)
        return max([*widths, *map(self.column_number, range(len(self.header)))], default=0)

    def file_rows(self) -> Iterator[FileRow]:
        """Yield the user's own table, row for row. Those of the kind "record" are `records`, in order."""
        positions = {record.position for record in self.records}
        for sheet in self.sheets:
            by_number = {row.position.row: row.written or row.cells for row in sheet.rows}
            for number in range(1, max([sheet.length, *by_number]) + 1):
                position = Position(sheet.name, number)
                cells = trimmed(by_number.get(number, ()))
                if position in positions:
                    yield FileRow(position, cells, "record")
                else:
                    yield FileRow(position, cells, "header" if number == sheet.header_row else "other")


def positioned(table: Table, has_header: bool = True) -> Table:
    """Give positions to the records of a format that has no rows of its own, such as JSON."""
    if table.sheets:
        return table
    header = [Record(0, table.header, Position("", 1))] if has_header else []
    numbered = enumerate(table.records, len(header) + 1)
    records = tuple(Record(record.place, record.cells, Position("", row)) for row, record in numbered)
    sheet = Sheet("", (*header, *records), len(header), len(header) + len(records))
    return replace(table, records=records, sheets=(sheet,))


def labelled_table(format: str, items: Iterable[tuple[int, str, str]], unit: str = "line") -> Table:
    """Build the table of a format without columns, from (place, text, label) items."""
    records = []
    for place, text, label in items:
        records.append(Record(place, (clean(text), clean(label))))
        check_size(len(records), 2)
    return Table(format, ("text", "label"), tuple(records), unit, has_columns=False)


def trimmed(cells: Sequence[str], width: int = 0) -> tuple[str, ...]:
    """Drop the empty cells at the end, but pad to at least `width`."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return (*cells[:end], *[""] * (width - end))


def clean(value: object) -> str:
    """Return a cell as a trimmed string that any database or JSON encoder accepts."""
    if value is None:
        return ""
    if isinstance(value, Typed):
        return value
    if isinstance(value, int | float | date | time | timedelta):
        return "" if isinstance(value, float) and math.isnan(value) else Typed(value)
    if not isinstance(value, str):
        value = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if not value.isascii():
        value = _SURROGATE.sub("\ufffd", value).strip("\ufeff")
    return value.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n").strip()


def check_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"The input is larger than the limit of {MAX_FILE_BYTES // 2**20} MB. "
            "Keep a sample of the rows, or only the text and label columns."
        )


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"This file unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} MB. "
            "Save only the part with the examples, or a sample of it."
        )


def check_size(rows: int, columns: int = 1, cells: int = 0, most_rows: int = MAX_ROWS) -> None:
    if rows > most_rows:
        raise InputError(f"There are more than {MAX_EXAMPLES:,} rows, which is the limit. Keep a sample.")
    if columns > MAX_COLUMNS or max(cells, rows * columns) > MAX_CELLS:
        raise InputError(
            f"The table is past the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. "
            "Keep only the text and label columns."
        )


def wrong_width(line: int, cells: int, width: int, cure: str) -> InputError:
    return InputError(f"Line {line} has {cells} cells, but the table has {width} columns. {cure}")


class RowsWarning(DoubtfulReading):
    """A notice about some rows. More can join them, as a long file is read on."""

    _template: str
    _unit: str
    _first: list[int]
    _count: int

    @classmethod
    def on(cls, kind: str, template: str, unit: str, first: Sequence[int], count: int) -> Self:
        """Make a warning about `count` rows, whose `first` few fill {places} in the template."""
        where = places(unit, first, count)
        finding = cls(kind, template.replace("{places}", where).replace("{rows}", counted(count, "row")))
        vars(finding).update(_template=template, _unit=unit, _first=list(first[:_NAMED]), _count=count)
        return finding

    def joined(self, later: "RowsWarning") -> "RowsWarning":
        first = self._first + later._first
        return RowsWarning.on(self.kind, self._template, self._unit, first, self._count + later._count)


def noted(kind: str, template: str, unit: str, numbers: Sequence[int], *others: Alternative) -> list[str]:
    """Return a list of one warning with its {places} and {rows} filled in, or none if `numbers` is empty."""
    return [RowsWarning.on(kind, template, unit, numbers, len(numbers)).offering(*others)] if numbers else []


def quoted(value: str, width: int = 40) -> str:
    """Quote a user's string, shortened to fit in a message."""
    shown = " ".join(clean(value[: 4 * width]).split())
    return f'"{shown}"' if len(shown) <= width else f'"{shown[: width - 1]}…"'


def listed(items: Sequence[str], most: int = _NAMED, count: int = 0) -> str:
    """Join items as "a, b and c" or "a, b and 7 more". With a `count`, `items` are only the first."""
    count = count or len(items)
    shown = list(items) if count <= most else [*items[:most], f"{count - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def names_of(names: Iterable[str], most: int = _NAMED) -> str:
    return listed([quoted(name) for name in names], most)


def places(unit: str, numbers: Sequence[int], count: int = 0) -> str:
    """Name places as "line 4" or "lines 4, 9 and 12"."""
    count = count or len(numbers)
    named = listed([str(number) for number in numbers[:_NAMED]], count=count)
    return f"{unit} {named}" if count == 1 else f"{unit}s {named}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
