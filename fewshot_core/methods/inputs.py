"""Checks what a caller passes to `fit` and `predict`, and turns it into rows and examples."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.limits import MAX_CLASSES, MAX_EXAMPLES, MAX_TEXT_CHARACTERS
from ..core.rows import Example, Row, count_labels

Inputs = Iterable[str | Mapping[str, Any] | Row]


def as_rows(inputs: Inputs) -> list[Row]:
    if isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable):
        raise InputError('Pass a list of texts, even for one: ["A small gem."]', "query")
    if hasattr(inputs, "columns") and hasattr(inputs, "to_dict"):
        inputs = inputs.to_dict("records")  # iterating a data frame would give its column names
    return [_as_row(value, number) for number, value in enumerate(inputs, 1)]


def as_examples(inputs: Inputs, labels: Iterable[Any]) -> tuple[tuple[Example, ...], np.ndarray]:
    """The examples, whose labels are strings, and the sorted classes in the caller's own type."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError('Pass a list of labels, one per text: ["positive", "negative"]')
    rows, given = as_rows(inputs), list(labels)
    if len(rows) != len(given):
        raise InputError(f"There are {len(rows)} texts and {len(given)} labels. Give one label per text.")
    for number, label in enumerate(given, 1):
        if not np.isscalar(label) or label != label or label == "":
            raise InputError(f"The label of text {number} is {label!r}. Give each text one name or number.")
    values = np.asarray(given)
    examples = tuple(Example(row, str(label)) for row, label in zip(rows, values.tolist(), strict=True))
    check_examples(examples)
    return examples, np.unique(values)


def check_examples(examples: tuple[Example, ...]) -> None:
    classes = count_labels(examples)
    if not classes:
        raise InputError("There are no examples. Add some labelled texts, about 16 for each class.")
    if len(classes) == 1:
        raise InputError(
            f'Every example has the label "{next(iter(classes))}". Add examples of at least one more class.'
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(f"There are {len(classes):,} classes. Merge some, to leave at most {MAX_CLASSES}.")
    if len(examples) > MAX_EXAMPLES:
        raise InputError(f"There are {len(examples):,} examples. Use a sample of at most {MAX_EXAMPLES:,}.")


def _as_row(value: Any, number: int) -> Row:
    if isinstance(value, Mapping) and isinstance(value.get("text"), str):
        present = {name: field for name, field in value.items() if field is not None and field == field}
        value = Row.of({str(name): str(field) for name, field in present.items()})
    elif isinstance(value, str):
        value = Row.of(str(value))
    if not isinstance(value, Row):
        raise InputError(
            f'Input {number} is {value!r:.60}. Give a string, or a mapping with a "text" in it.', "query"
        )
    if any(len(field) > MAX_TEXT_CHARACTERS for _, field in value.fields):
        raise InputError(f"Text {number} is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it.", "query")
    return value
