"""Excel workbooks (.xlsx)."""

import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from fewshot_core.core.errors import InputError
from fewshot_core.core.limits import MAX_FILE_BYTES
from fewshot_core.readers import clues
from fewshot_core.readers.columns import available, choose_columns
from fewshot_core.readers.decoding import SAVE_AS
from fewshot_core.readers.grid import tabulate
from fewshot_core.readers.reshape import from_class_sheets, from_like_sheets
from fewshot_core.readers.table import (
    MAX_CELLS,
    Record,
    Table,
    check_size,
    clean,
    listed,
    quoted,
    too_many_cells,
)

MAX_UNPACKED_BYTES = 2 * MAX_FILE_BYTES

_MERGED_DOWN = re.compile(rb"""<(?:\w+:)?mergeCell ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})""")
_OTHER_ARCHIVES = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "xl/workbook.bin": "a binary Excel workbook (.xlsb)",
    "content.xml": "an OpenDocument file (.ods or .odt)",
    "Index/Document.iwa": "an Apple Numbers or Pages file",
}


def is_archive(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def read_workbook(data: bytes, wanted: Collection[str], labelled: bool) -> Table:
    try:
        _check_archive(data)
        sheets = _read_sheets(data)
    except InputError:
        raise
    except Exception as error:  # a damaged file fails anywhere in zipfile, zlib, the XML parser or openpyxl
        raise InputError("This workbook is damaged or cut short. Open it and save it again.") from error
    tables = {
        title: tabulate(f"the sheet {quoted(title)} of a workbook", rows, "row", wanted)
        for title, rows in sheets.items()
    }
    if not tables:
        raise InputError("The workbook has no visible sheet with values in it. Add the examples and save it.")
    if joined := (from_class_sheets if labelled else from_like_sheets)(tables):
        return joined
    best = max(tables, key=lambda title: _promise(title, tables[title], wanted))
    if others := [quoted(title) for title in tables if title != best]:
        warning = (
            f"Only the sheet {quoted(best)} was read, not {listed(others)}. "
            "To use another sheet, save it as a file of its own."
        )
        return replace(tables[best], warnings=(*tables[best].warnings, warning))
    return tables[best]


def _check_archive(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = set(archive.namelist())
        # zipfile never yields more than the declared size, so the declaration can be trusted.
        unpacked = sum(member.file_size for member in archive.infolist())
    kinds = [kind for member, kind in _OTHER_ARCHIVES.items() if member in names]
    if kinds or "[Content_Types].xml" not in names:
        kind = kinds[0] if kinds else "a zip archive, which must be unpacked first"
        raise InputError(f"This file is {kind}. It cannot be read as it is. {SAVE_AS}")
    if unpacked > MAX_UNPACKED_BYTES:
        raise InputError(
            f"This workbook unpacks to {unpacked // 2**20:,} MB, and the limit is "
            f"{MAX_UNPACKED_BYTES // 2**20} MB. Save only the sheet with the examples, or a sample of it."
        )


def _read_sheets(data: bytes) -> dict[str, list[Record]]:
    from openpyxl import load_workbook

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles and extensions, which are not read
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        sheets: dict[str, list[Record]] = {}
        visited = 0
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()  # the stated size is often wrong
            for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                visited += len(values) + 1
                if visited > MAX_CELLS:
                    raise too_many_cells()
                if cells := _cells(values):
                    rows = sheets.setdefault(sheet.title, [])
                    rows.append(Record(number, cells))
                    check_size(len(rows), len(cells))
            with sheet._get_source() as source:  # a read-only sheet does not list its merged cells
                _fill_merged(sheets.get(sheet.title, []), source.read())
        return sheets


def _fill_merged(rows: list[Record], xml: bytes) -> None:
    """A cell merged downwards, such as one label beside its texts, counts on each row that has a value."""
    from openpyxl.utils import column_index_from_string

    numbers, filled = [row.place for row in rows], 0
    for letters, top, bottom in _MERGED_DOWN.findall(xml):
        column, first = column_index_from_string(letters.decode()) - 1, bisect_left(numbers, int(top))
        if numbers[first : first + 1] != [int(top)] or column >= len(rows[first].cells):
            continue
        for index in range(first + 1, bisect_right(numbers, int(bottom))):
            cells = [*rows[index].cells, *[""] * (column + 1 - len(rows[index].cells))]
            cells[column] = rows[first].cells[column]
            rows[index] = Record(numbers[index], tuple(cells))
            if (filled := filled + len(cells)) > 10 * MAX_CELLS:
                raise too_many_cells()


def _cells(values: tuple[Any, ...]) -> tuple[str, ...]:
    cells = [clean(value).replace("_x000D_", "") for value in values]  # how Excel spells a carriage return
    while cells and not cells[-1]:
        cells.pop()
    return tuple(cells)


def _promise(title: str, table: Table, wanted: Collection[str]) -> tuple[bool, ...]:
    """Ranks sheets, so that notes and lists of classes lose to the examples. The first wins a tie."""
    choice = choose_columns(table)
    labels = [] if choice.label is None else table.column(choice.label)
    names = [table.header[index] for index in available(table)]
    return (
        bool(wanted) and set(wanted) <= {name.casefold() for name in names},
        bool(labels),
        clues.repetition(labels) > 0,
        "train" in title.casefold(),
        any(map(clues.text_weight, names)) and any(map(clues.label_weight, names)),
    )
