"""Splits delimited text into cells.

The csv module is not used: after one stray quote it swallows the rows that follow, and it forgets how a
cell was written, which is needed to rejoin a text that was split at its own commas.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ..table import MAX_COLUMNS, check_size

MAX_TEXT_PIECES = 20_000  # a text without quotes is split at each of its commas


@dataclass(frozen=True, slots=True)
class Dialect:
    delimiter: str
    quotes: str = '""'  # the opening and the closing mark; "" where nothing is quoted
    backslash: bool = False


@dataclass(frozen=True, slots=True)
class SplitRow:
    """One row, which a quoted cell may spread over several lines."""

    number: int  # of the line on which it starts
    row: int  # from 1 within the text that was split, counting empty rows
    cells: list[str]
    written: list[str]  # each cell with its spaces and quotes
    quoted: int = 0  # cells in quotes
    stray: int = 0  # cells that open a quote and do not close it at their end


def split_rows(text: str, dialect: Dialect, first_line: int = 1) -> Iterator[SplitRow]:
    """Yield the rows that hold anything."""
    cell_pattern = _cell_pattern(dialect)
    special = re.compile("|".join(map(re.escape, dialect.quotes[:1] + "\\" * dialect.backslash)) or "(?!)")
    position = row = 0
    number = first_line
    while position < len(text):
        row += 1
        end = text.find("\n", position)
        end = len(text) if end < 0 else end
        if special.search(text, position, end):
            line, end = _split_quoted(text, position, number, row, dialect, cell_pattern)
        else:
            cells = text[position:end].split(dialect.delimiter, MAX_TEXT_PIECES + MAX_COLUMNS)
            line = SplitRow(number, row, cells, cells)
        if any(map(str.strip, line.cells)):
            yield line
        number += text.count("\n", position, end) + 1
        position = end + 1


def _cell_pattern(dialect: Dialect) -> re.Pattern[str]:
    delimiter = re.escape(dialect.delimiter)
    opening, closing = tuple(dialect.quotes or '""')
    if dialect.backslash:
        inside = rf"(?:[^{closing}\\]++|\\.)*+"
        plain = rf"(?:\\[^\n]|[^{delimiter}\n])*+"
    else:
        inside = rf"(?:[^{closing}]++|{closing}{closing})*+"
        plain = rf"[^{delimiter}\n]*+"
    padding = "" if dialect.delimiter == " " else " *+"
    return re.compile(rf"(?s){padding}{opening}({inside}){closing}{padding}(?={delimiter}|\n|\Z)|{plain}")


def _split_quoted(
    text: str, position: int, number: int, row: int, dialect: Dialect, cell_pattern: re.Pattern[str]
) -> tuple[SplitRow, int]:
    opening, closing = tuple(dialect.quotes)
    cells: list[str] = []
    written: list[str] = []
    quoted = stray = 0
    while match := cell_pattern.match(text, position):
        cell = match[0] if match[1] is None else match[1]
        quoted += match[1] is not None
        stray += match[1] is None and cell.lstrip(" ").startswith(opening)
        if dialect.backslash:
            cell = re.sub(rf"\\([\\{closing}{re.escape(dialect.delimiter)}])", r"\1", cell)
        elif match[1] is not None:
            cell = cell.replace(closing * 2, closing)
        cells.append(cell)
        written.append(match[0])
        position = match.end()
        if not text.startswith(dialect.delimiter, position):
            break
        check_size(1, len(cells) - MAX_TEXT_PIECES)
        position += 1
    return SplitRow(number, row, cells, written, quoted, stray), position


def sniff_dialect(text: str, delimiter: str) -> Dialect:
    """Return the way of quoting that explains the most. The usual one wins a tie."""
    usual = Dialect(delimiter)
    if delimiter == "\t" and _is_unquoted(text, usual):
        return Dialect(delimiter, "")
    dialects = [usual]
    for quotes in ('""', "''", "“”"):
        if quotes != usual.quotes and quotes[0] in text:
            dialects.append(Dialect(delimiter, quotes))
        if "\\" + quotes[1] in text or (quotes == usual.quotes and "\\" + delimiter in text):
            dialects.append(Dialect(delimiter, quotes, backslash=True))
    if len(dialects) == 1:
        return usual
    readings = {dialect: list(islice(split_rows(text, dialect), 1_000)) for dialect in dialects}
    # Texts often hold apostrophes and backslashes, so an unusual dialect must not make rows more ragged.
    plausible = [one for one, lines in readings.items() if _evenness(lines) >= _evenness(readings[usual])]
    return max(plausible, key=lambda dialect: _evidence(readings[dialect], dialect))


def _evidence(lines: list[SplitRow], dialect: Dialect) -> int:
    needs_quotes = re.compile(f"[{re.escape(dialect.delimiter + dialect.quotes)}\n]")
    needed = sum(bool(needs_quotes.search(cell)) for cell in _quoted_cells(lines))
    all_quoted = len(lines) > 1 and all(line.quoted for line in lines)
    score = needed + all_quoted * len(lines) - 2 * sum(line.stray for line in lines)
    if dialect == Dialect(dialect.delimiter):
        return max(score, 0)
    return score if all_quoted or _is_regular(lines) else -1


def _quoted_cells(lines: list[SplitRow]) -> list[str]:
    return [cell for line in lines for cell, raw in zip(line.cells, line.written, strict=True) if cell != raw]


def _evenness(lines: list[SplitRow]) -> float:
    """Return the share of rows that have the commonest width above one."""
    widths = Counter(len(line.cells) for line in lines if len(line.cells) > 1)
    return max(widths.values()) / len(lines) if widths else 0


def _is_regular(lines: list[SplitRow]) -> bool:
    return len({len(line.cells) for line in lines if len(line.cells) > 1}) == 1


def _is_unquoted(text: str, dialect: Dialect) -> bool:
    """Return whether a tab-separated file quotes nothing, so that a quote mark is part of the text."""
    if '"' not in text or '\\"' in text:
        return False
    literal = list(islice(split_rows(text, Dialect("\t", "")), 5_000))
    lines = list(islice(split_rows(text, dialect), 5_000))
    cells = _quoted_cells(lines)
    all_split = all(len(row.cells) > 1 for row in literal)
    swallowing = sum("\t" in cell and "\n" in cell for cell in cells) * all_split
    needed = sum(bool(re.search('["\t\n]', cell)) for cell in cells) - swallowing
    return _is_regular(literal) and sum(line.stray for line in lines) + swallowing > needed
