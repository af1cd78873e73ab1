"""Reads labelled examples from pasted text, a file or the page's editable table."""

from collections.abc import Collection, Sequence
from pathlib import Path

from ..core.errors import InputError
from . import clues
from .choices import GUESS, Columns
from .columns import Choice, available, choose_columns
from .formats.dispatch import read_table
from .labelled import Reading, label_table
from .reshape import with_label_column
from .table import Record, Table, check_bytes, check_size, clean, names_of, quoted

_FORMS = (
    'Write one example a line as "label: text" or "text, label"; or put a heading such as "# billing" above '
    'each class; or use CSV, TSV, xlsx, JSON or a Markdown table with the columns "text" and "label".'
)


class NoLabels(InputError):
    """The input has no labels, but can still be read as unlabelled texts."""


def read_examples(
    source: Path | str | bytes, *, name: str = "", columns: Columns = GUESS, classes: Collection[str] = ()
) -> Reading:
    """Read examples from a file, its bytes or pasted text. The content decides the format.

    `name` only breaks ties. `classes` that are known already are never taken for several labels.
    """
    table = read_table(source, name, wishes=columns)
    if not table.records:
        raise InputError(f"No examples were found in {table.format}. {_FORMS}")
    table = with_label_column(table, columns)
    choice = choose_columns(table, columns)
    names = [table.name(index) for index in available(table)]
    is_guessed = (columns.text, columns.text_b, columns.label) == (None, None, None)
    if is_guessed and (names == ["label"] or (len(names) > 2 and not _has_texts(table, choice))):
        choice = Choice(None, None, choice.label)
    choose = f"If one of the columns {names_of(names, 30)} holds them, choose it. " if len(names) > 1 else ""
    if choice.text is None:
        raise InputError(f"No texts were found. {choose}{_FORMS}")
    if choice.label is None:
        raise NoLabels(f"No labels were found. {choose}{_FORMS}")
    reading = label_table(table, choice, columns, classes)
    is_all_none = bool(classes) and any(
        row.labels == () for row in reading.rows
    )  # as a checked sample may be
    if not (reading.examples or is_all_none):
        has_texts = any(table.column(choice.text))
        lack, column = ("labels", choice.label) if has_texts else ("texts", choice.text)
        where = f" in the column {quoted(table.name(column))}" if table.has_columns else ""
        refusal = NoLabels if has_texts else InputError
        raise refusal(f"No {lack} were found{where}: no row has both a text and a label. {_FORMS}")
    return reading


def _has_texts(table: Table, choice: Choice) -> bool:
    """Return whether the guessed text column is a better guess than one of ids or user names."""
    if choice.text is None or not (name := table.header[choice.text]) or clues.text_weight(name):
        return True
    return clues.mean_words([text for text in clues.spread(table.column(choice.text)) if text]) > 1


def read_file(path: Path, columns: Columns = GUESS, classes: Collection[str] = ()) -> Reading:
    return read_examples(Path(path), columns=columns, classes=classes)


def from_table(
    header: Sequence[str], rows: Sequence[Sequence[object]], is_multi_label: bool = False
) -> Reading:
    """Read examples, if any, from columns named "text", "label" and, for pairs, "text_b"."""
    names = tuple(map(clean, header))
    if "text" not in names or "label" not in names:
        raise InputError('The table needs the columns "text" and "label". Give two columns those names.')
    check_size(len(rows), width := len(names))
    padding = ("",) * width
    cleaned = (Record(at, (*map(clean, row), *padding)[:width]) for at, row in enumerate(rows, 1))
    table = Table("the table", names, tuple(record for record in cleaned if any(record.cells)), "row")
    check_bytes(sum(len(cell) for record in table.records for cell in record.cells))
    is_pair = "text_b" in names and any(table.column(names.index("text_b")))
    choice = Choice(names.index("text"), names.index("text_b") if is_pair else None, names.index("label"))
    return label_table(table, choice, Columns(multi_label=is_multi_label))
