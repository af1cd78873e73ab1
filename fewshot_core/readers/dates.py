"""The months of a column of dates, however they are spelled. The whole column settles what "3/4/2026" is."""

import re
from collections.abc import Mapping
from datetime import date

from ..core.errors import InputError
from .clues import name_words
from .table import quoted

_MONTHS = (
    "january januar janvier enero gennaio janeiro januari janv",
    "february februar fevrier febrero febbraio fevereiro februari fevr",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho juil",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro sept",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_NUMBERS = {
    spelling: number
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for spelling in (name, name[:3])
    if spelling != "jui"  # June or July
}
_FILLERS = re.compile(r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|st|nd|rd|th|of|de|[年月日]")
_TIME = re.compile(
    r"(?i)(T|\b|(?<=\d) at )\d{1,2}:\d\d(:\d\d([.,]\d+)?)?(\s*[ap]\.?m\.?)?"
    r"(\s*(z|utc|[a-z]{1,3}t)\b)?(\s*[-+]\d\d?(:?\d\d)?)?"
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")

# The month of a date if its day comes first, and if its month does. None where it cannot be read so.
_Readings = tuple[str | None, str | None]


def is_date(cell: str) -> bool:
    return any(_readings(cell))


def months_of(cells: Mapping[str, str], column: str) -> dict[str, str]:
    """Each date's month, as "2026-03". `cells` gives the place of each, for messages."""
    readings = {cell: _readings(cell) for cell in cells}
    for cell, months in readings.items():
        if not any(months):
            raise InputError(
                f"The column {quoted(column)} holds dates, but {quoted(cell)} on {cells[cell]} is none. "
                "Write it as 2026-03-31, or leave it empty."
            )
    day_first = next((cell for cell, months in readings.items() if months[1] is None), None)
    month_first = next((cell for cell, months in readings.items() if months[0] is None), None)
    unclear = next(
        (cell for cell, months in readings.items() if all(months) and months[0] != months[1]), None
    )
    cure = "Write the dates as 2026-03-31, or give a workbook in which they are dates."
    if day_first and month_first:
        raise InputError(
            f"In the column {quoted(column)}, the day comes first in {quoted(day_first)} on "
            f"{cells[day_first]}, and the month in {quoted(month_first)} on {cells[month_first]}. "
            f"{cure}"
        )
    # Dates with full stops put the day first wherever they are in use.
    if unclear and not (day_first or month_first or re.match(r"\d+\. ?\d+\.", unclear)):
        raise InputError(
            f"In the column {quoted(column)}, {quoted(unclear)} on {cells[unclear]} could have its day "
            f"or its month first, and no other date shows which. {cure}"
        )
    return {cell: months[1 if month_first else 0] or "" for cell, months in readings.items()}


def _readings(cell: str) -> _Readings:
    if len(cell) > 60:
        return None, None
    bare = _TIME.sub(" ", cell).strip(" ,")
    parts = list(compact.groups()) if (compact := _COMPACT.fullmatch(bare)) else name_words(bare)
    parts = [part for part in parts if not _FILLERS.fullmatch(part)]
    numbers = [part for part in parts if part.isdecimal()]
    words = [part for part in parts if not part.isdecimal()]
    month = None
    if len(words) == 1 and words[0] in _NUMBERS and 1 <= len(numbers) <= 2:
        year, *days = sorted(numbers, key=len)[::-1]
        # "Mar-26" is how Excel shows a month; "26 March" has no year.
        has_year = days or len(year) == 4 or re.fullmatch(r"[^\W\d]+(-| ?')\d\d", bare)
        month = _month(year, str(_NUMBERS[words[0]]), *days) if has_year else None
    elif (
        not words
        and len(numbers) == 2
        and re.fullmatch(r"\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|\d\d\.\d{4}|.+月", bare)
    ):
        month = _month(*sorted(numbers, key=len, reverse=True))
    elif not words and len(numbers) == 3 and len(numbers[0]) == 4:
        month = _month(*numbers)
    elif not words and len(numbers) == 3:
        first, second, year = numbers
        return _month(year, second, first), _month(year, first, second)
    return month, month


def _month(year: str, month: str, day: str = "1") -> str | None:
    if len(year) == 2:
        year = ("20" if int(year) < 70 else "19") + year
    try:
        found = date(int(year), int(month), int(day))
    except (ValueError, OverflowError):
        return None
    return f"{found:%Y-%m}" if 1900 <= found.year < 2200 else None
