"""Reads CSV and TSV, including rows whose text holds the separator without quotes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ...core.cells import unguarded
from ...core.errors import InputError
from ...core.limits import MAX_TEXT_CHARACTERS
from .. import clues
from ..columns import choose_columns
from ..grid import build_table, with_rows
from ..headers import find_header, find_sure_header
from ..table import Position, Record, Sheet, Table, check_size, clean, noted, trimmed, wrong_width
from .quoting import Dialect, SplitRow, split_rows

DELIMITERS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar"}
ONE_COLUMN = Dialect("\x1f")  # its quotes count, and its commas separate nothing
_SAMPLE_ROWS = 500
_AFTER_PUNCTUATION = re.compile(r" |\d{3} ")  # as in "yes, please" and "1,000 times"


def sample_rows(text: str, dialect: Dialect) -> list[Record]:
    return _records(islice(split_rows(text, dialect), _SAMPLE_ROWS))


def header_fit(rows: Sequence[Record], wanted: Collection[str]) -> float:
    """Score how well rows match their header, or return 0 if they have no header beyond doubt."""
    header_at = find_sure_header(rows, wanted)
    if header_at is None or len(names := rows[header_at].cells) < 2:
        return 0
    widths = [len(row.cells) for row in rows[header_at + 1 :]] or [len(names)]
    if clues.share([width > 1 for width in widths]) < 0.3:
        return 0
    return 1 + clues.share([width == len(names) for width in widths])


def is_written_as_table(text: str, dialect: Dialect) -> bool:
    """Return whether a program wrote these lines: the cells line up, and no separator is punctuation."""
    lines = list(islice(split_rows(text, dialect), _SAMPLE_ROWS))
    width, count = Counter(len(line.cells) for line in lines).most_common(1)[0] if lines else (0, 0)
    is_tight = (not any(map(_AFTER_PUNCTUATION.match, line.written[1:])) for line in lines)
    return width > 1 and count >= max(3, 0.9 * len(lines)) and clues.share(is_tight) >= 0.9


def is_quoted_column(text: str, is_named_csv: bool) -> bool:
    """Return whether lines are one column as a spreadsheet saves it, quoted only where needed."""
    lines = list(islice(split_rows(text, ONE_COLUMN), 10 * _SAMPLE_ROWS))
    if not any(line.quoted for line in lines) or any(line.stray for line in lines[:-1]):
        return False
    needs_quotes = [bool(re.search('[,"\n]', line.cells[0])) for line in lines]
    are_quoted = [bool(line.quoted) for line in lines]
    return is_named_csv or are_quoted == needs_quotes or (all(are_quoted) and len(lines) > 1)


def read_delimited(
    text: str,
    dialect: Dialect,
    wanted: Collection[str] = (),
    first_line: int = 1,
    may_have_header: bool = True,
) -> Table:
    lines: list[SplitRow] = []
    cells = 0
    for line in split_rows(text, dialect, first_line):
        lines.append(line)
        check_size(len(lines), cells=(cells := cells + len(line.cells)))
    separator = DELIMITERS.get(dialect.delimiter)
    format = f"{separator}-separated text" if separator else "delimited text"
    format = "a single column" if dialect == ONE_COLUMN else format
    rows = _records(lines)
    header_at = find_header(rows, wanted) if may_have_header else None
    if header_at is None and rows and len(rows[0].cells) == 2 and find_header(_ends(rows)) == 0:
        header_at = 0
    start = 0 if header_at is None else header_at + 1
    body = lines[start:]
    names = ("",) * _usual_width(body, dialect) if header_at is None else rows[header_at].cells
    if header_at is not None and _has_row_names(rows[start:], len(names)):
        names = ("", *names)
        rows[header_at] = replace(rows[header_at], cells=names, written=())

    layout = _layout_of(rows[start:], names, dialect)
    mended, warnings = _fit_rows(body, rows[start:], layout)
    table = build_table(format, rows[:start] + mended, header_at, "line", wanted).warned(*warnings)
    sheets = tuple(replace(sheet, length=_row_count(text, lines, first_line)) for sheet in table.sheets)
    return replace(table, layout=layout, sheets=sheets)


def _row_count(text: str, lines: Sequence[SplitRow], first_line: int) -> int:
    """Count a text's rows, including empty ones. A line break inside a cell ends no row."""
    last = lines[-1] if lines else SplitRow(first_line, 1, [], [])
    inside_cells = last.number - first_line + 1 - last.row + "".join(last.cells).count("\n")
    return text.count("\n") - inside_cells


