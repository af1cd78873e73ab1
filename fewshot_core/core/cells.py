"""The rules for spelling a cell, which writers and readers share so that a table reads back."""

import json
import re
from collections.abc import Sequence
from datetime import date, time, timedelta
from typing import Self

Value = bool | int | float | date | time | timedelta
Cell = str | Value | None

NONE_OF_THESE = "(none of these)"
LABEL_SEPARATORS = ";|#,\n"

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


class Typed(str):
    """A number, date or truth value as it is spelled. A workbook gets the value back."""

    __slots__ = ("value",)
    value: Value

    def __new__(cls, value: Value) -> Self:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        cell = super().__new__(cls, str(value).lower() if isinstance(value, bool) else str(value))
        cell.value = value
        return cell

    def __reduce__(self) -> tuple[type[Self], tuple[Value]]:
        return type(self), (self.value,)


def guarded(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run, and before what only looks guarded."""
    return f"'{text}" if _needs_guard(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _needs_guard(text) else text


def _needs_guard(text: str) -> bool:
    bare = text.lstrip("'")
    return bare.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(bare)


def labels_cell(labels: Sequence[str] | None, as_list: bool = False) -> str:
    """Return a text's labels as "a; b", or "" while it is not labelled. `as_list` gives JSON, for programs.

    Among several, a name that holds a semicolon is put in double quotes, as in CSV.
    """
    if labels is None:
        return ""
    if not labels:
        return NONE_OF_THESE
    if as_list:
        return json.dumps(list(labels), ensure_ascii=False)
    if len(labels) > 1 and re.search("[;；]", "".join(labels)):
        labels = [_in_quotes(name) if re.search('[;；"]', name) else name for name in labels]
    return "; ".join(labels)


def _in_quotes(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
