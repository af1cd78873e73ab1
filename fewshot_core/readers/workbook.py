"""Workbooks (.xlsx, .xls, .ods): the sheet that holds the examples, or all of them together."""

import json
import re
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from fewshot_core.core.errors import InputError
from fewshot_core.readers import clues
from fewshot_core.readers.columns import available, choose_columns
from fewshot_core.readers.grid import tabulate
from fewshot_core.readers.reshape import from_class_sheets, from_like_sheets
from fewshot_core.readers.table import MAX_CELLS, Record, Table, check_size, check_unpacked, names_of, quoted

_WORKER = (sys.executable, "-P", str(Path(__file__).with_name("sheet_worker.py")))
_SECONDS = 60


def read_workbook(data: bytes, wanted: Collection[str], labelled: bool) -> Table:
    tables = {
        title: tabulate(f"the sheet {quoted(title)} of a workbook", rows, "row", wanted)
        for title, rows in _read_sheets(data).items()
    }
    if not tables:
        raise InputError("The workbook has no visible sheet with values in it. Add the examples and save it.")
    if joined := (from_class_sheets if labelled else from_like_sheets)(tables):
        return joined
    best = max(tables, key=lambda title: _promise(title, tables[title], wanted))
    others = names_of(title for title in tables if title != best)
    cure = "To use another sheet, save it as a file of its own."
    warning = f"Only the sheet {quoted(best)} was read, not {others}. {cure}"
    return tables[best].warned(warning) if others else tables[best]


def _read_sheets(data: bytes) -> dict[str, list[Record]]:
    try:
        output = subprocess.run(_WORKER, input=data, capture_output=True, timeout=_SECONDS, check=True).stdout
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        if not error.stderr or re.search(rb"(?i)memory|cell limit", error.stderr):
            raise InputError(
                f"A sheet spans more than the limit of {MAX_CELLS:,} cells. Delete any stray cells far from "
                "the table, or copy the table to a new workbook."
            ) from None
        raise InputError(
            "This file is damaged, locked with a password, or no workbook. Save it again as .xlsx or CSV."
        ) from error
    check_unpacked(len(output) // 3)  # JSON spells a letter of two bytes with six
    sheets = {
        title: [Record(int(number) + 1, tuple(row)) for number, row in rows.items()]
        for title, rows in json.loads(output).items()
    }
    for rows in filter(None, sheets.values()):
        check_size(len(rows), len(rows[0].cells))
    return {title: rows for title, rows in sheets.items() if rows}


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
