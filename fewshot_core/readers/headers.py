"""Finds which of a table's first rows is its header, if any is."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import median

from . import clues
from .formats import surveys
from .table import Record, trimmed

_DEPTH = 30
_MISSING = re.compile(r"(?i)n/?a|nan|null|none|unknown|missing|tbd|\W*")
_OPEN_QUESTION = re.compile(r"(?i)(what|why|how|any(thing)?|is there anything|please|tell us|describe)\b")
_VARIABLE = re.compile(r"Q\d+\w*|[^\W_]+_\w+")
_OWN_AFFAIRS = re.compile(r"(?i)\b(i|me|my)\b")


def find_header(rows: Sequence[Record], wanted: Collection[str] = ()) -> int | None:
    if (sure := find_sure_header(rows, wanted)) is not None:
        return sure
    for index in _first_full_rows(rows):
        row = rows[index]
        below = rows[index + 1 :]
        is_odd = _stands_out(row, below) or _asks(row, below)
        if is_numbering(row.cells) or (is_odd and is_unique(row, below)):
            return index
    return None


def find_sure_header(rows: Sequence[Record], wanted: Collection[str] = ()) -> int | None:
    """Find a row of familiar column names, such as "text" and "label", or of a survey's questions."""
    for index, row in enumerate(rows[:_DEPTH]):
        if surveys.header_rows(rows[index : index + 3]):
            return index
        names = list(filter(_could_be_name, row.cells))
        if clues.names_both(names) and not any(map(clues.is_numeric, row.cells[:2])) and _is_named(row, rows):
            return index
    for index in _first_full_rows(rows):
        row = rows[index]
        below = rows[index + 1 :]
        cells = [cell for cell in row.cells if cell]
        asked_for = any(is_given_name(cell, wanted) for cell in cells)
        # "review" and "review_text" are names; "great review" could as well be a text.
        known = any(" " not in cell and clues.has_role(cell) for cell in cells)
        if (asked_for or (known and all(map(_could_head, cells)))) and _is_named(row, rows):
            return index
        if is_survey_header(row, below):
            return index
    return None


def is_given_name(cell: str, wanted: Collection[str]) -> bool:
    """Return whether the user asked for this column name, or our own outputs use it."""
    return cell.casefold() in wanted or bool(re.fullmatch(r"(?i)label|column \d+", cell))


def is_survey_header(row: Record, below: Sequence[Record]) -> bool:
    """Return whether a row holds a survey's questions, and clearly not somebody's texts."""
    names = [cell for cell in row.cells if cell]
    if len(names) < 2 or not any(map(clues.is_question, names)):
        return False
    if any(map(clues.is_numeric, names)) or not is_unique(row, below):
        return False
    if len(below) < 2:
        return any(_could_be_name(name) and clues.is_bookkeeping(name) for name in names) and all(
            map(_could_head, names)
        )
    columns = _columns(row, below)
    all_ask = all(clues.is_question(name) and not _are_questions(values) for name, values in columns)
    return (all_ask and len(columns) > 1) or any(_heads_closed(name, values) for name, values in columns)


def is_numbering(cells: Sequence[str]) -> bool:
    """Return whether cells are the header "0,1" that pandas writes for columns without names."""
    filled = [cell for cell in cells if cell]
    return len(filled) > 1 and filled == [str(number) for number in range(len(filled))]


def row_key(cells: Sequence[str]) -> tuple[str, ...]:
    return trimmed([cell[:100].casefold() for cell in cells])


def is_unique(row: Record, rows: Sequence[Record]) -> bool:
    """Return whether no cell of a row comes again in its column, as a class called "question" would."""
    key = row_key(row.cells)
    if not key or {"text", "label"} <= set(key):
        return True
    others = [cells for other in clues.spread(rows, 500) if (cells := row_key(other.cells)) and cells != key]
    # Unquoted commas shift the columns, but leave the last one last.
    return not any(
        name and name == cell
        for cells in others
        for name, cell in [*zip(key, cells, strict=False), (key[-1], cells[-1])]
    )


def _is_named(row: Record, rows: Sequence[Record]) -> bool:
    """Return whether a row names its columns, even if one is named like a class, as in "comments,spam"."""
    return is_unique(row, rows) or any(
        clues.text_weight(name) >= 3
        and clues.word_count(name) <= 2
        and name.casefold() not in map(str.casefold, values)
        and median(map(clues.word_count, values)) > 2 * clues.word_count(name)
        for name, values in _columns(row, [other for other in rows if other.place > row.place])
    )


