"""Reads texts that are to be labelled. Every row is kept, and labels are not needed."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError
from ..core.lazy import cached_property
from ..core.notices import kind_of
from ..core.rows import Row, text_key
from .checks import garbled
from .choices import GUESS, Columns
from .columns import LABEL_DOUBT, Choice, choose_columns
from .formats.dispatch import read_table
from .labelled import chosen_columns, column_names, field_columns, row_of, text_columns, texts_taken
from .labels import label_key
from .table import Position, Table, counted, noted


@dataclass(frozen=True)
class Texts:
    table: Table  # with all the file's columns, one record per row
    choice: Choice
    wishes: Columns = GUESS

    @property
    def positions(self) -> tuple[Position, ...]:
        """Where each of `rows` stands in the file."""
        return tuple(record.position for record in self.table.records)

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        fields = self.fields
        return tuple(row_of(record, fields) for record in self.table.records)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        doubts = [warning for warning in self.choice.warnings if kind_of(warning) != LABEL_DOUBT]
        return (*self.table.warnings, *doubts, *review_texts(self.table, self.choice))

    @property
    def fields(self) -> dict[str, int]:
        """The column behind each field. The likeliest label is among them, as a template may read it."""
        fields = field_columns(self.table, self.choice)
        label = self.choice.label
        return fields if label is None else {self.table.name(label): label} | fields

    @property
    def columns(self) -> tuple[str, ...]:
        """The column names to choose among, which are none for a format without columns."""
        return column_names(self.table)

    @property
    def chosen(self) -> Columns:
        return chosen_columns(self.table, Choice(self.choice.text, self.choice.text_b, None), self.wishes)

    @property
    def summary(self) -> str:
        return self.summary_of(len(self.table.records))

    def summary_of(self, count: int) -> str:
        taken = f", with {texts_taken(self.table, self.choice)}" if len(self.columns) > 1 else ""
        return f"Read {counted(count, 'text')} from {self.table.format}{taken}."


def read_texts(
    source: Path | str | bytes, columns: Columns = GUESS, classes: Collection[str] = (), name: str = ""
) -> Texts:
    """Read a file, its bytes or pasted text. `classes` help to tell labelled lines from sentences."""

    def doubt(guess: Table) -> bool:
        is_chosen = any((columns.text, columns.text_b, columns.label))
        return not is_chosen and _splits_sentences(guess, classes)

    name = source.name if isinstance(source, Path) else name
    table = read_table(source, name, doubt=doubt, wishes=columns)
    choice = choose_columns(table, columns)
    if choice.text is None or not table.records:
        where = f" in {name}" if name else ""
        raise InputError(
            f'No texts were found{where}. Write one text a line, or name a column "text".', "query"
        )
    return Texts(table, choice, columns)


def review_texts(table: Table, choice: Choice) -> list[str]:
    numbers = [record.place for record in table.records]
    indices = text_columns(choice)
    texts = [" ".join(record.cells[index] for index in indices) for record in table.records]
    blank = [number for number, text in zip(numbers, texts, strict=True) if not text_key(text)]
    warnings = noted("blank-texts", "There is no text on {places}.", table.unit, blank)
    return warnings + garbled(texts, numbers, table.unit)


def _splits_sentences(table: Table, classes: Collection[str]) -> bool:
    """Return whether lines such as "Hi, my card broke" were split as if "Hi" were a label."""
    if (table.has_columns and any(table.header)) or len(table.header) == 1 or table.format.startswith("tab-"):
        return False
    known = {label_key(label) for label in classes}
    labelled = sum(any(label_key(cell) in known for cell in record.cells) for record in table.records)
    numbered = all(record.cells[0].isdecimal() for record in table.records) and table.has_columns
    return not numbered and labelled < len(table.records) / 2
