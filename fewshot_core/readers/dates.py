"""Reads a column of dates as months. The whole column settles whether "3/4/2026" is in March or April.

dateparser names the months but does not see whole cells: it silently swaps a day and a month that do not
fit, takes "Q1 2026" for a date, and needs a millisecond a cell.
"""

import re
from collections.abc import Mapping
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from ..core.errors import InputError
from .table import quoted

_IN_NUMBERS = re.compile(r"(?<![\w:./-])(\d{1,4})[-/.年년] ?(\d\d?)[-/.月월] ?(\d{1,4})(?![\d:]|[./]\d)")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)([T ]?\d\d:?\d\d.*)?")
_MONTH_ALONE = re.compile(r"\d{4}[-/年]\d\d?月?|\d\d?[-/]\d{4}|\d\d\.\d{4}")
_TIME = re.compile(r"\d\d?:\d\d(:\d\d([.,]\d+)?)?(\D{0,12}[-+]\d\d?(:?\d\d)?| ?(GMT|UTC))?")
_BESIDE_A_NUMBER = re.compile(r"\d(?:\W|\w\w?\b)*?([^\W\d_]{3,})|([^\W\d_]{3,})\W*(?=\d)")
# "4-Mar-26", "Mar 4, 26" and Excel's "Mar-26" have a year. "26 March" and "Age 18 to 24" do not.
_SHORT_YEAR = re.compile(r"\D*\d\d?\W*[^\W\d]{3,}\W*\d\d\D*|[^\W\d]+\.?(-| ?'| \d\d?, )\d\d")
# Among all of dateparser's languages, many a word such as "Age" is some month.
_LANGUAGES = "en es fr de pt it nl ru pl tr ar sv da nb fi cs sk hu ro el uk bg he hi id ca"
_CURE = "Write the dates as 2026-03-31, or give a workbook in which they are dates."


class _Months(NamedTuple):
    """A date's month if its day is written first, and if its month is. None where it cannot be read so."""

    day_first: str | None = None
    month_first: str | None = None


def is_date(cell: str) -> bool:
    return any(_months(cell))


def months_of(cells: Mapping[str, str], column: str) -> dict[str, str]:
    """Return each date's month, as "2026-03". `cells` maps each to its place, for messages."""
    found = {cell: _months(cell) for cell in cells}
    named = {cell: f"{quoted(cell)} on {place}" for cell, place in cells.items()}
    if wrong := [cell for cell in cells if not any(found[cell])]:
        raise InputError(f"The column {quoted(column)} holds dates, but {named[wrong[0]]} is none. {_CURE}")
    day_first = [cell for cell in cells if not found[cell].month_first]
    month_first = [cell for cell in cells if not found[cell].day_first]
    if day_first and month_first:
        raise InputError(
            f"In the column {quoted(column)}, the day comes first in {named[day_first[0]]}, "
            f"and the month in {named[month_first[0]]}. {_CURE}"
        )
    # Dates with full stops put the day first wherever they are in use.
    unclear = [cell for cell in cells if len(set(found[cell])) > 1 and not re.match(r"\d+\. ?\d+\.", cell)]
    if unclear and not (day_first or month_first):
        raise InputError(
            f"In the column {quoted(column)}, {named[unclear[0]]} could have its day or its month first, "
            f"and no other date shows which. {_CURE}"
        )
    return {cell: (found[cell].month_first if month_first else found[cell].day_first) or "" for cell in cells}


def _months(cell: str) -> _Months:
    if len(cell) > 80:
        return _Months()
    if in_numbers := _COMPACT.fullmatch(cell) or _IN_NUMBERS.search(cell):
        first, second, third = in_numbers.group(1, 2, 3)
        if len(first) < 4:
            return _Months(_month(third, second, first), _month(third, first, second))
        month = _month(first, second, third)
    elif _MONTH_ALONE.fullmatch(cell):
        month = _month(*sorted(re.findall(r"\d+", cell), key=len, reverse=True))
    else:
        month = _named_month(_TIME.sub(" ", cell))
    return _Months(month, month)


def _named_month(cell: str) -> str | None:
    numbers = re.findall(r"\d+", cell)
    if not 1 <= len(numbers) <= 2 or not (4 in map(len, numbers) or _SHORT_YEAR.fullmatch(cell.strip())):
        return None
    *day, year = sorted(numbers, key=len)
    words = [before or after for before, after in _BESIDE_A_NUMBER.findall(cell)]
    month = next(filter(None, map(_month_called, reversed(words))), None)  # a weekday comes before it
    return _month(year, str(month), *day) if month else None


@lru_cache(maxsize=1024)
def _month_called(word: str) -> int | None:
    import dateparser  # slow to import, and few files need it

    found = dateparser.parse(
        f"15 {word} 2001",
        languages=_LANGUAGES.split(),
        settings={"PARSERS": ["absolute-time"], "STRICT_PARSING": True},
    )
    return found.month if found and (found.day, found.year) == (15, 2001) else None


def _month(year: str, month: str, day: str = "1") -> str | None:
    if len(year) == 2:
        year = ("20" if int(year) < 70 else "19") + year
    try:
        found = date(int(year), int(month), int(day))
    except (ValueError, OverflowError):
        return None
    return f"{found:%Y-%m}" if 1900 <= found.year < 2200 else None
