"""Writes the user's own table, row for row, with our columns on its right."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path, PurePath
from typing import BinaryIO

from ...core.cells import Cell
from ...core.errors import InputError, StoreError
from ...core.writing.sheet_xml import AddedColumns, column_letters
from ...core.writing.spreadsheet import FIRST_SHEET, Rows, check_table, is_workbook, write_delimited
from ...core.writing.workbook import Sheet, write_workbook
from ...core.writing.workbook_copy import WorkbookCopy, is_xlsx
from ...readers import FileRow, Position
from ...readers.formats.workbook import sheet_rows
from ...readers.streaming import TextStream
from ..classifier import Classifier
from ..file_labelling import Piece
from .checked import CheckedRows
from .columns import OurColumns, coded_rows

_LONGEST_TITLE = 31  # of a sheet, in Excel


@dataclass(frozen=True)
class Question:
    """One column of texts, with its labels. `pieces` is consumed once, as the rows are written."""

    texts: TextStream
    classifier: Classifier
    checked: CheckedRows
    pieces: Iterable[Piece]
    shares_sheet: Callable[[], Rows] = list  # called when every piece is written


class CodedTable:
    """A file with one or more coded questions, to be written in the format that `name` ends in.

    Making one refuses what could not be written, so make it before the long work. `original` is the file's
    content. If that is an .xlsx workbook, a workbook is written as a copy of it.
    """

    def __init__(self, questions: Sequence[Question], name: str | PurePath, original: bytes = b"") -> None:
        self._name = name
        self._original = original
        self._texts = questions[0].texts
        taken = [column for question in questions for column in question.texts.header]
        self._feeds: list[_Feed] = []
        for question in questions:
            self._feeds.append(_Feed(question, taken, is_workbook(name)))
            taken += self._feeds[-1].columns.names
        sheets = dict.fromkeys(title for feed in self._feeds for title in feed.header_rows)
        self._copy = WorkbookCopy(original, sheets) if is_workbook(name) and is_xlsx(original) else None
        if not self._copy and any(feed.header_rows != self._feeds[0].header_rows for feed in self._feeds):
            raise InputError(
                "These questions are on different sheets, which only a copy of an .xlsx file can hold. "
                "Download each by itself."
            )
        check_table(name, () if self._copy else (row.cells for row in self._texts.file_rows()))

    def write(self, file: BinaryIO, scratch: Path | None = None) -> None:
        """Write the table. `scratch` is as for `write_workbook`."""
        if self._copy:
            added = {title: self._added_to(title) for title in self._copy.extents}
            self._copy.write(file, added, partial(self._shares_sheets, self._copy.titles))
        elif is_workbook(self._name):
            write_workbook(file, self._new_sheets(), scratch)
        else:
            write_delimited(file, self._name, self.rows())

    def rows(self) -> Iterator[list[Cell]]:
        """Yield the file as one table. Several sheets go under one header, with a column that names each."""
        if len(self._feeds[0].header_rows) == 1:
            yield from self._extended(self._texts.file_rows(), self._texts.file_width)
        else:
            records = (FileRow(entry.position, entry.cells, "record") for entry in self._texts.entries())
            yield from self._extended(records, len(self._texts.header), has_header=False)
        for feed in self._feeds:
            feed.finish()

    def _extended(self, rows: Iterable[FileRow], width: int, has_header: bool = True) -> Iterator[list[Cell]]:
        """Yield `rows` with our cells. A file without a header gets one, or our columns had no names."""
        names = [name for feed in self._feeds for name in feed.columns.names]
        if not (has_header and all(self._feeds[0].header_rows.values())):
            yield [*_padded(self._texts.header[:width], width), *names]
        for position, cells, kind in rows:
            ours = names if kind == "header" else _cells_at(self._feeds, position)
            yield [*_padded(cells, width), *ours]

    def _new_sheets(self) -> Iterator[Sheet]:
        """Yield the sheets of a new workbook. One of an older format gives the values of all its sheets."""
        coded = self._feeds[0].header_rows
        every_sheet = {}
        if "" not in coded:
            with suppress(InputError):  # it was inside an archive
                every_sheet = sheet_rows(self._original)
        titles = list(dict.fromkeys([*every_sheet, *coded]))
        for title in titles:
            if title in coded:
                own = (row for row in self._texts.file_rows() if row.position.sheet == title)
                rows: Rows = self._extended(own, self._texts.file_width)
            else:
                cells = {record.position.row: record.written or record.cells for record in every_sheet[title]}
                rows = [cells.get(number, ()) for number in range(1, max(cells) + 1)]
            yield title[:_LONGEST_TITLE] or FIRST_SHEET, rows
        yield from self._shares_sheets(titles)

    def _added_to(self, title: str) -> AddedColumns:
        feeds = [feed for feed in self._feeds if title in feed.header_rows]
        return AddedColumns(
            names=[name for feed in feeds for name in feed.columns.names],
            header_row=feeds[0].header_rows[title],
            cells_of=lambda row: _cells_at(feeds, Position(title, row)),
        )

    def _shares_sheets(self, titles: Sequence[str]) -> Iterator[Sheet]:
        taken = {title.casefold() for title in titles}
        numbered = ("Shares" if number == 1 else f"Shares {number}" for number in count(1))
        free = (title for title in numbered if title.casefold() not in taken)
        for feed in self._feeds:
            feed.finish()
            if rows := list(feed.question.shares_sheet()):
                yield next(free), [*rows, [], *self._legend(feed)]

    def _legend(self, feed: "_Feed") -> Iterator[list[Cell]]:
        """Yield a line on each of a question's columns, with the letter under which it stands."""
        title = next(iter(feed.header_rows))
        first = (self._copy.extents[title].columns if self._copy else self._texts.file_width) + 1
        for earlier in self._feeds[: self._feeds.index(feed)]:
            first += len(earlier.columns.names) if title in earlier.header_rows else 0
        yield [f'The columns that were added for "{feed.question.texts.chosen.text or "text"}":']
        for number, (name, meaning) in enumerate(feed.columns.meanings.items(), first):
            yield [name, f"Column {column_letters(number)}. {meaning}"]


