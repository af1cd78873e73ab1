"""Tables as CSV that a spreadsheet opens without running any of it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from .rows import Example

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def as_csv(rows: Iterable[Sequence[str]]) -> str:
    content = io.StringIO()
    csv.writer(content).writerows([_inert(cell) for cell in row] for row in rows)
    return content.getvalue()


def _inert(cell: str) -> str:
    """A leading apostrophe is how spreadsheets mark a cell as text."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(cell) else cell


def examples_as_csv(examples: Sequence[Example]) -> str:
    names = sorted({name for e in examples for name, _ in e.row.fields}, key=lambda n: (n != "text", n))
    return as_csv([[*names, "label"], *([*(e.row.get(n) or "" for n in names), e.label] for e in examples)])
