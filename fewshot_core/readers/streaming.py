"""A file's texts, one at a time, so that memory does not grow with the file.

The readers say what the start of a large file means. Where a plain parser gives the very same rows there,
and finds nothing irregular further on, it reads the file. Any other file is read whole.
"""

import csv
import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from ..core.cells import unguarded
from ..core.errors import InputError
from ..core.rows import Row
from . import Columns
from .table import clean, noted
from .unlabelled import Texts, read_texts

START_BYTES = 2**18

Cells = tuple[str, ...]
# Given a file and its columns' names, each row's line and cells. Raises ValueError at anything irregular.
Parser = Callable[[TextIO, Cells], Iterator[tuple[int, Cells]]]


@dataclass(frozen=True)
class Entry:
    place: int
    cells: Cells
    row: Row


@dataclass(frozen=True)
class TextStream:
    header: Cells
    unit: str  # what a place counts
    count: int
    warnings: tuple[str, ...]
    entries: Callable[[], Iterator[Entry]]  # from the start, at every call

    @classmethod
    def of(cls, texts: Texts) -> "TextStream":
        table = texts.table

        def entries() -> Iterator[Entry]:
            return (Entry(r.place, r.cells, row) for r, row in zip(table.records, texts.rows, strict=True))

        header = tuple(table.name(index) for index in range(len(table.header)))
        return cls(header, table.unit, len(texts.rows), texts.warnings, entries)


def stream_texts(path: Path, columns: Columns, classes: Collection[str]) -> TextStream:
    with suppress(OSError, InputError):  # reading it whole says what is wrong
        if path.is_file() and path.stat().st_size > 2 * START_BYTES:
            start = TextStream.of(_read_start(path, columns, classes))
            for parser in _PARSERS:
                with suppress(ValueError, csv.Error, RecursionError):
                    return _continued(start, path, parser)
    return TextStream.of(read_texts(path, columns, classes))


def _read_start(path: Path, columns: Columns, classes: Collection[str]) -> Texts:
    with path.open("rb") as file:
        lines = file.read(START_BYTES).splitlines(keepends=True)[:-1]
    if path.suffix.lower() == ".csv":  # never cut inside a quoted cell
        quotes = sum(line.count(b'"') for line in lines)
        while quotes % 2:
            quotes -= lines.pop().count(b'"')
    with TemporaryDirectory() as folder:
        (copy := Path(folder) / path.name).write_bytes(b"".join(lines))
        return read_texts(copy, columns, classes)


def _continued(start: TextStream, path: Path, parser: Parser) -> TextStream:
    known = list(start.entries())
    fields = {name: _column_of(name, known, start.header) for name, _ in known[0].row.fields}

    def entries() -> Iterator[Entry]:
        with path.open(encoding="utf-8-sig") as file:
            for place, cells in parser(file, start.header):
                yield Entry(place, cells, Row.of({name: cells[column] for name, column in fields.items()}))

    if list(islice(entries(), len(known))) != known:
        raise ValueError("the readers understand it otherwise")
    count, empty = 0, []
    for count, entry in enumerate(entries(), 1):
        if count > len(known) and not entry.row.text:
            empty.append(entry.place)
    later = noted("There is no text on {places}, so the label there means nothing.", start.unit, empty)
    return TextStream(start.header, start.unit, count, (*start.warnings, *later), entries)


def _column_of(field: str, entries: Sequence[Entry], header: Cells) -> int:
    fitting = [i for i in range(len(header)) if all(e.cells[i] == e.row.get(field) for e in entries)]
    (column,) = [i for i in fitting if header[i] == field] or fitting  # a ValueError where that is unclear
    return column


def _delimited(delimiter: str, file: TextIO, header: Cells) -> Iterator[tuple[int, Cells]]:
    rows = csv.reader(file, delimiter=delimiter, strict=True)
    if tuple(map(clean, next(rows))) != header:
        raise ValueError("no header")
    place = rows.line_num + 1
    for cells in (tuple(unguarded(clean(cell)) for cell in row) for row in rows):
        if any(cells):
            if len(cells) != len(header) or cells == header:
                raise ValueError("a ragged row, or a second header")
            yield place, cells
        place = rows.line_num + 1


def _json_lines(file: TextIO, header: Cells) -> Iterator[tuple[int, Cells]]:
    for place, line in enumerate(file, 1):
        if line.strip():
            record = json.loads(line)
            is_flat = isinstance(record, dict) and not any(
                isinstance(v, list | dict) for v in record.values()
            )
            if not (is_flat and record.keys() <= set(header)):
                raise ValueError("a nested record, or a new key")
            yield place, tuple(clean(record.get(name)) for name in header)


def _lines(file: TextIO, header: Cells) -> Iterator[tuple[int, Cells]]:
    if len(header) != 1:
        raise ValueError("several columns")
    return ((place, (text,)) for place, line in enumerate(file, 1) if (text := clean(line)))


_PARSERS: tuple[Parser, ...] = (*(partial(_delimited, mark) for mark in ",\t;|"), _json_lines, _lines)