class _Feed:
    """Hands out one question's cells, as the file's rows go by in order."""

    def __init__(self, question: Question, taken: Sequence[str], has_marks: bool) -> None:
        self.question = question
        classifier = question.classifier
        is_marked = has_marks and classifier.is_multi_label
        marked = question.checked.classes(classifier.classes) if is_marked else []
        self.columns = OurColumns(taken, bool(question.checked), marked, classifier.classes)
        self.header_rows: dict[str, int | None] = {}  # by the title of each sheet that holds the texts
        for row in question.texts.file_rows():
            self.header_rows.setdefault(row.position.sheet, None)
            if row.kind == "header":
                self.header_rows[row.position.sheet] = row.position.row
        self._rows = self._coded()
        self._waiting: tuple[Position, list[Cell]] | None = None

    def cells_at(self, position: Position) -> list[Cell]:
        self._waiting = self._waiting or next(self._rows, None)
        if self._waiting is None or self._waiting[0] != position:
            return [None] * len(self.columns.names)
        cells = self._waiting[1]
        self._waiting = None
        return cells

    def finish(self) -> None:
        """Let the run end. A row that is left over would be a label lost, so that is an error."""
        if left := self._waiting or next(self._rows, None):
            raise StoreError(f"Row {left[0].row:,} changed while the file was labelled. Label it again.")

    def _coded(self) -> Iterator[tuple[Position, list[Cell]]]:
        for piece in self.question.pieces:
            for entry, row in zip(piece.entries, coded_rows(piece, self.question.checked), strict=True):
                yield entry.position, self.columns.cells(row)


def _cells_at(feeds: Sequence[_Feed], position: Position) -> list[Cell]:
    return [cell for feed in feeds for cell in feed.cells_at(position)]


def _padded(cells: Sequence[str], width: int) -> list[Cell]:
    return [*cells, *[None] * (width - len(cells))]
