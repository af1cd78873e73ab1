"""Checks the texts that a caller passes in, and turns them into rows."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .errors import InputError
from .limits import MAX_TEXT_CHARACTERS
from .rows import Row

Inputs = Iterable[str | Mapping[str, Any] | Row]


def as_rows(inputs: Inputs) -> list[Row]:
    """Turn strings, mappings of fields or a data frame into rows, or say which input cannot be one."""
    if isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable):
        raise InputError('Pass a list of texts, even for one: ["A small gem."]', "query")
    if _is_column(inputs):
        inputs = np.asarray(inputs, dtype=object)[:, 0]
    elif hasattr(inputs, "columns") and hasattr(inputs, "to_dict"):
        inputs = inputs.to_dict("records")  # iterating a data frame would give its column names
    return [_as_row(value, number) for number, value in enumerate(inputs, 1)]


def _is_column(values: Any) -> bool:
    is_nested = isinstance(values, list) and all(isinstance(v, list | tuple) and len(v) == 1 for v in values)
    return (is_nested and bool(values)) or getattr(values, "shape", ())[1:] == (1,)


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
