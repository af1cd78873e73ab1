"""Reads a file's other columns as the groups and the weights of its rows."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from ..core.cells import Typed
from ..core.errors import InputError
from ..core.notices import Notice
from ..core.rows import text_key
from . import clues
from .columns import find_column
from .dates import is_date, months_of
from .labels import label_key, says_nothing
from .streaming import TextStream
from .table import Table, listed, noted, quoted

MAX_GROUPS = 200
NO_GROUP = "(blank)"

_SERIAL = re.compile(r"[3-5]\d{4}([.,]\d+)?")  # a date of recent decades, as spreadsheets count days
_UNIX_TIME = re.compile(r"(1\d|20)\d{8}(\d{3}){0,3}([.,]\d+)?")  # since 2001, in seconds or finer
_SERIAL_ZERO = date(1899, 12, 30)
_POINT = re.compile(r"\+?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?")
_COMMA = re.compile(r"\+?(\d{1,3}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Groups:
    names: list[str]  # in order, with `NO_GROUP` last
    of_rows: list[str]
    are_months: bool  # such as "2026-03"
    warnings: tuple[str, ...]


def groups_of(texts: TextStream, column: str) -> Groups:
    """Group rows by a column's values, ignoring case and spacing, or by month if they are dates."""
    name, cells, where = _column(texts, column)
    counts = Counter(cell for cell in cells if cell)
    filled = {cell: where[cell] for cell in counts if not says_nothing(cell) and cell != "NA"}
    sample = clues.spread([cell for cell in cells if cell in filled], 20)
    is_named_date = clues.names_a_date(name)
    are_months = True
    warnings: list[str] = []
    if (
        filled
        and (is_named_date or clues.repetition(sample) < 0.5)
        and all(map(_UNIX_TIME.fullmatch, filled))
    ):
        groups = {cell: f"{datetime.fromtimestamp(int(cell[:10]), UTC):%Y-%m}" for cell in filled}
    elif filled and is_named_date and all(map(_SERIAL.fullmatch, filled)):
        groups = {cell: f"{_SERIAL_ZERO + timedelta(days=int(cell[:5])):%Y-%m}" for cell in filled}
    elif clues.share(map(is_date, sample)) > 0.5:
        groups = months_of(filled, name)
    else:
        are_months = False
        spellings: dict[str, str] = {}
        groups = {c: spellings.setdefault(label_key(c), " ".join(c.split())) for c, _ in counts.most_common()}
        if merged := [
            f"{quoted(cell)} as {quoted(group)}" for cell, group in groups.items() if cell != group
        ]:
            warnings.append(
                Notice("merged-groups", f"Groups that differ only in spelling were merged: {listed(merged)}.")
            )
    names = sorted(set(groups.values()) - {NO_GROUP}, key=_in_natural_order)
    if not 0 < len(names) <= MAX_GROUPS:
        raise InputError(
            f"The column {quoted(name)} makes {len(names):,} groups, and there must be 1 to {MAX_GROUPS}. "
            "Choose a column of dates, or of a few values such as regions."
        )
    of_rows = [groups.get(cell, NO_GROUP) for cell in cells]
    if NO_GROUP in of_rows:
        names.append(NO_GROUP)
        blank = [e.place for e, group in zip(texts.entries(), of_rows, strict=True) if group == NO_GROUP]
        sentence = f'The group "{NO_GROUP}" holds {{rows}} with nothing to group by: {{places}}.'
        warnings += noted("blank-groups", sentence, texts.unit, blank)
    return Groups(names, of_rows, are_months, tuple(warnings))


def weights_of(texts: TextStream, column: str) -> list[float]:
    """Read numbers from 0 up, with a decimal point or comma. Only a row without a text may lack one."""
    name, cells, where = _column(texts, column)
    for entry, cell in zip(texts.entries() if "" in where else (), cells, strict=False):
        if not cell and not entry.row.is_blank:
            raise InputError(
                f"The column {quoted(name)} has no weight on {texts.unit} {entry.place}. "
                "Give one, or 0 to leave that row out."
            )
    written = {cell: where[cell] for cell in cells if cell and not _is_number(cell)}
    numbers = _numbers(written, name) | {"": 0.0}
    weights = [float(cell) if _is_number(cell) else numbers[cell] for cell in cells]
    for cell, weight in zip(cells, weights, strict=True):
        if not 0 <= weight < math.inf:
            raise _no_weight(cell, where[cell], name)
    if not any(weights):
        raise InputError(f"Every weight in the column {quoted(name)} is 0. Choose another column.")
    return weights


def _column(texts: TextStream, column: str) -> tuple[str, list[str], dict[str, str]]:
    """Return a column's name, its cells, and the place where each value first stands."""
    index = find_column(Table("the file", texts.header, ()), column)
    if index is None:
        raise InputError("Give the column's name or its number.")
    cells: list[str] = []
    where: dict[str, str] = {}
    for entry in texts.entries():
        cells.append(cell := entry.cells[index])
        if cell not in where:
            where[cell] = f"{texts.unit} {entry.place}"
    return texts.header[index], cells, where


def _is_number(cell: str) -> bool:
    """Return whether a cell is a number in a workbook or in JSON, where its spelling cannot mislead."""
    return isinstance(cell, Typed) and type(cell.value) in (int, float)


def _numbers(cells: Mapping[str, str], column: str) -> dict[str, float]:
    """Parse numbers. The whole column shows whether a comma marks decimals or thousands."""
    with_point = {cell: _number(cell, _POINT, ",", ".") for cell in cells}
    with_comma = {cell: _number(cell, _COMMA, ".", ",") for cell in cells}
    for cell, place in cells.items():
        if with_point[cell] is None and with_comma[cell] is None:
            raise _no_weight(cell, place, column)
    whole = [
        {cell: number for cell, number in reading.items() if number is not None}
        for reading in (with_point, with_comma)
        if None not in reading.values()
    ]
    commas = [cell for cell in cells if "," in cell]
    if len(whole) == 1 or (whole and not commas):
        return whole[0]
    raise InputError(
        f"In the column {quoted(column)}, it is not clear whether the comma in {quoted(commas[0])} on "
        f"{cells[commas[0]]} marks decimals or thousands. Write the weights as 1234.5, or give a workbook."
    )


def _number(cell: str, pattern: re.Pattern[str], thousands: str, decimals: str) -> float | None:
    bare = re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", text_key(cell))
    if not pattern.fullmatch(bare) or not re.match(r"\+?[.,]?\d", bare) or re.match(rf"0\{thousands}", bare):
        return None
    return float(bare.replace(thousands, "").replace(decimals, "."))


def _no_weight(cell: str, where: str, column: str) -> InputError:
    return InputError(
        f"The weight {quoted(cell)} on {where}, in the column {quoted(column)}, "
        "is not a number from 0 up. Mend it."
    )


def _in_natural_order(name: str) -> list[tuple[int, str]]:
    """Return a sort key that puts "Wave 2" before "Wave 10"."""
    parts = re.split(r"(\d+)", name.casefold())
    return [(len(part.lstrip("0")), part.lstrip("0")) if part.isdecimal() else (0, part) for part in parts]
