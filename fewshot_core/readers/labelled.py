"""Turns a table and a choice of columns into labelled examples."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..core.cells import NONE_OF_THESE, labels_cell
from ..core.errors import InputError
from ..core.limits import MAX_CLASSES, MAX_EXAMPLES, MAX_TEXT_CHARACTERS
from ..core.rows import Example, Row, field_of, text_key
from . import clues
from .checks import review
from .choices import Columns
from .columns import Choice, available
from .label_column import read_label_column
from .labels import distinct, merge_spellings
from .table import Position, Record, Table, check_size, counted, noted, quoted

_RESERVED_FIELDS = ("text", "text_b", "label")
_UNLABELLED = "Left out {rows} with no label: {places}."
_UNLABELLED_OR_NONE = (
    f'Left out {{rows}} as not labelled yet: {{places}}. Where no label applies, write "{NONE_OF_THESE}", '
    "or use --blank-labels none for all of them."
)


@dataclass(frozen=True, slots=True)
class Reading:
    """The examples of one input, with its warnings and the choices that were made."""

    examples: tuple[Example, ...]  # with several labels, also the texts to which none applies
    warnings: tuple[str, ...]
    columns: tuple[str, ...]  # the names to choose among; empty for a format without columns
    chosen: Columns  # given back to the reader, this yields the same examples
    summary: str
    rows: tuple[Example, ...]  # one for each record of `table`: those left out too, and every column
    is_multi_label: bool
    is_survey: bool  # the texts answer a question, and the labels may be no more than another answer
    table: Table = field(compare=False, repr=False)
    choice: Choice = field(compare=False, repr=False)

    @property
    def positions(self) -> tuple[Position, ...]:
        """Where each of `rows` stands in the file."""
        return tuple(record.position for record in self.table.records)


def label_table(table: Table, choice: Choice, wishes: Columns, known: Collection[str] = ()) -> Reading:
    assert choice.text is not None and choice.label is not None
    fields = field_columns(table, choice)
    texts = text_columns(choice)
    table = _without_models_labels(table, choice.label)
    column = read_label_column(table, choice.label, wishes, known)
    if column.is_multi_label and all(len(labels or ()) < 2 for labels in column.labels.values()):
        table = _with_a_row_per_text(table, choice, column.labels)

    kept = []
    no_text = []
    no_label = []
    none = []
    for record in table.records:
        labels = column.labels[record.cells[choice.label]]
        if not all(text_key(record.cells[index]) for index in texts):
            no_text.append(record.place)
        elif labels is None:
            no_label.append(record.place)
        elif labels or column.is_multi_label:
            kept.append(record)
        else:
            none.append(record.place)
    spellings = (label for record in kept for label in column.labels[record.cells[choice.label]] or ())
    classes, merge_warnings = merge_spellings(spellings)
    _check_limits(table, kept, texts, len(set(classes.values())))
    names = {
        cell: None if labels is None else [classes.get(label, label) for label in labels]
        for cell, labels in column.labels.items()
    }
    rows = examples = tuple(
        Example(row_of(record, fields), names[record.cells[choice.label]]) for record in kept
    )
    spare = [i for i in available(table) if table.has_columns and i not in (*fields.values(), choice.label)]
    if spare or len(kept) < len(table.records):
        every = {field_of(table.name(index)): index for index in spare} | fields
        rows = tuple(Example(row_of(r, every), names[r.cells[choice.label]]) for r in table.records)

    lack = "no text" if len(texts) == 1 else "a text of the pair missing"
    unlabelled = _UNLABELLED_OR_NONE if column.is_multi_label and not wishes.blank_labels else _UNLABELLED
    warnings = (
        *table.warnings,
        *choice.warnings,
        *noted("blank-texts", f"Left out {{rows}} with {lack}: {{places}}.", table.unit, no_text),
        *noted("unlabelled-rows", unlabelled, table.unit, no_label),
        *noted(
            "rows-of-no-class",
            "No class applies to {rows}, so no example was made: {places}.",
            table.unit,
            none,
        ),
        *merge_warnings,
        *column.warnings,
        *review(examples, [record.place for record in kept], table.unit, column.is_multi_label),
    )
    label_name = table.header[choice.label]
    return Reading(
        examples=examples,
        warnings=warnings,
        columns=column_names(table),
        chosen=chosen_columns(table, choice, wishes),
        summary=_summary(table, choice, examples, column.is_multi_label),
        rows=rows,
        is_multi_label=column.is_multi_label,
        is_survey=clues.is_question(table.header[choice.text])
        and not (wishes.label or column.is_multi_label or clues.label_weight(label_name) > 0),
        table=table,
        choice=choice,
    )


def _without_models_labels(table: Table, label: int) -> Table:
    """Empty the labels that one of our own outputs marks as the model's, unless someone has changed them."""
    if table.header[label] != "label" or not {"labelled_by", "prediction"} <= set(table.header):
        return table
    by, prediction = map(table.header.index, ("labelled_by", "prediction"))
    is_models = {
        r.position: (r.cells[by], r.cells[label]) == ("model", r.cells[prediction]) for r in table.records
    }
    records = (r.with_cell(label, "") if is_models[r.position] else r for r in table.records)
    sentence = 'The labels on {places} are a model\'s. To use them all the same, delete "labelled_by".'
    where = [record.place for record in table.records if is_models[record.position]]
    return replace(table, records=tuple(records)).warned(
        *noted("predicted-labels", sentence, table.unit, where)
    )


