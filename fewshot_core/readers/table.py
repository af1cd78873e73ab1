"""The table that every format is read into, before any column is taken as text or label."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from typing import Protocol, Self

from ..core.cells import Typed
from ..core.errors import InputError
from ..core.limits import MAX_EXAMPLES, MAX_FILE_BYTES
from ..core.notices import Notice

MAX_COLUMNS = 1_000
MAX_CELLS = 5_000_000
MAX_UNPACKED_BYTES = 2 * MAX_FILE_BYTES
MAX_ROWS = MAX_EXAMPLES + 1_000  # room for titles, headers and rows that are left out

_NAMED = 5  # rows or names in one message
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Record:
    """One row, and its 1-based place in the source."""

    place: int
    cells: tuple[str, ...]


class Layout(Protocol):
    """What was decided about a table's syntax, by which more of its lines can be read."""

    def end_of_rows(self, text: str) -> int:
        """How much of some whole lines is whole rows, since the last may go on in the next line."""

    def read(self, text: str, first_line: int, header: tuple[str, ...]) -> "Table":
        """More rows under `header`. Any new column comes after those."""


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
    layout: Layout | None = field(default=None, compare=False)

    def warned(self, *warnings: str) -> "Table":
        return replace(self, warnings=(*self.warnings, *warnings))

    def column(self, index: int) -> list[str]:
        return [record.cells[index] for record in self.records]

    def name(self, index: int) -> str:
        return self.header[index] or f"column {index + 1}"


def labelled_table(format: str, items: Iterable[tuple[int, str, str]], unit: str = "line") -> Table:
    """The table of a format without columns, from (place, text, label)."""
    records = []
    for place, text, label in items:
        records.append(Record(place, (clean(text), clean(label))))
        check_size(len(records), 2)
    return Table(format, ("text", "label"), tuple(records), unit, has_columns=False)


def trimmed(cells: Sequence[str], width: int = 0) -> tuple[str, ...]:
    """Without the empty cells at the end, but at least `width` wide."""
    end = max((index for index, cell in enumerate(cells, 1) if cell), default=0)
    return (*cells[:end], *[""] * (width - end))


def clean(value: object) -> str:
    """A cell as a trimmed string that any database or JSON encoder accepts."""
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


class Finding(Notice):
    """A notice about some rows. More can join them, as a long file is read on."""

    _template: str
    _unit: str
    _first: list[int]
    _count: int

    @classmethod
    def on(cls, kind: str, template: str, unit: str, first: Sequence[int], count: int) -> Self:
        where = places(unit, first, count)
        finding = cls(kind, template.replace("{places}", where).replace("{rows}", counted(count, "row")))
        vars(finding).update(_template=template, _unit=unit, _first=list(first[:_NAMED]), _count=count)
        return finding

    def joined(self, later: "Finding") -> "Finding":
        first = self._first + later._first
        return Finding.on(self.kind, self._template, self._unit, first, self._count + later._count)


def noted(kind: str, template: str, unit: str, numbers: Sequence[int]) -> list[str]:
    """The warning, with its {places} and the count of its {rows}; none if there is no place to name."""
    return [Finding.on(kind, template, unit, numbers, len(numbers))] if numbers else []


def quoted(value: str, width: int = 40) -> str:
    """A user's string, shortened to fit in a message."""
    shown = " ".join(clean(value[: 4 * width]).split())
    return f'"{shown}"' if len(shown) <= width else f'"{shown[: width - 1]}…"'


def listed(items: Sequence[str], most: int = _NAMED, count: int = 0) -> str:
    """'a, b and c', or 'a, b and 7 more'. With a `count`, `items` are only the first."""
    count = count or len(items)
    shown = list(items) if count <= most else [*items[:most], f"{count - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def names_of(names: Iterable[str], most: int = _NAMED) -> str:
    return listed([quoted(name) for name in names], most)


def places(unit: str, numbers: Sequence[int], count: int = 0) -> str:
    """'line 4', or 'lines 4, 9 and 12'."""
    count = count or len(numbers)
    named = listed([str(number) for number in numbers[:_NAMED]], count=count)
    return f"{unit} {named}" if count == 1 else f"{unit}s {named}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
