"""The second stage of reading: a table and a choice of columns become labelled examples."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.errors import InputError
from ..core.limits import MAX_CLASSES, MAX_EXAMPLES, MAX_LABEL_WORD_CHARACTERS, MAX_TEXT_CHARACTERS
from ..core.rows import Example, Row, field_of
from .checks import review
from .columns import Choice, Columns, available
from .labels import combinations, joined_labels, merge_spellings, several_labels, unpack
from .table import Record, Table, check_size, counted, noted, quoted

_RESERVED_FIELDS = ("text", "text_b", "label")


@dataclass(frozen=True, slots=True)
class Reading:
    """What was understood of one input."""

    examples: tuple[Example, ...]
    warnings: tuple[str, ...]
    columns: tuple[str, ...]  # the names to choose among; empty for a format without columns
    chosen: Columns  # given back to the reader, this yields the same examples
    summary: str
    rows: tuple[Example, ...] = ()  # the whole table: those left out too, and every column


def label_table(table: Table, choice: Choice) -> Reading:
    assert choice.text is not None and choice.label is not None
    fields = field_columns(table, choice)
    texts = [index for index in (choice.text, choice.text_b) if index is not None]
    labels = _single_labels(table, choice.label)

    with_text = [record for record in table.records if all(record.cells[index] for index in texts)]
    kept = [record for record in with_text if labels[record.cells[choice.label]]]
    no_text = [record.place for record in table.records if not all(record.cells[index] for index in texts)]
    no_label = [record.place for record in with_text if not labels[record.cells[choice.label]]]
    spelled = [labels[record.cells[choice.label]] for record in kept]
    classes, merge_warnings = merge_spellings(spelled)
    _check_limits(table, kept, texts, len(set(classes.values())))
    examples = tuple(
        Example(Row.of({name: record.cells[index] for name, index in fields.items()}), classes[label])
        for record, label in zip(kept, spelled, strict=True)
    )

    lack = "no text" if len(texts) == 1 else "a text of the pair missing"
    warnings = (
        *table.warnings,
        *choice.warnings,
        *noted(f"Left out {{rows}} with {lack}: {{places}}.", table.unit, no_text),
        *noted("Left out {rows} with no label: {places}.", table.unit, no_label),
        *merge_warnings,
        *combinations(sorted(set(classes.values()))),
        *review(examples, [record.place for record in kept], table.unit),
    )
    spare = [i for i in available(table) if table.has_columns and i not in (*fields.values(), choice.label)]
    every = {field_of(table.name(index)): index for index in spare} | fields
    rows = examples
    if spare or len(kept) < len(table.records):
        spellings = (labels[record.cells[choice.label]] for record in table.records)
        rows = tuple(
            Example(Row.of({name: record.cells[i] for name, i in every.items()}), classes.get(label, label))
            for record, label in zip(table.records, spellings, strict=True)
        )
    summary = f"Read {counted(len(examples), 'example')} from {table.format}"
    if not table.has_columns:
        return Reading(examples, warnings, (), Columns(), f"{summary}.", rows)
    names = [table.name(index) for index in texts]
    chosen = Columns(names[0], names[1] if len(names) > 1 else "", table.name(choice.label))
    summary += (
        f", with {' and '.join(map(quoted, names))} as the {'text' if len(names) == 1 else 'pair of texts'}"
        f" and {quoted(table.name(choice.label))} as the label."
    )
    return Reading(examples, warnings, tuple(map(table.name, available(table))), chosen, summary, rows)


def field_columns(table: Table, choice: Choice) -> dict[str, int]:
    """The column behind each field of a `Row`."""
    roles = {"text": choice.text, "text_b": choice.text_b}
    others = {
        name: index
        for index, name in enumerate(table.header)
        if name and name not in _RESERVED_FIELDS and index not in (choice.text, choice.text_b, choice.label)
    }
    return others | {name: index for name, index in roles.items() if index is not None}


def _single_labels(table: Table, column: int) -> dict[str, str]:
    """The one label, or "", that each distinct cell of the column holds."""
    first_places: dict[str, int] = {}
    for record in table.records:
        first_places.setdefault(record.cells[column], record.place)
    unpacked = {cell: unpack(cell) for cell in first_places}
    joined = joined_labels({labels[0] for labels in unpacked.values() if len(labels) == 1})
    for cell, labels in unpacked.items():
        where = f"{table.unit} {first_places[cell]}"
        if any(label.startswith(("{", "[")) and "," in label for label in labels):
            raise InputError(
                f"The label on {where} is a structure ({quoted(cell)}), such as a marked span, and not a "
                "class name. Export one class for each text, or choose another label column."
            )
        if len(labels) == 1 and len(labels[0]) > MAX_LABEL_WORD_CHARACTERS:
            raise InputError(
                f"The label on {where} ({quoted(cell)}) is longer than the limit of "
                f"{MAX_LABEL_WORD_CHARACTERS} characters. Shorten it, or choose another label column."
            )
        if len(parts := joined.get(labels[0], ()) if len(labels) == 1 else labels) > 1:
            raise several_labels(where, parts)
    return {cell: labels[0] if labels else "" for cell, labels in unpacked.items()}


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
