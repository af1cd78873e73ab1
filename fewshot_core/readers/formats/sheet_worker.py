"""A script that turns a workbook on standard input into JSON: a line for each row that holds anything.

It has a process of its own because calamine allocates the whole rectangle around a sheet's cells, and aborts
the process when that fails. A file of 2 kB can ask for gigabytes.
"""

import io
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time, timedelta
from typing import Any

from python_calamine import CalamineSheet, SheetTypeEnum, SheetVisibleEnum, load_workbook


def sheet_rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    # A cell merged downwards, such as one label beside its texts, counts on each row that has a value.
    starts = defaultdict(list)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        starts[top].append((column, bottom))
    merged: dict[int, tuple[int, Any]] = {}
    margin = [""] * (sheet.start[1] if sheet.start else 0)
    for number, cells in enumerate(sheet.iter_rows() if sheet.start else ()):
        if cells.count("") < len(cells):
            row = margin + cells
            merged = {
                column: (bottom, value) for column, (bottom, value) in merged.items() if bottom >= number
            }
            merged |= {
                column: (bottom, row[column])
                for column, bottom in starts.get(number, ())
                if column < len(row)
            }
            for column, (_, value) in merged.items():
                row[column] = value
            yield number, row


def spelled(value: date | time | timedelta) -> tuple[str, Any]:
    return type(value).__name__, value.total_seconds() if isinstance(value, timedelta) else value.isoformat()


if __name__ == "__main__":
    with suppress(ImportError, ValueError, OSError):  # Windows and macOS have no such limit
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    book = load_workbook(io.BytesIO(sys.stdin.buffer.read()))
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    titles = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    room = int(sys.argv[1])  # a shared string that fills many cells could make gigabytes
    for title in titles:
        for number, row in sheet_rows(book.get_sheet_by_name(title)):
            room -= sys.stdout.write(json.dumps([title, number, row], default=spelled) + "\n")
            if room < 0:
                sys.exit()
