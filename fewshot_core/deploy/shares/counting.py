"""Chooses what a pile's shares can rest on, and makes the table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, Literal

import numpy as np

from ...core.errors import InputError
from ...core.inputs import Inputs, as_rows
from ...core.progress import span
from ...core.rows import Example
from ...evaluation.shares.estimate import Estimate, differing
from ...readers.grouping import MAX_GROUPS, NO_GROUP
from ..classifier import Classifier, open_classifier
from ..file_labelling import ROWS_AT_ONCE
from .bases import Pile, from_checked, from_examples
from .table import Group, Share, Shares
from .tally import Tally, find_in_pile


def shares(
    classifier: Any,
    texts: Inputs,
    checked: Inputs = (),
    checked_labels: Iterable[Any] = (),
    *,
    by: Iterable[Any] | None = None,
    weights: Iterable[float] | None = None,
) -> Shares:
    """The share of `texts` that each class has, with 95% intervals.

    Parameters
    ----------
    classifier : a fitted method, a student, a `HandOver`, or what `load` takes.
    checked, checked_labels : a random sample of `texts`, with their true labels.
    by, weights : each text's group, and its survey weight.
    """
    if isinstance(classifier, str | PathLike):
        classifier = open_classifier(classifier)
    elif not isinstance(classifier, Classifier):
        classifier = Classifier(classifier)
    rows, sample = as_rows(texts), classifier.as_examples(checked, checked_labels)
    groups = None if by is None else [_group_name(value) for value in by]
    weighed = None if weights is None else list(weights)
    check_columns(len(rows), groups, weighed)
    tally = Tally()
    for start in range(0, len(rows), ROWS_AT_ONCE):
        part = rows[start : start + ROWS_AT_ONCE]
        with span(start / len(rows), (start + len(part)) / len(rows), "Labelling"):
            tally.add(part, classifier.decide(part))
    return count_shares(classifier, tally, sample, groups, weighed)


def check_columns(rows: int, groups: Sequence[str] | None, weights: Sequence[Any] | None) -> None:
    """Before the long work."""
    if not rows:
        raise InputError("There are no texts to count. Give the pile.")
    for kind, values in (("groups", groups), ("weights", weights)):
        if values is not None and len(values) != rows:
            raise InputError(f"There are {rows:,} texts and {len(values):,} {kind}. Give one for each text.")
    if (count := len(set(groups or ()))) > MAX_GROUPS:
        raise InputError(
            f"That makes {count:,} groups, and the limit is {MAX_GROUPS}. Choose a coarser column."
        )
    for number, weight in enumerate(weights or (), 1):
        if not isinstance(weight, int | float | np.number) or not 0 <= weight < np.inf:
            raise InputError(f"The weight of text {number} is {weight!r:.20}. Give a number, from 0 up.")


def count_shares(
    classifier: Classifier,
    tally: Tally,
    checked: Sequence[Example] = (),
    groups: Sequence[str] | None = None,
    weights: Sequence[float] | None = None,
    order: Sequence[str] = (),
) -> Shares:
    """`groups` and `weights` have an entry for each row of `tally`. `order` is that of the groups."""
    check_columns(len(tally.keys), groups, weights)
    probabilities = tally.probabilities
    is_blank = np.isnan(probabilities).any(axis=1)
    weighed = np.where(is_blank, 0.0, 1.0 if weights is None else np.array(weights, float))
    if not weighed.any():
        raise InputError("Every text is blank or has a weight of 0, so there is nothing to count.")
    members = _members(groups, order, len(is_blank))
    counted = {name: rows[weighed[rows] > 0] for name, rows in members.items() if weighed[rows].any()}
    pile = Pile(tally.keys, np.nan_to_num(probabilities), tally.off_topic, weighed, list(counted.values()))

    sample, warnings = find_in_pile(tally.keys, [e for e in checked if not e.row.is_blank])
    sample = {number: example for number, example in sample.items() if weighed[number]}
    on_checked = from_checked(classifier, pile, sample, warnings)
    basis: Literal["checked", "examples"] = "checked" if on_checked else "examples"
    found = on_checked or from_examples(classifier, pile)

    estimates = dict(zip(counted, found.estimates, strict=True))
    table = tuple(
        Group(
            name,
            rows=int((~is_blank[rows]).sum()),
            blank=int(is_blank[rows].sum()),
            checked=int(np.isin(rows, list(sample)).sum()) if on_checked else 0,
            shares=_by_class(found.classes, estimates[name]) if name in estimates else {},
        )
        for name, rows in members.items()
    )
    differs = differing(found.estimates[1:], len(found.classes))
    differences = tuple(name for name, does in zip(found.classes, differs, strict=True) if does)
    return Shares(basis, found.method, table, differences, tuple(warnings))


def _members(groups: Sequence[str] | None, order: Sequence[str], rows: int) -> dict[str | None, np.ndarray]:
    numbers: dict[str, list[int]] = defaultdict(list)
    for number, name in enumerate(groups or ()):
        numbers[name].append(number)
    return {
        None: np.arange(rows),
        **{name: np.array(numbers[name], int) for name in order or sorted(numbers)},
    }


def _by_class(classes: Sequence[str], estimate: Estimate) -> dict[str, Share]:
    figures = zip(estimate.share.tolist(), estimate.low.tolist(), estimate.high.tolist(), strict=True)
    return {
        name: Share(share, low, high) if estimate.has_interval else Share(share, None, None)
        for name, (share, low, high) in zip(classes, figures, strict=True)
    }


def _group_name(value: Any) -> str:
    """A date is its month."""
    if value is None or value != value or not str(value).strip():
        return NO_GROUP
    return value.strftime("%Y-%m") if hasattr(value, "strftime") else str(value).strip()
