"""Turns rows of cells into a table under their header, and sets titles and totals aside."""

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from ..core.errors import InputError
from ..core.notices import kind_of
from . import clues
from .choices import Alternative, DoubtfulReading
from .formats import surveys
from .headers import find_header, is_given_name, is_numbering, is_survey_header, is_unique, row_key
from .table import Record, Sheet, Table, check_size, clean, names_of, noted, trimmed

_RULE = re.compile(r":?-{3,}:?")
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?|summe|gesamt")
_PLACEHOLDER = re.compile(r"Unnamed: \d+(\.\d+)?")  # what pandas calls a column that has no name


def tabulate(format: str, rows: Sequence[Record], unit: str, wanted: Collection[str] = ()) -> Table:
    """Find the header of cleaned rows and build their table. A name in `wanted` marks a header."""
    rows = [row for row in rows if any(row.cells)]
    return build_table(format, rows, find_header(rows, wanted), unit, wanted)


def build_table(
    format: str, rows: Sequence[Record], header_at: int | None, unit: str, wanted: Collection[str] = ()
) -> Table:
    """Build the table under the row at index `header_at` of cleaned, non-empty rows."""
    top = () if header_at is None else rows[header_at : header_at + 3]
    survey = surveys.header_rows(top)
    body = rows if header_at is None else rows[header_at + max(survey, 1) :]
    names = top[0].cells if top else ()
    width = max([len(names), *(len(row.cells) for row in body if not _is_rule(row.cells))])
    check_size(len(body), width)
    header = unique_names(trimmed(() if is_numbering(names) else surveys.names(top), width))
    warnings = [] if header_at is None or survey else _header_warnings(rows, header_at, unit, wanted)
    if len(names) > 1 and _ends_in_totals(body):
        *body, totals = body
        warnings += noted("totals", "Left out the totals on {places}.", unit, [totals.place])
    table = with_rows(Table(format, header, (), unit, tuple(warnings)), body, names)
    if rows and rows[0].position.row:
        sheet = Sheet(rows[0].position.sheet, rows, top[0].position.row if top else 0)
        table = replace(table, sheets=(sheet,))
    return surveys.with_questions(table) if survey else table


def with_header_row(table: Table, number: int) -> Table:
    """Rebuild a table of one sheet under the header row that the user chose. 0 means no header."""
    sheet = table.sheets[0]
    numbers = [row.position.row for row in sheet.rows]
    if number and number not in numbers:
        raise InputError(f"Row {number} is empty, so it cannot be the header. Choose another, or 0 for none.")
    rebuilt = build_table(table.format, sheet.rows, numbers.index(number) if number else None, table.unit)
    sheet = replace(sheet, header_row=number)
    found = {kind_of(warning): warning for warning in (*table.warnings, *rebuilt.warnings)}
    warnings = tuple(found[kind] for kind in found if kind not in ("doubtful-header", "rows-above-header"))
    return replace(rebuilt, warnings=warnings, layout=table.layout, sheets=(sheet,))


def with_rows(table: Table, rows: Sequence[Record], written_header: Sequence[str]) -> Table:
    """Make `rows` the table's records, without ruled lines and copies of the header."""
    width = len(table.header)
    header_key = row_key(written_header)
    records = []
    repeats = []
    for row in rows:
        if row_key(row.cells) == header_key:
            repeats.append(row.place)
        elif not _is_rule(row.cells):
            records.append(row if len(row.cells) == width else row.with_cells(trimmed(row.cells, width)))
    repeated = "The header is repeated on {places}, and was left out there."
    return replace(table, records=tuple(records)).warned(
        *noted("repeated-header", repeated, table.unit, repeats)
    )


def unique_names(names: Sequence[str]) -> tuple[str, ...]:
    seen: set[str] = set()
    result = []
    for raw in names:
        name = base = "" if _PLACEHOLDER.fullmatch(raw) else " ".join(clean(raw).split())
        copies = 1
        while name and name.casefold() in seen:
            copies += 1
            name = f"{base} ({copies})"
        seen.add(name.casefold())
        result.append(name)
    return tuple(result)


def _ends_in_totals(rows: Sequence[Record]) -> bool:
    if len(rows) < 3 or not _TOTAL.fullmatch(next(filter(None, rows[-1].cells), "")):
        return False
    for column in zip(*(trimmed(row.cells, len(rows[-1].cells)) for row in rows), strict=False):
        with suppress(ValueError):
            *parts, total = (float(cell.replace(",", ".") or 0) for cell in column)
            if total and math.isclose(sum(parts), total, rel_tol=1e-3):
                return True
    return False


def _is_rule(cells: Sequence[str]) -> bool:
    """Return whether cells are the dashes that Markdown and database consoles draw under a header."""
    return sum(map(bool, cells)) > 1 and all(_RULE.fullmatch(cell) for cell in cells if cell)


def doubtful_header(header: Record, unit: str) -> str:
    names = names_of(filter(None, header.cells))
    sentence = (
        f"{unit.capitalize()} {header.place} ({names}) was taken as the header. "
        'If it is not one, add a header such as "text" and "label" above it.'
    )
    return DoubtfulReading("doubtful-header", sentence).offering(
        Alternative("It is not a header", {"header_row": 0})
    )


def _header_warnings(rows: Sequence[Record], header_at: int, unit: str, wanted: Collection[str]) -> list[str]:
    header = rows[header_at]
    below = rows[header_at + 1 :]
    names = [cell for cell in header.cells if cell]
    known = [name for name in names if clues.has_role(name) and (len(names) > 1 or " " not in name)]
    familiar = bool(known) or any(is_given_name(name, wanted) for name in names)
    is_sure = (
        (familiar and is_unique(header, below)) or is_numbering(names) or is_survey_header(header, below)
    )
    warnings = [] if is_sure else [doubtful_header(header, unit)]
    # A title fills one cell; anything wider could have been an example.
    wide = [row.place for row in rows[:header_at] if sum(map(bool, row.cells)) > 1]
    return warnings + noted("rows-above-header", "Left out {rows} above the header: {places}.", unit, wide)
