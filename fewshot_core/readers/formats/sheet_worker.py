"""A script that turns a workbook on standard input into JSON: each visible sheet's rows that hold anything.

It has a process of its own because calamine allocates the whole rectangle around a sheet's cells, and aborts
the process when that fails. A file of 2 kB can ask for gigabytes.
"""

import io
import json
import sys
from contextlib import suppress
from typing import Any

from python_calamine import CalamineSheet, SheetTypeEnum, SheetVisibleEnum, load_workbook


def sheet_rows(sheet: CalamineSheet) -> dict[int, list[Any]]:
    rows = dict(enumerate(sheet.to_python(skip_empty_area=False)))
    rows = {number: row for number, row in rows.items() if row.count("") < len(row)}
    # A cell merged downwards, such as one label beside its texts, counts on each row that has a value.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        if column < len(rows.get(top, ())):
            for number in rows.keys() & range(top + 1, bottom + 1):
                rows[number][column] = rows[top][column]
    return rows


if __name__ == "__main__":
    with suppress(ImportError, ValueError, OSError):  # Windows and macOS have no such limit
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    book = load_workbook(io.BytesIO(sys.stdin.buffer.read()))
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    titles = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    print(json.dumps({title: sheet_rows(book.get_sheet_by_name(title)) for title in titles}, default=str))
