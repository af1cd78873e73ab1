"""Rows of cells become a table: the header is found, and titles and empty rows are set aside."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import median

from . import clues
from .formats import qualtrics
from .table import Record, Table, check_size, clean, names_of, noted, places, trimmed

_HEADER_DEPTH = 30
_RULE = re.compile(r":?-{3,}:?")
_PLACEHOLDER = re.compile(r"Unnamed: \d+(\.\d+)?")  # what pandas calls a column that has no name


def tabulate(format: str, rows: Sequence[Record], unit: str, wanted: Collection[str] = ()) -> Table:
    """`wanted` holds the column names that the user asked for, which mark a header as well."""
    rows = [Record(row.place, tuple(map(clean, row.cells))) for row in rows]
    rows = [row for row in rows if any(row.cells)]
    return build_table(format, rows, find_header(rows, wanted), unit, wanted)


def build_table(
    format: str, rows: Sequence[Record], header_at: int | None, unit: str, wanted: Collection[str] = ()
) -> Table:
    """The table under row `header_at` of clean, non-empty rows."""
    names = () if header_at is None else rows[header_at].cells
    survey = 0 if header_at is None else qualtrics.header_rows(rows[header_at:])
    body = rows if header_at is None else rows[header_at + max(survey, 1) :]
    body = [row for row in body if not _is_rule(row.cells)]
    width = max([len(names), *(len(row.cells) for row in body)])
    check_size(len(body), width)
    warnings = [] if header_at is None or survey else _header_warnings(rows, header_at, unit, wanted)

    header_key = _key(names)
    repeats = dict.fromkeys(row.place for row in body if _key(row.cells) == header_key)
    warnings += noted("The header is repeated on {places}, and was left out there.", unit, list(repeats))
    records = tuple(Record(row.place, trimmed(row.cells, width)) for row in body if row.place not in repeats)
    header = unique_names(trimmed(() if _is_numbering(names) else names, width))
    table = Table(format, header, records, unit, tuple(warnings))
    return qualtrics.as_survey(table) if survey else table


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


def find_header(rows: Sequence[Record], wanted: Collection[str] = ()) -> int | None:
    if (named := find_named_header(rows, wanted)) is not None:
        return named
    for index in _first_full_rows(rows):
        row, below = rows[index], rows[index + 1 :]
        if _is_numbering(row.cells) or (_stands_out(row, below) and _is_unique(row, below)):
            return index
    return None


def find_named_header(rows: Sequence[Record], wanted: Collection[str] = ()) -> int | None:
    """The row that holds familiar column names, such as "text" and "label"."""
    for index, row in enumerate(rows[:_HEADER_DEPTH]):
        if qualtrics.header_rows(rows[index : index + 3]):
            return index
        names = list(filter(_could_be_name, row.cells))
        if (
            clues.names_both(names)
            and not any(map(clues.is_numeric, row.cells[:2]))
            and _is_unique(row, rows)
        ):
            return index
    for index in _first_full_rows(rows):
        cells = [cell for cell in rows[index].cells if cell]
        asked_for = any(cell.casefold() in wanted or cell.casefold() == "label" for cell in cells)
        # "review" and "review_text" are names; "great review" could as well be a text.
        known = any(" " not in cell and clues.has_role(cell) for cell in cells)
        if (asked_for or (known and all(map(_could_be_name, cells)))) and _is_unique(rows[index], rows):
            return index
    return None


def _could_be_name(cell: str) -> bool:
    return clues.looks_like_label(cell) and clues.word_count(cell) <= 4 and not clues.is_numeric(cell)


def _first_full_rows(rows: Sequence[Record]) -> list[int]:
    """Where a header may be: the first row about as wide as the rest, or the first such after a gap."""
    filled = [sum(map(bool, row.cells)) for row in rows[:200]]
    if not filled:
        return []
    usual = Counter(filled).most_common(1)[0][0]
    full = [index for index, count in enumerate(filled[:_HEADER_DEPTH]) if count >= min(usual, 2)]
    after_gap = [index for index in full[1:5] if rows[index].place > rows[index - 1].place + 1]
    as_wide = [index for index in full[:5] if filled[index] >= usual - 1]
    return list(dict.fromkeys(full[:1] + as_wide[:1] + after_gap[:1]))


def _is_unique(row: Record, rows: Sequence[Record]) -> bool:
    """A name does not come again in its column, as a class called "question" would."""
    key = _key(row.cells)
    if not key or {"text", "label"} <= set(key):
        return True
    others = [cells for other in clues.spread(rows, 500) if (cells := _key(other.cells)) and cells != key]
    # Unquoted commas shift the columns, but leave the last one last.
    return not any(
        name and name == cell
        for cells in others
        for name, cell in [*zip(key, cells, strict=False), (key[-1], cells[-1])]
    )


def _stands_out(row: Record, below: Sequence[Record]) -> bool:
    """Whether a row of unfamiliar names is unlike the data under it."""
    if len(below) < 2 or not all(_could_be_name(cell) for cell in row.cells if cell):
        return False
    sample = clues.spread(below, 200)
    longer, telling = [], False
    for index, name in enumerate(row.cells):
        values = [other.cells[index] for other in sample if index < len(other.cells) and other.cells[index]]
        if not name or not values:
            continue
        if len(values) > 1 and all(map(clues.is_numeric, values)):
            return True
        longer.append(median(map(clues.word_count, values)) >= max(3, 2 * clues.word_count(name)))
        only_word = clues.word_count(name) == 1 and len(values) > 3 and min(map(clues.word_count, values)) > 2
        telling |= only_word or clues.repetition(values) >= 0.4
    return len(longer) > 1 and (all(longer) or (any(longer) and telling))


def _is_rule(cells: Sequence[str]) -> bool:
    """The dashes that Markdown and database consoles draw under a header."""
    return sum(map(bool, cells)) > 1 and all(_RULE.fullmatch(cell) for cell in cells if cell)


def _is_numbering(cells: Sequence[str]) -> bool:
    """The header "0,1" that pandas writes for columns without names."""
    filled = [cell for cell in cells if cell]
    return len(filled) > 1 and filled == [str(number) for number in range(len(filled))]


def _header_warnings(rows: Sequence[Record], header_at: int, unit: str, wanted: Collection[str]) -> list[str]:
    warnings = []
    header = rows[header_at]
    names = [cell for cell in header.cells if cell]
    familiar = any(clues.has_role(name) or name.casefold() in wanted for name in names)
    if not familiar and not _is_numbering(names):
        warnings.append(
            f"{places(unit, [header.place]).capitalize()} ({names_of(names)}) was "
            'taken as the header. If it is an example, add a header such as "text" and "label" above it.'
        )
    # A title fills one cell; anything wider could have been an example.
    wide = [row.place for row in rows[:header_at] if sum(map(bool, row.cells)) > 1]
    return warnings + noted("Left out {rows} above the header: {places}.", unit, wide)


def _key(cells: Sequence[str]) -> tuple[str, ...]:
    return trimmed([cell[:100].casefold() for cell in cells])
