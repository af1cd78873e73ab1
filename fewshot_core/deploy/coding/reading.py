"""Reads a file to label, and its checked rows, by the columns that were settled earlier."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ...core.rows import Example, Origin, Row
from ...readers import Columns, FileRow, NoSuchColumn, Position, read_file
from ...readers.streaming import Entry, TextStream, stream_texts
from ..classifier import Classifier

T = TypeVar("T")


def read_unlabelled(path: Path, wishes: Columns, classifier: Classifier) -> TextStream:
    """Read the columns that `wishes` names, or else those that the classifier was trained on."""
    remembered = classifier.columns
    text_b = remembered.get("text_b") if classifier.answerer.is_pair else ""
    earlier = [] if wishes.text and text_b else [Columns(remembered.get("text"), text_b)]
    return preferring(earlier, wishes, lambda columns: stream_texts(path, columns, classifier.classes))


def read_checked(
    path: Path, wishes: Columns, classifier: Classifier, texts: TextStream
) -> tuple[list[Example], list[str]]:
    """Return the rows of a file that a person labelled, as a random sample, and the reader's warnings.

    The text column is that of `texts`, and the label column is `label`, wherever the file has them.
    """
    wishes = replace(wishes.for_another_file(), multi_label=classifier.is_multi_label or None)
    same_texts = Columns(texts.chosen.text, texts.chosen.text_b)
    earlier = [replace(same_texts, label="label"), same_texts]
    reading = preferring(earlier, wishes, lambda columns: read_file(path, columns, classifier.classes))
    checked = [replace(example, origin=Origin.RANDOM) for example in classifier.as_spelled(reading.rows)]
    return checked, list(reading.warnings)


def preferring(earlier: Sequence[Columns], wishes: Columns, read: Callable[[Columns], T]) -> T:
    """Read with the first of the `earlier` choices whose columns the file has. `wishes` always hold."""
    for choice in earlier:
        with suppress(NoSuchColumn):
            return read(Columns(**choice.as_dict() | wishes.as_dict()))
    return read(wishes)


def stream_of(rows: Sequence[Row], titles: dict[str, str]) -> TextStream:
    """Present rows that come from no file as a table. `titles` names the column of each field to show."""
    header = tuple(titles.values())
    entries = [
        Entry(number, tuple(row.get(name) or "" for name in titles), row, Position("", number + 1))
        for number, row in enumerate(rows, 1)
    ]

    def file_rows() -> Iterator[FileRow]:
        yield FileRow(Position("", 1), header, "header")
        yield from (FileRow(entry.position, entry.cells, "record") for entry in entries)

    return TextStream(
        header=header,
        unit="row",
        count=len(entries),
        warnings=(),
        summary="",
        entries=lambda: iter(entries),
        file_rows=file_rows,
        file_width=len(header),
        chosen=Columns(titles.get("text"), titles.get("text_b", "")),
    )
