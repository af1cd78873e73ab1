"""Checks what a caller passes to `fit` and `predict`, and turns it into rows and examples."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from ..core.errors import InputError
from ..core.limits import MAX_CLASSES, MAX_EXAMPLES, MAX_TEXT_CHARACTERS
from ..core.rows import Example, Row, count_labels
from .contract import Task

_MANY_CLASSES = 10

Inputs = Iterable[str | Mapping[str, Any] | Row]


def as_rows(inputs: Inputs) -> list[Row]:
    if isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable):
        raise InputError('Pass a list of texts, even for one: ["A small gem."]', "query")
    if _is_column(inputs):
        inputs = np.asarray(inputs, dtype=object)[:, 0]
    elif hasattr(inputs, "columns") and hasattr(inputs, "to_dict"):
        inputs = inputs.to_dict("records")  # iterating a data frame would give its column names
    return [_as_row(value, number) for number, value in enumerate(inputs, 1)]


def as_task(inputs: Inputs, labels: Iterable[Any], named: Iterable[Any] = ()) -> tuple[Task, np.ndarray]:
    """The task, and its sorted classes in the caller's own type. `named` are the label words' classes."""
    if labels is None:
        raise InputError("A fit requires y to be passed, but the target y is None. Pass a list of labels.")
    if not isinstance(labels, Iterable) and hasattr(labels, "__array__"):
        labels = np.asarray(labels)
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError('Pass a list of labels, one per text: ["positive", "negative"]')
    if _is_column(labels):
        expected = "A column-vector y was passed when a 1d array was expected. Its one column is used."
        warnings.warn(expected, DataConversionWarning, stacklevel=3)
        labels = np.asarray(labels)[:, 0]
    rows, given = as_rows(inputs), list(labels)
    if len(rows) != len(given):
        raise InputError(f"There are {len(rows)} texts and {len(given)} labels. Give one label per text.")
    for number, label in enumerate(given, 1):
        if not np.isscalar(label) or label != label or label in ("", np.inf, -np.inf):
            raise InputError(f"The label of text {number} is {label!r}. Give each text one name or number.")
    classes, targets = np.unique(np.asarray(given), return_inverse=True)
    if classes.dtype.kind == "f" and (classes % 1).any() and len(classes) > max(_MANY_CLASSES, len(rows) / 2):
        raise InputError("Unknown label type: continuous. Sort these measurements into a few classes first.")
    names = _names(classes, list(named))
    examples = tuple(Example(row, names[target]) for row, target in zip(rows, targets, strict=True))
    check_examples(examples)
    return Task(examples, names), classes


def are_codes(classes: np.ndarray) -> bool:
    """Whether scikit-learn may have put them in place of the sorted labels, as some of its tools do."""
    return classes.dtype.kind in "iu" and classes.tolist() == list(range(len(classes)))


def _names(classes: np.ndarray, named: list[Any]) -> tuple[str, ...]:
    """Each class as the label words spell it: 1.0 may be their 1, and a code stands for their nth class."""
    spellings = {key: str(key) for key in named} | {str(key): str(key) for key in named}
    names = tuple(spellings.get(str(label), spellings.get(label, str(label))) for label in classes.tolist())
    # A fold may lack a class, and so one of the codes.
    are_places = classes.dtype.kind in "iu" and classes.min() >= 0 and classes.max() == len(named) - 1
    if are_places and not set(names) <= set(spellings):
        return tuple(map(str, np.unique(named)[classes].tolist()))
    return names


def _is_column(values: Any) -> bool:
    is_nested = isinstance(values, list) and all(isinstance(v, list | tuple) and len(v) == 1 for v in values)
    return (is_nested and bool(values)) or getattr(values, "shape", ())[1:] == (1,)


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
