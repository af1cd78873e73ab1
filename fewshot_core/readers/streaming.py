"""Reads a file's texts one at a time, so that memory does not grow with the file.

The start of a long file decides its header, columns and syntax. The rest is read by those decisions, a block
at a time. A format without a `layout` is read whole.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TextIO

from ..core.errors import InputError
from ..core.limits import MAX_FILE_BYTES
from ..core.notices import kind_of
from ..core.rows import Row
from .choices import GUESS, Columns
from .decoding import encoding_of
from .formats.dispatch import normalised
from .labelled import row_of
from .table import NO_POSITION, FileRow, Position, RowsWarning, Table, trimmed
from .unlabelled import Texts, read_texts, review_texts

START_BYTES = 2**18
_LONGEST_LINE = 2**22


@dataclass(frozen=True)
class Entry:
    place: int
    cells: tuple[str, ...]
    row: Row
    position: Position = NO_POSITION


@dataclass(frozen=True)
class TextStream:
    header: tuple[str, ...]
    unit: str  # what a place counts
    count: int
    warnings: tuple[str, ...]
    summary: str
    entries: Callable[[], Iterator[Entry]]  # from the start, at every call
    file_rows: Callable[[], Iterator[FileRow]] = lambda: iter(())  # see `Table.file_rows`
    file_width: int = 0  # the columns that the file uses; new columns go after them
    chosen: Columns = GUESS
    columns: tuple[str, ...] = ()  # the names to choose among

    @classmethod
    def of(cls, texts: Texts, later: Callable[[], Iterator[Table]] = lambda: iter(())) -> "TextStream":
        """Make a stream of `texts`, and of the blocks that `later` yields after them."""
        start = texts.table
        count = len(texts.table.records)
        warnings = list(texts.warnings)
        file_width = start.file_width
        for block in later():
            count += len(block.records)
            file_width = max(file_width, block.file_width)
            start = replace(start, header=block.header)  # JSON records may bring new keys
            for warning in (*block.warnings, *review_texts(block, texts.choice)):
                _add(warning, warnings)
        fields = Texts(start, texts.choice).fields
        width = len(start.header)

        def blocks() -> Iterator[tuple[Table, int]]:
            rows_above = 0
            for block in chain([start], later()):
                yield block, rows_above
                rows_above += sum(sheet.length for sheet in block.sheets)

        def entries() -> Iterator[Entry]:
            for block, rows_above in blocks():
                for record in block.records:
                    if len(record.cells) < width:
                        record = record.with_cells(trimmed(record.cells, width))
                    position = Position(record.position.sheet, rows_above + record.position.row)
                    yield Entry(record.place, record.cells, row_of(record, fields), position)

        def file_rows() -> Iterator[FileRow]:
            for block, rows_above in blocks():
                for (sheet, row), cells, kind in block.file_rows():
                    if kind == "header" and width > len(texts.table.header):
                        cells = start.header
                    yield FileRow(Position(sheet, rows_above + row), cells, kind)

        header = tuple(map(start.name, range(width)))
        summary = texts.summary_of(count)
        return cls(
            header,
            start.unit,
            count,
            tuple(warnings),
            summary,
            entries,
            file_rows,
            file_width,
            texts.chosen,
            texts.columns,
        )


def stream_texts(path: Path, columns: Columns = GUESS, classes: Collection[str] = ()) -> TextStream:
    with suppress(OSError, UnicodeError, _NotInBlocks):  # reading it whole says what is wrong, if anything is
        if path.is_file() and path.stat().st_size > 2 * START_BYTES:
            return _in_blocks(path, columns, classes)
    return TextStream.of(read_texts(path, columns, classes))


class _NotInBlocks(Exception):
    pass


def _in_blocks(path: Path, columns: Columns, classes: Collection[str]) -> TextStream:
    try:
        with path.open("rb") as file:
            first_bytes = file.read(START_BYTES) + file.readline(_LONGEST_LINE)
        encoding, warnings = encoding_of(first_bytes, columns.encoding)
        with path.open(encoding=encoding, newline="") as file:
            start = _next_lines(file)
        # A quoted cell may have been cut, which only the file's own syntax can tell.
        guess = read_texts(_before_open_quote(start), columns, classes, path.name)
        if guess.table.layout is None:
            raise _NotInBlocks
        end = guess.table.layout.end_of_rows(start)
        texts = read_texts(start[:end], columns, classes, path.name)
    except InputError as error:
        raise _NotInBlocks from error
    texts = replace(texts, table=texts.table.warned(*warnings))
    try:
        return TextStream.of(texts, lambda: _blocks(path, encoding, texts.table, end))
    except InputError as error:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise
        raise _NotInBlocks from error


def _blocks(path: Path, encoding: str, table: Table, end: int) -> Iterator[Table]:
    """Yield the blocks that follow the first `end` characters, which `table` was read from."""
    if (layout := table.layout) is None:
        raise _NotInBlocks
    with path.open(encoding=encoding, newline="") as file:
        text = _next_lines(file)
        line = 1
        while text[end:] + (more := _next_lines(file)):
            line += text.count("\n", 0, end)
            text = text[end:] + more
            end = layout.end_of_rows(text) if more else len(text)
            table = layout.read(text[:end], line, table.header)
            yield table


def _next_lines(file: TextIO) -> str:
    text = file.read(START_BYTES)
    end = file.readline(_LONGEST_LINE)
    if len(end) == _LONGEST_LINE:
        raise _NotInBlocks
    return normalised(text + end)


def _before_open_quote(text: str) -> str:
    end = len(text)
    quotes = text.count('"')
    while quotes % 2 and end > len(text) / 2:
        line_start = text.rfind("\n", 0, end - 1) + 1
        quotes -= text.count('"', line_start, end)
        end = line_start
    return text if quotes % 2 else text[:end]


def _add(warning: str, warnings: list[str]) -> None:
    for at, earlier in enumerate(warnings):
        if kind_of(earlier) == kind_of(warning):
            if isinstance(earlier, RowsWarning) and isinstance(warning, RowsWarning):
                warnings[at] = earlier.joined(warning)
            return
    warnings.append(warning)
