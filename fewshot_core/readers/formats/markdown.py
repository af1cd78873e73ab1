"""Reads Markdown tables."""

import re
from collections.abc import Collection

from ..grid import build_table
from ..headers import find_header
from ..table import MAX_COLUMNS, Record, Table, check_size, clean, noted, wrong_width
from .typed import Lines

_RULE = re.compile(r"(?=.*-)(?=.*[|+])[\s|:+=-]+")
_BAR = re.compile(r"(?<!\\)\|")
_EMPHASIS = re.compile(r"(\*\*|`)([^*`]+)\1")


def read_markdown(lines: Lines, wanted: Collection[str]) -> Table | None:
    rules = {number for number, line in lines if line.lstrip()[0] in "|:+-" and _RULE.fullmatch(line)}
    barred = [(number, line.strip()) for number, line in lines if "|" in line and number not in rules]
    framed = bool(barred) and all(line[0] == line[-1] == "|" for _, line in barred)
    if not barred or not (barred[0][0] + 1 in rules or (framed and len(barred) > len(lines) / 2)):
        return None
    check_size(len(barred))
    rows = [Record(number, _cells(line)) for number, line in barred]
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        return None
    rows[0] = Record(rows[0].place, tuple(_EMPHASIS.sub(r"\2", cell) for cell in rows[0].cells))
    width = len(rows[0].cells)
    for row in rows:
        if any(row.cells[width:]):
            raise wrong_width(row.place, len(row.cells), width, "Write a bar inside a text as \\|.")
    header_at = 0 if rows[0].place + 1 in rules else find_header(rows, wanted)
    table = build_table("a Markdown table", rows, header_at, "line", wanted)
    outside = [n for n, line in lines if n > rows[0].place and "|" not in line and n not in rules]
    return table.warned(
        *noted("rows-outside-table", "Left out {rows} outside the table: {places}.", "line", outside)
    )


def _cells(line: str) -> tuple[str, ...]:
    cells = _BAR.split(line.removeprefix("|"), MAX_COLUMNS + 1)
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    return tuple(clean(cell.replace("\\|", "|")) for cell in cells)
