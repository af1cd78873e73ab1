"""Reads the labels `y` that a Python caller passes: a list, lists, a matrix of 0 and 1, or a data frame."""

from collections.abc import Iterable, Mapping
from itertools import compress
from typing import Any

import numpy as np

from .errors import InputError

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def is_indicator_matrix(y: Any) -> bool:
    """Whether `y` has a row of 0 and 1 for each text. The rows may be the items of a list or a Series."""
    shape: tuple[int, ...] = getattr(y, "shape", ())
    if len(shape) == 2:
        return shape[1] > 1 and _holds_numbers(y)
    if not (isinstance(y, list | tuple) or len(shape) == 1):
        return False
    if not all(isinstance(row, list | tuple | np.ndarray) for row in y):
        return False
    widths = {len(row) for row in y}
    cells = (cell for row in y for cell in row)
    return len(widths) == 1 and min(widths) > 1 and all(np.isscalar(x) and x in (0, 1) for x in cells)


def indicator_marks(y: Any) -> np.ndarray:
    """Return an indicator matrix as (texts, columns) booleans, or refuse a cell that is not 0 or 1."""
    if hasattr(y, "toarray"):
        cells = y.toarray()
    elif hasattr(y, "fillna") and hasattr(y, "columns"):
        cells = np.asarray(y.astype(object).fillna(np.nan))  # pandas' own missing value cannot be compared
    else:
        cells = np.asarray(y if len(getattr(y, "shape", ())) == 2 else list(y))
    if len(wrong := np.flatnonzero(~((cells == 0) | (cells == 1)).all(axis=1))):
        raise InputError(
            f"The labels of text {wrong[0] + 1} are not all 0 or 1. Mark each as one or the other."
        )
    return cells.astype(bool)


def read_labels(y: Any, names: Mapping[Any, str], texts: int) -> list[tuple[str, ...]]:
    """Return each text's label names, for scoring a fitted classifier on `texts` texts.

    `names` maps each of its `classes_`, in order, to the class's name. A label outside them keeps its own
    spelling. A data frame's columns are matched to the classes by name, and a bare matrix's by position.
    """
    if isinstance(y, str) or not (isinstance(y, Iterable) or hasattr(y, "__array__")):
        raise InputError('Pass a list of labels, one per text: ["positive", "negative"]', "test")
    if is_indicator_matrix(y) and not _are_lists_of_codes(y, names):
        marks = indicator_marks(y)
        columns = _column_names(y, marks.shape[1], names)
        labels = [tuple(compress(columns, own)) for own in marks.tolist()]
    else:
        given = np.asarray(y, object)[:, 0] if getattr(y, "shape", ())[1:] == (1,) else y
        given = np.asarray(given) if hasattr(given, "columns") else given
        labels = [_names_in(own, names, number) for number, own in enumerate(given, 1)]
    check_counts(texts, len(labels))
    return labels


def check_counts(texts: int, labels: int) -> None:
    if texts != labels:
        raise InputError(f"There are {texts} texts and {labels} labels. Give one label per text.")


def _holds_numbers(table: Any) -> bool:
    return hasattr(table, "toarray") or not any(isinstance(cell, str) for cell in np.asarray(table)[:1].flat)


def _are_lists_of_codes(y: Any, names: Mapping[Any, str]) -> bool:
    """Whether rows such as [0, 1] name the classes 0 and 1, since they are too short to be a matrix's."""
    if len(getattr(y, "shape", ())) == 2:
        return False
    return len(next(iter(y))) != len(names) and 0 in names and 1 in names


def _column_names(y: Any, width: int, names: Mapping[Any, str]) -> list[str]:
    """Return the label that each column of an indicator matrix stands for."""
    headers = list(getattr(y, "columns", ()))
    known = {**{name: name for name in names.values()}, **names}
    named = [known.get(header, known.get(str(header))) for header in headers]
    # Numbered columns, or classes that a bare matrix numbered, leave only the order to go by.
    is_numbered = headers in ([], list(range(width))) or list(names) == list(range(len(names)))
    if is_numbered and not any(named):
        if width != len(names):
            raise InputError(f"The labels have {width} columns, and there are {len(names)} classes.", "test")
        return list(names.values())
    columns = [name or str(header) for name, header in zip(named, headers, strict=True)]
    if missing := [name for name in names.values() if name not in columns]:
        raise InputError(
            f'The labels have no column for the class "{missing[0]}". Their columns are '
            f"{', '.join(columns):.200}. Give each class a column of its own name.",
            "test",
        )
    if len(set(columns)) < width:
        raise InputError("Two columns of labels have the same name. Rename or merge them.", "test")
    return columns


def _names_in(given: Any, names: Mapping[Any, str], number: int) -> tuple[str, ...]:
    labels = list(given) if isinstance(given, COLLECTIONS) else [given]
    if any(not np.isscalar(label) or label != label or label == "" for label in labels):
        raise InputError(f"The label of text {number} is {given!r}. Label it, or leave it out.", "test")
    return tuple(names.get(label, str(label)) for label in labels)
