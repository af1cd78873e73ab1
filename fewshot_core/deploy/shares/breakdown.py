"""The groups and the weights of a file's rows, from its columns or from values given in Python."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ...core.errors import InputError
from ...readers.columns import find_column
from ...readers.grouping import MAX_GROUPS, NO_GROUP, Groups, groups_of, weights_of
from ...readers.streaming import TextStream
from ...readers.table import Table


@dataclass(frozen=True)
class Breakdown:
    """Making one refuses bad groups or weights, so make it before any text is labelled."""

    groupings: Mapping[str, Groups] = field(default_factory=dict)  # by name
    weights: Sequence[float] | None = None
    weight_name: str | None = None

    @classmethod
    def from_columns(cls, texts: TextStream, by: Sequence[str] = (), weight: str | None = None) -> Self:
        groupings = {_column_name(texts, column): groups_of(texts, column) for column in by}
        if not weight:
            return cls(groupings)
        return cls(groupings, weights_of(texts, weight), _column_name(texts, weight))

    @classmethod
    def from_values(cls, rows: int, by: Any = None, weights: Iterable[float] | None = None) -> Self:
        """Take each row's group from `by`. A data frame or a dictionary of columns gives several."""
        if by is None:
            by = {}
        elif not isinstance(by, Mapping) and not hasattr(by, "columns"):
            by = {getattr(by, "name", None) or "group": by}
        groupings = {str(name): _groups_from(by[name], rows) for name in by}
        if weights is None:
            return cls(groupings)
        return cls(
            groupings, _checked_weights(list(weights), rows), getattr(weights, "name", None) or "weights"
        )

    def members(self, by: str) -> dict[str, np.ndarray]:
        """Return the numbers of the rows in each group of one grouping, in the groups' order."""
        groups = self.groupings[by]
        numbers: dict[str, list[int]] = {name: [] for name in groups.names}
        for number, name in enumerate(groups.of_rows):
            numbers[name].append(number)
        return {name: np.array(own, int) for name, own in numbers.items()}


def _column_name(texts: TextStream, column: str) -> str:
    """Return the name of a column as the file spells it, though it was asked for in any case or by number."""
    index = find_column(Table("a file", texts.header, ()), column)
    return column if index is None else texts.header[index]


def _groups_from(values: Iterable[Any], rows: int) -> Groups:
    given = list(values)
    _check_length(given, rows, "groups")
    of_rows = [_group_name(value) for value in given]
    names = sorted(set(of_rows))
    if len(names) > MAX_GROUPS:
        raise InputError(
            f"That makes {len(names):,} groups, and the limit is {MAX_GROUPS}. Choose a coarser column."
        )
    return Groups(names, of_rows, any(hasattr(value, "strftime") for value in given), ())


def _group_name(value: Any) -> str:
    """Return the value as a name, or for a date its month."""
    if value is None or str(value).strip() in ("", "nan", "NaT", "<NA>"):
        return NO_GROUP
    return value.strftime("%Y-%m") if hasattr(value, "strftime") else str(value).strip()


def _checked_weights(weights: list[Any], rows: int) -> list[float]:
    _check_length(weights, rows, "weights")
    for number, weight in enumerate(weights, 1):
        if not isinstance(weight, int | float | np.number) or not 0 <= weight < np.inf:
            raise InputError(f"The weight of text {number} is {weight!r:.20}. Give a number, from 0 up.")
    return weights


def _check_length(values: Sequence[Any], rows: int, kind: str) -> None:
    if len(values) != rows:
        raise InputError(f"There are {rows:,} texts and {len(values):,} {kind}. Give one for each text.")
