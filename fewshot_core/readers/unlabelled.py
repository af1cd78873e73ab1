"""Reads texts that are to be labelled. Every row is kept, and labels are not needed."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError
from ..core.rows import Row
from .checks import garbled
from .columns import Columns, choose_columns
from .formats.dispatch import load_bytes, read_table
from .labelled import field_columns
from .labels import label_key
from .table import Table, noted


@dataclass(frozen=True)
class Texts:
    rows: tuple[Row, ...]
    table: Table  # with all the file's columns, one record per row
    warnings: tuple[str, ...]


def read_texts(path: Path, columns: Columns, classes: Collection[str]) -> Texts:
    def doubt(guess: Table) -> bool:
        return columns == Columns() and _splits_sentences(guess, classes)

    table = read_table(load_bytes(path), path.name, columns.names, doubt)
    choice = choose_columns(table, columns)
    if choice.text is None or not table.records:
        raise InputError(
            f'No texts were found in {path.name}. Write one text a line, or name a column "text".', "query"
        )
    fields = field_columns(table, choice)
    if choice.label is not None:  # an unlabelled file's likeliest label may be a column that a template reads
        fields = {table.name(choice.label): choice.label} | fields
    rows = tuple(Row.of({name: record.cells[i] for name, i in fields.items()}) for record in table.records)
    warnings = [*table.warnings, *(w for w in choice.warnings if "as the label" not in w)]
    empty = [record.place for record, row in zip(table.records, rows, strict=True) if not row.text]
    warnings += noted("There is no text on {places}, so the label there means nothing.", table.unit, empty)
    warnings += garbled(rows, [record.place for record in table.records], table.unit)
    return Texts(rows, table, tuple(warnings))


def _splits_sentences(table: Table, classes: Collection[str]) -> bool:
    """Lines such as "Hi, my card broke" look labelled, but "Hi" is none of the classes."""
    if (table.has_columns and any(table.header)) or len(table.header) == 1 or table.format.startswith("tab-"):
        return False
    known = {label_key(label) for label in classes}
    labelled = sum(any(label_key(cell) in known for cell in record.cells) for record in table.records)
    numbered = all(record.cells[0].isdecimal() for record in table.records) and table.has_columns
    return not numbered and labelled < len(table.records) / 2