def _could_be_name(cell: str) -> bool:
    return clues.looks_like_label(cell) and clues.word_count(cell) <= 4 and not clues.is_numeric(cell)


def _could_head(cell: str) -> bool:
    return _could_be_name(cell) or (clues.is_question(cell) and not _OWN_AFFAIRS.search(cell))


def _first_full_rows(rows: Sequence[Record]) -> list[int]:
    """Return where a header may be: the first row about as wide as the rest, or one after a gap."""
    filled = [sum(map(bool, row.cells)) for row in rows[:200]]
    if not filled:
        return []
    usual = Counter(filled).most_common(1)[0][0]
    full = [index for index, count in enumerate(filled[:_DEPTH]) if count >= min(usual, 2)]
    after_gap = [index for index in full[1:5] if rows[index].place > rows[index - 1].place + 1]
    as_wide = [index for index in full[:5] if filled[index] >= usual - 1]
    return list(dict.fromkeys(full[:1] + as_wide[:1] + after_gap[:1]))


def _columns(row: Record, below: Sequence[Record]) -> list[tuple[str, list[str]]]:
    """Return each name that has values under it, with a sample of them."""
    sample = clues.spread(below, 200)
    columns = [
        (name, [other.cells[index] for other in sample if index < len(other.cells) and other.cells[index]])
        for index, name in enumerate(row.cells)
    ]
    return [(name, values) for name, values in columns if name and values]


def _heads_figures(name: str, values: Sequence[str]) -> bool:
    """Return whether words stand above numbers, dates or ids."""
    are_figures = len(values) > 1 and clues.share(map(clues.is_figure, values)) >= 0.9
    return are_figures and not clues.is_figure(name) and not _MISSING.fullmatch(name)


def _heads_closed(name: str, values: Sequence[str]) -> bool:
    """Return whether words stand above figures, or a sentence above a few short answers that repeat."""
    are_choices = clues.repetition(values) >= 0.4 and all(map(clues.looks_like_label, values))
    return _heads_figures(name, values) or (are_choices and clues.word_count(name) > 6)


def _are_questions(values: Sequence[str]) -> bool:
    return clues.share(value.endswith(("?", "？")) for value in values) > 0.25


def _stands_out(row: Record, below: Sequence[Record]) -> bool:
    """Return whether a row of unfamiliar names is unlike the data under it."""
    names = [cell for cell in row.cells if cell]
    if len(below) < 2 or any(map(clues.is_numeric, names)):
        return False
    columns = _columns(row, below)
    if len(names) > 1 and any(_heads_figures(name, values) for name, values in columns):
        return True
    if not all(map(_could_be_name, names)):
        return sum(_heads_closed(name, values) for name, values in columns) > 1
    longer = []
    telling = False
    for name, values in columns:
        if len(values) > 1 and all(map(clues.is_numeric, values)):
            return True
        longer.append(median(map(clues.word_count, values)) >= max(3, 2 * clues.word_count(name)))
        only_word = clues.word_count(name) == 1 and len(values) > 3 and min(map(clues.word_count, values)) > 2
        telling |= only_word or clues.repetition(values) >= 0.4
    if len(columns) == 1:
        name = columns[0][0]
        return (
            all(longer)
            and len(below) > 2
            and (clues.text_weight(name) > 1 or bool(_VARIABLE.fullmatch(name)))
        )
    return len(longer) > 1 and (all(longer) or (any(longer) and telling))


def _asks(row: Record, below: Sequence[Record]) -> bool:
    """Return whether a row asks a question, and the rows under it hold answers."""
    columns = _columns(row, below)
    asked = [name for name, values in columns if clues.is_question(name) and not _are_questions(values)]
    if len(below) < 2 or not asked or not all(_could_head(cell) for cell in row.cells if cell):
        return False
    if len(columns) == 1:
        return bool(_OPEN_QUESTION.match(asked[0])) and asked[0].endswith(("?", "？", ":"))
    # Beside it stands a name that is none of its column's few values, or one that is known.
    return any(
        clues.repetition(values) >= 0.3
        or clues.is_bookkeeping(name)
        or clues.has_role(name)
        or clues.is_about_a_person(name)
        for name, values in columns
        if name != asked[0]
    )