class _Layout(NamedTuple):
    dialect: Dialect
    names: tuple[str, ...]  # as they are written
    text: int | None
    label: int | None
    labels: Collection[str]  # by which a row with too many cells is mended
    ends_in_separator: bool

    def end_of_rows(self, text: str) -> int:
        """Stop at the first quote that is left open, unless it is too far back to begin a text."""
        starts = [0, *(line_break.end() for line_break in re.finditer("\n", text))]
        unclosed = (starts[line.number - 1] for line in split_rows(text, self.dialect) if line.stray)
        return next((at for at in unclosed if len(text) - at < MAX_TEXT_CHARACTERS and at), len(text))

    def read(self, text: str, first_line: int, header: tuple[str, ...]) -> Table:
        lines = list(split_rows(text, self.dialect, first_line))
        rows, warnings = _fit_rows(lines, _records(lines), self)
        sheet = Sheet("", rows, length=_row_count(text, lines, first_line))
        return with_rows(Table("", header, (), sheets=(sheet,)), rows, self.names).warned(*warnings)


def _records(lines: Iterable[SplitRow]) -> list[Record]:
    return [
        Record.of(line.number, tuple(map(unguarded, line.cells)), Position("", line.row)) for line in lines
    ]


def _ends(rows: Sequence[Record]) -> list[Record]:
    """Keep each row's first and last cell, which show two columns in spite of unquoted commas."""
    return [Record(row.place, (row.cells[0], row.cells[-1])) for row in rows]


def _has_row_names(rows: Sequence[Record], width: int) -> bool:
    """Return whether each row starts with a number that has no header cell, as R writes it."""
    numbered = all(len(row.cells) == width + 1 and row.cells[0].isdecimal() for row in rows)
    return numbered and len({row.cells[0] for row in rows}) == len(rows) > 1


def _usual_width(lines: Sequence[SplitRow], dialect: Dialect) -> int:
    widths = Counter(len(line.cells) for line in lines if len(line.cells) > 1)
    if not widths:
        return 1
    wide = [_splits_a_sentence(line) for line in lines if len(line.cells) > 2]
    if dialect.delimiter in ",;" and clues.share(wide) >= (0.5 if len(widths) > 1 else 1):
        return 2
    return min(width for width, count in widths.items() if count >= max(widths.values()) / 4)


def _splits_a_sentence(line: SplitRow) -> bool:
    """Return whether a line's separators look like punctuation, since a space follows them."""
    numbers = sum(clues.is_numeric(cell.strip()) for cell in (line.cells[0], line.cells[-1]))
    spaced = sum(bool(_AFTER_PUNCTUATION.match(cell)) for cell in line.written[1:])
    return not line.quoted and numbers < 2 and spaced >= len(line.cells) - 2


def _layout_of(rows: Sequence[Record], names: tuple[str, ...], dialect: Dialect) -> _Layout:
    width = len(names)
    ends_in_separator = clues.share([len(row.cells) > width and not row.cells[-1] for row in rows]) > 0.5
    rows = _without_empty_ends(rows, width) if ends_in_separator else rows
    regular = [row for row in rows if len(row.cells) == width]
    if width == 2 and len(regular) < max(10, len(rows) / 2):
        ends = _ends([row for row in rows if len(row.cells) > 1])
        regular = ends if clues.repetition([row.cells[1] for row in regular]) < 0.4 else regular
    guess = choose_columns(Table("", names, tuple(regular)))
    labels = set() if guess.label is None else {row.cells[guess.label].casefold() for row in regular} - {""}
    return _Layout(dialect, names, guess.text, guess.label, labels, ends_in_separator)


