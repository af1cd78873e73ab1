"""Reads and writes the XML of one worksheet, for `workbook_copy`. Rows and columns count from 1."""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import IO
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from ..cells import Cell
from ..errors import InputError

_MAX_COLUMNS = 16_384
_CONTENTS = ("v", "is", "f")  # a cell's value, inline text and formula
# XML cannot hold control characters, so a workbook spells them as _x0001_, and escapes that spelling too.
_NEEDS_ESCAPING = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass(frozen=True)
class Extent:
    """The last row that a sheet has, and its last column with any content."""

    rows: int
    columns: int


@dataclass(frozen=True)
class AddedColumns:
    """Columns to add on the right of a sheet. `cells_of` is asked for each row's number, in order."""

    names: Sequence[str]
    header_row: int | None
    cells_of: Callable[[int], Sequence[Cell]]


def column_letters(column: int) -> str:
    return str(xl_col_to_name(column - 1))


def extent_of(source: IO[bytes]) -> Extent:
    cursor = _Cursor()
    cursor.read(source)
    return Extent(cursor.row, cursor.last_filled_column)


def widened(cell_range: str, extent: Extent, added: AddedColumns) -> str:
    """Extend a range such as "A1:F90" over the new columns, if it starts at the header and reaches them."""
    first, _, last = cell_range.partition(":")
    first_row = xl_cell_to_rowcol(first)[0] + 1
    last_row, last_column = (index + 1 for index in xl_cell_to_rowcol(last or first))
    if first_row != added.header_row or last_column != extent.columns:
        return cell_range
    return f"{first}:{column_letters(extent.columns + len(added.names))}{last_row}"


def copy_sheet(source: IO[bytes], target: IO[bytes], extent: Extent, added: AddedColumns) -> None:
    if extent.columns + len(added.names) > _MAX_COLUMNS:
        raise InputError(f"A sheet holds at most {_MAX_COLUMNS:,} columns. Write a .csv file instead.")
    with io.TextIOWrapper(target, "utf-8", newline="") as text:
        text.write('<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n')
        _Copier(text.write, extent, added).read(source)


def write_sheet(target: IO[bytes], namespace: str, rows: Iterable[Sequence[Cell]]) -> None:
    """Write a whole new sheet of texts, numbers and truth values."""
    widths = '<cols><col min="1" max="2" width="24" customWidth="1"/></cols>'
    target.write(f"<worksheet xmlns={quoteattr(namespace)}>{widths}<sheetData>".encode())
    for number, cells in enumerate(rows, 1):
        target.write(f'<row r="{number}">{_cells_xml(cells, number, 1)}</row>'.encode())
    target.write(b"</sheetData></worksheet>")


def _attribute(name: str, value: str) -> str:
    """Spell an attribute. Nearly all are plain, such as r="B7", and need no slow escaping."""
    return f' {name}="{value}"' if value.isalnum() else f" {name}={quoteattr(value)}"


def _cells_xml(cells: Sequence[Cell], row: int, first_column: int, prefix: str = "", style: str = "") -> str:
    """Spell the cells of a row. `prefix` is that of the sheet's elements, such as "x:"."""
    spelled = []
    styled = f" s={quoteattr(style)}" if style else ""
    for column, cell in enumerate(cells, first_column):
        if cell is None:
            continue
        if isinstance(cell, int | float):
            kind = "b" if isinstance(cell, bool) else "n"
            content = f"<{prefix}v>{cell + 0}</{prefix}v>"
        else:
            kind = "inlineStr"
            text = escape(_NEEDS_ESCAPING.sub(lambda found: f"_x{ord(found[0]):04X}_", str(cell)))
            content = f'<{prefix}is><{prefix}t xml:space="preserve">{text}</{prefix}t></{prefix}is>'
        place = f"{column_letters(column)}{row}"
        spelled.append(f'<{prefix}c r="{place}" t="{kind}"{styled}>{content}</{prefix}c>')
    return "".join(spelled)


class _Cursor:
    """Follows a sheet's elements, and knows which row and column it is in."""

    def __init__(self) -> None:
        self.row = 0
        self.column = 0
        self.last_filled_column = 0
        self.is_among_rows = False
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end

    def read(self, source: IO[bytes]) -> None:
        self.parser.ParseFile(source)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition(":")[2]
        if name == "mergeCell":  # a merged cell would hide anything that is written under it
            last_column = xl_cell_to_rowcol(attributes["ref"].rpartition(":")[2])[1] + 1
            self.last_filled_column = max(self.last_filled_column, last_column)
        elif not self.is_among_rows:
            self.is_among_rows = name == "sheetData"
        elif name == "row":  # a row or cell that does not state its place follows the one before
            self.row = int(attributes.get("r", self.row + 1))
            self.column = 0
        elif name == "c":
            self.column = xl_cell_to_rowcol(attributes["r"])[1] + 1 if "r" in attributes else self.column + 1
        elif name in _CONTENTS:
            self.last_filled_column = max(self.last_filled_column, self.column)

    def end(self, tag: str) -> None:
        if tag.endswith("sheetData"):
            self.is_among_rows = False


class _Copier(_Cursor):
    """Writes a sheet's XML as it is read, with the new cells after each row's last filled column."""

    def __init__(self, write: Callable[[str], object], extent: Extent, added: AddedColumns) -> None:
        super().__init__()
        self._write = write
        self._extent = extent
        self._added = added
        self._last_column = extent.columns + len(added.names)
        self._is_row_extended = False
        self._is_cell_replaced = False
        self._header_style = ""
        self.parser.CharacterDataHandler = lambda text: write(escape(text, {"\r": "&#13;"}))

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        super().start(tag, attributes)
        name = tag.rpartition(":")[2]
        if name == "c" and self.is_among_rows:
            self._start_cell(tag, attributes)
        elif name == "row" and self.is_among_rows:
            self._is_row_extended = False
            attributes.pop("spans", None)  # an optional hint of which columns the row has
        elif name == "dimension":
            attributes["ref"] = f"A1:{column_letters(self._last_column)}{self._extent.rows}"
        elif name == "autoFilter" and "ref" in attributes:
            attributes["ref"] = widened(attributes["ref"], self._extent, self._added)
        if not self._is_cell_replaced:
            spelled = "".join([_attribute(key, value) for key, value in attributes.items()])
            self._write(f"<{tag}{spelled}>")

    def end(self, tag: str) -> None:
        name = tag.rpartition(":")[2]
        if name == "row" and self.is_among_rows:
            self._extend_row(tag.removesuffix(name))
        if not self._is_cell_replaced:
            self._write(f"</{tag}>")
        elif name == "c":
            self._is_cell_replaced = False
        super().end(tag)

    def _start_cell(self, tag: str, attributes: dict[str, str]) -> None:
        if self.column > self._extent.columns:  # it is empty, and only carries a format
            self._extend_row(tag.removesuffix("c"))
            self._is_cell_replaced = self.column <= self._last_column
            attributes["r"] = f"{column_letters(self.column)}{self.row}"
        elif self.row == self._added.header_row:
            self._header_style = attributes.get("s", "")

    def _extend_row(self, prefix: str) -> None:
        if self._is_row_extended:
            return
        self._is_row_extended = True
        is_header = self.row == self._added.header_row
        cells = self._added.names if is_header else self._added.cells_of(self.row)
        style = self._header_style if is_header else ""
        self._write(_cells_xml(cells, self.row, self._extent.columns + 1, prefix, style))
