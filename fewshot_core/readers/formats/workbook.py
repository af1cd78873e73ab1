"""Reads a workbook (.xlsx, .xls or .ods): the sheet that holds the texts, or all sheets together."""

import io
import json
import re
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...core.cells import unguarded
from ...core.errors import InputError
from ...core.rows import text_key
from ...core.writing.workbook import LITERAL_TEXTS
from .. import clues
from ..choices import Alternative, Columns, DoubtfulReading, NoSuchColumn
from ..columns import choose_columns
from ..grid import tabulate
from ..reshape import taken_as_classes, with_label_column
from ..table import (
    MAX_CELLS,
    MAX_UNPACKED_BYTES,
    Position,
    Record,
    Table,
    check_size,
    check_unpacked,
    clean,
    names_of,
    quoted,
)

_WORKER = (sys.executable, "-P", str(Path(__file__).with_name("sheet_worker.py")))
_SECONDS = 180
_TIMES: dict[str, Callable[[Any], object]] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "timedelta": lambda seconds: timedelta(seconds=seconds),
}
_NO_CLASS = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|blad|planilha) ?\d*|notes?|read ?me|data|examples")


def read_workbook(data: bytes, wanted: Collection[str], labelled: bool, wishes: Columns) -> Table:
    tables = {
        title: tabulate(f"the sheet {quoted(title)} of a workbook", rows, "row", wanted)
        for title, rows in sheet_rows(data).items()
    }
    if not tables:
        raise InputError("The workbook has no visible sheet with values in it. Add the examples and save it.")
    if wishes.sheet is not None:
        for title, table in tables.items():
            if text_key(title) == text_key(wishes.sheet):
                return table
        raise NoSuchColumn(f"There is no sheet {quoted(wishes.sheet)}. Choose among {names_of(tables, 30)}.")
    offers = {title: Alternative(f"Read the sheet {quoted(title)}", {"sheet": title}) for title in tables}
    if len(tables) > 1 and len({table.header for table in tables.values()}) == 1:
        if not labelled:
            warning = f'All {len(tables)} sheets were read, as they have the same columns. See "sheet".'
            doubt = DoubtfulReading("joined-sheets", warning).offering(*offers.values())
            return _joined(tables, "a workbook", "sheet").warned(doubt)
        if all(_is_class(title, with_label_column(table)) for title, table in tables.items()):
            joined = _joined(tables, "a workbook with a sheet per class", "label")
            return joined.warned(taken_as_classes("sheet", tables))
    best = max(tables, key=lambda title: _rank(title, tables[title], wanted, labelled))
    del offers[best]
    warning = (
        f"Only the sheet {quoted(best)} was read, not {names_of(offers)}. Choose the sheet if this is wrong."
    )
    doubt = DoubtfulReading("unread-parts", warning).offering(*offers.values())
    return tables[best].warned(doubt) if offers else tables[best]


def sheet_rows(data: bytes) -> dict[str, list[Record]]:
    """Return the rows that hold anything, for each visible sheet of a workbook."""
    sheets: dict[str, list[Record]] = {}
    read_cell = _cell_reader(is_literal=_is_ours(data))
    output = _run_worker(data)
    check_unpacked(len(output) // 3)  # JSON spells a letter of two bytes with six
    for line in io.BytesIO(output):
        title, number, cells = json.loads(line)
        rows = sheets.setdefault(title, [])
        written = tuple(read_cell(tuple(cell) if isinstance(cell, list) else cell) for cell in cells)
        rows.append(Record.of(number + 1, written, Position(title, number + 1)))
        check_size(len(rows), len(cells))
    return sheets


def _run_worker(data: bytes) -> bytes:
    command = (*_WORKER, str(3 * MAX_UNPACKED_BYTES + 3))
    try:
        return subprocess.run(command, input=data, capture_output=True, timeout=_SECONDS, check=True).stdout
    except subprocess.TimeoutExpired:
        raise InputError(
            f"The workbook did not open within {_SECONDS} seconds. Save its table as CSV."
        ) from None
    except subprocess.CalledProcessError as error:
        if not error.stderr or re.search(rb"(?i)memory|cell limit", error.stderr):
            raise InputError(
                f"A sheet spans more than the limit of {MAX_CELLS:,} cells. Delete any stray cells far from "
                "the table, or copy the table to a new workbook."
            ) from None
        raise InputError(
            "This file is damaged, locked with a password, or no workbook. Save it again as .xlsx or CSV."
        ) from error


def _cell_reader(is_literal: bool) -> Callable[[Any], str]:
    """Return a cached converter of cells, so that a survey's repeated answers share their memory."""

    @lru_cache(maxsize=2**14, typed=True)
    def read(value: Any) -> str:
        if isinstance(value, tuple):
            return clean(_TIMES[value[0]](value[1]))
        if isinstance(value, str):
            return value if is_literal else unguarded(value)
        return clean(value)

    return read


def _is_ours(data: bytes) -> bool:
    """Return whether we wrote the workbook. Any other may be our CSV saved again, with its apostrophes."""
    with (
        suppress(KeyError, zipfile.BadZipFile, zlib.error, NotImplementedError),
        zipfile.ZipFile(io.BytesIO(data)) as archive,
        archive.open("docProps/custom.xml") as properties,
    ):
        return LITERAL_TEXTS.encode() in properties.read(2**20)
    return False


def _is_class(title: str, table: Table) -> bool:
    ordinary = _NO_CLASS.fullmatch(title.casefold()) or title.casefold() in clues.SPLIT_NAMES
    has_labels = choose_columns(table).label is not None or any(map(clues.label_weight, table.header))
    return not ordinary and not has_labels


def _joined(tables: dict[str, Table], format: str, title_column: str) -> Table:
    header = (*next(iter(tables.values())).header, title_column)
    records = tuple(r.with_cells((*r.cells, title)) for title in tables for r in tables[title].records)
    check_size(len(records), len(header))
    warnings = dict.fromkeys(warning for table in tables.values() for warning in table.warnings)
    sheets = tuple(sheet for table in tables.values() for sheet in table.sheets)
    file_columns = (*range(1, len(header)), 0)
    return Table(format, header, records, "row", tuple(warnings), sheets=sheets, file_columns=file_columns)


def _rank(title: str, table: Table, wanted: Collection[str], labelled: bool) -> tuple[int, ...]:
    """Rank a sheet, so that notes, figures and lists of classes lose to texts. The first wins a tie."""
    choice = choose_columns(table)
    texts = [] if choice.text is None else [text for text in table.column(choice.text) if text]
    labels = [] if choice.label is None else table.column(choice.label)
    is_codebook = clues.names_a_codebook(table.header) and not clues.repetition(labels)
    if wanted == clues.CODEBOOK_NAMES:
        return is_codebook, "code" in title.casefold(), -len(texts)
    if title.startswith("Shares"):  # our own summary, in a coded workbook
        return ()
    has_wanted = bool(wanted) and set(wanted) <= {name.casefold() for name in table.header}
    has_prose = clues.could_be_text("text", clues.spread(texts))
    if not labelled:
        return has_wanted, not is_codebook, has_prose, any(table.header), len(set(texts))
    return (
        has_wanted,
        not is_codebook,
        bool(labels),
        clues.repetition(labels) > 0,
        has_prose,
        "train" in title.casefold(),
        clues.names_both(table.header),
    )