def _without_empty_ends(rows: Sequence[Record], width: int) -> list[Record]:
    return [row.with_cells(trimmed(row.cells, min(width, len(row.cells)))) for row in rows]


def _fit_rows(
    lines: Sequence[SplitRow], rows: Sequence[Record], layout: _Layout
) -> tuple[list[Record], list[str]]:
    """Bring rows to the table's width, and warn of those that did not have it."""
    dialect, names, text, label, labels, ends_in_separator = layout
    width = len(names)
    rows = _without_empty_ends(rows, width) if ends_in_separator else rows
    separator = DELIMITERS.get(dialect.delimiter, "separator")
    fitted = []
    joined = []
    cut = []
    short = []
    for line, row in zip(lines, rows, strict=True):
        cells = row.cells
        if label is not None and _swallows_rows(line, dialect, label, width, labels):
            raise InputError(
                f"A quote mark on line {line.number} is not closed, so the lines after it became part of "
                "its text. Close the quote, or remove it."
            )
        if len(cells) > width:
            in_place = label is not None and cells[label].casefold() in labels
            if in_place and label is not None and cells[label + 1].casefold() in labels:
                raise InputError(
                    f"Line {line.number} seems to have several labels in cells of their own. Write them "
                    'as "a; b" in one cell, or put the text in double quotes if that word belongs to it.'
                )
            text_is_quoted = text is not None and line.cells[text] != line.written[text]
            if not any(cells[width:]) and (in_place or label is None):
                cells = cells[:width]
            elif in_place and (text_is_quoted or (label or 0) > (text or 0)):
                cells = cells[:width]
                row = replace(row, written=row.written or row.cells)
                cut.append(line.number)
            else:
                if text is not None:
                    end = text + len(cells) - width + 1
                    whole = clean(dialect.delimiter.join(line.written[text:end]))
                    cells = (*cells[:text], whole, *cells[end:])
                found = label is not None and (not cells[label] or cells[label].casefold() in labels)
                if text is None or (width > 2 and not found):
                    cure = f"Put double quotes around any text that contains a {separator}."
                    raise wrong_width(line.number, len(line.cells), width, cure)
                row = replace(row, written=())
                joined.append(line.number)
        elif len(cells) < width and label is not None and label < len(cells) > 1 and all(names[len(cells) :]):
            short.append(line.number)
        fitted.append(row.with_cells(cells))

    rejoined = f"A {separator} outside quotes was taken as part of the text on {{places}}."
    stray = "A quote mark opens a cell but does not close it on {places}. It was kept as part of the text."
    return fitted, [
        *noted("rejoined-texts", rejoined, "line", joined if any(names) or width > 2 else []),
        *noted("surplus-cells", "Cells beyond the last column were ignored on {places}.", "line", cut),
        *noted(
            "missing-cells",
            "Some cells are missing, so check the text and the label on {places}.",
            "line",
            short,
        ),
        *noted("stray-quotes", stray, "line", [line.number for line in lines if line.stray]),
    ]


def _swallows_rows(line: SplitRow, dialect: Dialect, label: int, width: int, labels: Collection[str]) -> bool:
    """Return whether the lines of a quoted cell are rows by themselves, with known labels."""
    if not any("\n" in cell for cell in line.cells):
        return False
    written = dialect.delimiter.join(line.written)
    rows = [piece.split(dialect.delimiter) for piece in written.split("\n") if piece.strip()]
    if any(len(cells) < width for cells in rows):
        return False
    position = label if label < width / 2 else label - width
    return sum(cells[position].strip().casefold() in labels for cells in rows) > 1