def _with_a_row_per_text(table: Table, choice: Choice, labels: dict[str, list[str] | None]) -> Table:
    """Join the rows that give one text a label each: neighbours, or rows that differ in the label alone.

    The joined cells are added to `labels`.
    """
    assert choice.label is not None
    records: list[Record] = []
    joined = []
    latest: dict[tuple[str, ...], int] = {}  # by its other cells, a row's index in `records`
    for record in table.records:
        key = record.with_cell(choice.label, "").cells
        follows = records and all(records[-1].cells[i] == record.cells[i] for i in text_columns(choice))
        index = latest.get(key, len(records) - 1 if follows else None)
        earlier = [] if index is None else labels[records[index].cells[choice.label]] or []
        own = labels[record.cells[choice.label]]
        if index is not None and earlier and own and len(both := distinct([*earlier, *own])) > len(earlier):
            labels[cell := labels_cell(both, as_list=True)] = both
            records[index] = records[index].with_cell(choice.label, cell)
            joined.append(record.place)
        else:
            latest[key] = len(records)
            records.append(record)
    sentence = "The labels on {places} were added to an earlier row with the same text."
    return replace(table, records=tuple(records)).warned(*noted("joined-rows", sentence, table.unit, joined))


def text_columns(choice: Choice) -> list[int]:
    return [index for index in (choice.text, choice.text_b) if index is not None]


def field_columns(table: Table, choice: Choice) -> dict[str, int]:
    """Return the column index behind each field of a `Row`."""
    roles = {"text": choice.text, "text_b": choice.text_b}
    others = {
        name: index
        for index, name in enumerate(table.header)
        if name and name not in _RESERVED_FIELDS and index not in (choice.text, choice.text_b, choice.label)
    }
    return others | {name: index for name, index in roles.items() if index is not None}


def row_of(record: Record, fields: Mapping[str, int]) -> Row:
    return Row.of({name: str(record.cells[index]) for name, index in fields.items()})


def column_names(table: Table) -> tuple[str, ...]:
    return tuple(map(table.name, available(table))) if table.has_columns else ()


def chosen_columns(table: Table, choice: Choice, wishes: Columns) -> Columns:
    if len(table.sheets) == 1:
        wishes = replace(wishes, sheet=table.sheets[0].name or None)
    if not table.has_columns:
        return replace(wishes, text=None, text_b=None, label=None)
    text, text_b, label = (
        None if i is None else table.name(i) for i in (choice.text, choice.text_b, choice.label)
    )
    return replace(wishes, text=text, text_b=text_b or "", label=label)


def texts_taken(table: Table, choice: Choice) -> str:
    names = [quoted(table.name(index), 80) for index in text_columns(choice)]
    return f"{names[0]} as the text" if len(names) == 1 else f"{' and '.join(names)} as the pair of texts"


def _summary(table: Table, choice: Choice, examples: Sequence[Example], is_multi_label: bool) -> str:
    assert choice.label is not None
    summary = f"Read {counted(len(examples), 'example')} from {table.format}"
    if table.has_columns:
        role = "labels" if is_multi_label else "label"
        summary += f", with {texts_taken(table, choice)} and {quoted(table.name(choice.label))} as the {role}"
    if not is_multi_label:
        return f"{summary}."
    several = sum(len(example.labels or ()) > 1 for example in examples)
    none = sum(not example.labels for example in examples)
    return f"{summary}. Texts with several labels: {several:,}. With none: {none:,}."


def _check_limits(table: Table, records: Sequence[Record], texts: Sequence[int], classes: int) -> None:
    check_size(len(records), most_rows=MAX_EXAMPLES)
    if classes > MAX_CLASSES:
        raise InputError(
            f"There are {classes:,} different labels, and the limit is {MAX_CLASSES} classes. "
            "Check that the right column is the label, or merge rare classes."
        )
    for record in records:
        if (length := max(len(record.cells[index]) for index in texts)) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"The text on {table.unit} {record.place} has {length:,} characters, and the limit is "
                f"{MAX_TEXT_CHARACTERS:,}. Shorten it, or close its quote mark if it swallowed other rows."
            )
