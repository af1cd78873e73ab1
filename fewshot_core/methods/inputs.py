"""Checks what a caller passes to `fit`, and turns it into a task."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress, islice
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from ..core.errors import InputError, Unsuited
from ..core.given_labels import COLLECTIONS, check_counts, indicator_marks, is_indicator_matrix
from ..core.inputs import Inputs, as_rows
from ..core.limits import MAX_CLASSES, MAX_EXAMPLES
from ..core.rows import Example, Row, count_labels
from .capabilities import LearnsFromDescriptions, LearnsFromPool, SeveralLabels
from .contract import Task

if TYPE_CHECKING:
    from .base import Method

_MANY_CLASSES = 10


def as_task(
    inputs: Inputs, labels: Iterable[Any] | None, named: Iterable[Any] = ()
) -> tuple[Task, np.ndarray]:
    """Return the task, and its classes in the caller's own type. `named` are the label words' classes."""
    if labels is None:
        raise InputError("A fit requires y to be passed, but the target y is None. Pass a list of labels.")
    if is_indicator_matrix(labels):
        return _from_matrix(as_rows(inputs), labels, list(named))
    if not isinstance(labels, Iterable) and hasattr(labels, "__array__"):
        labels = np.asarray(labels)
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError('Pass a list of labels, one per text: ["positive", "negative"]')
    if getattr(labels, "shape", ())[1:] == (1,):
        expected = "A column-vector y was passed when a 1d array was expected. Its one column is used."
        warnings.warn(expected, DataConversionWarning, stacklevel=3)
        labels = np.asarray(labels)[:, 0]
    rows = as_rows(inputs)
    given = list(labels)
    check_counts(len(rows), len(given))
    if given and isinstance(given[0], COLLECTIONS):
        return _from_lists(rows, given, list(named))
    for number, label in enumerate(given, 1):
        _check_label(label, number)
    classes, targets = np.unique(np.asarray(given), return_inverse=True)
    if classes.dtype.kind == "f" and (classes % 1).any() and len(classes) > max(_MANY_CLASSES, len(rows) / 2):
        raise InputError("Unknown label type: continuous. Sort these measurements into a few classes first.")
    names = _names(classes, list(named))
    examples = tuple(Example(row, names[target]) for row, target in zip(rows, targets, strict=True))
    return Task(examples, names), classes


def suited_to(method: "Method", task: Task) -> Task:
    """Return `task` with the method's own descriptions, and without what the method cannot learn from."""
    title = method.description.title
    learns_descriptions = isinstance(method, LearnsFromDescriptions)
    if learns_descriptions and not task.descriptions:
        task = with_descriptions(task, getattr(method, "descriptions", None))
    check_examples(task.examples, task.descriptions)
    if task.is_multi_label and not isinstance(method, SeveralLabels):
        raise Unsuited(f"{title} gives each text one label, and these texts have several. Use Blend.")
    if task.descriptions and not learns_descriptions:
        shown = count_labels(task.examples)
        if len(shown) < 2:
            raise Unsuited(f"{title} needs examples of two classes. Label some texts, or use Blend.")
        classes = tuple(name for name in task.classes if name in shown)
        task = replace(task, classes=classes, descriptions={})
    return task if isinstance(method, LearnsFromPool) else replace(task, pool=())


def with_descriptions(task: Task, descriptions: Any) -> Task:
    """Return `task` with the descriptions. A described class joins those that have examples."""
    if not descriptions:
        return task
    if not isinstance(descriptions, Mapping) or not all(isinstance(x, str) for x in descriptions.values()):
        raise InputError('Give descriptions by class: {"billing": "Invoices and refunds"}', "settings")
    described = {str(name): text for name, text in descriptions.items()}
    is_complete = set(described) <= set(task.classes)
    classes = task.classes if is_complete else tuple(sorted({*task.classes, *described}))
    return replace(task, classes=classes, descriptions=described)


def _from_matrix(rows: list[Row], matrix: Any, named: list[Any]) -> tuple[Task, np.ndarray]:
    """Make a task of an indicator matrix, whose columns a data frame or else the label words name."""
    marks = indicator_marks(matrix)
    check_counts(len(rows), len(marks))
    width = marks.shape[1]
    by_place = named if len(named) == width and set(named) != set(range(width)) else range(width)
    classes = np.array(list(getattr(matrix, "columns", by_place)))
    names = tuple(map(str, classes.tolist()))
    if len(set(names)) < width:
        raise InputError("Two columns of labels have the same name. Rename or merge them.")
    examples = (Example(row, compress(names, own)) for row, own in zip(rows, marks, strict=True))
    return Task(tuple(examples), names, is_multi_label=True), classes


def _from_lists(rows: list[Row], given: list[Any], named: list[Any]) -> tuple[Task, np.ndarray]:
    """Make a task with several labels a text from each text's list of labels."""
    for number, labels in enumerate(given, 1):
        if not isinstance(labels, COLLECTIONS):
            raise InputError(f"The label of text {number} is {labels!r}. Give every text a list of labels.")
        for label in labels:
            _check_label(label, number)
    classes, columns = np.unique([label for labels in given for label in labels], return_inverse=True)
    names = _names(classes, named)
    in_turn = (names[column] for column in columns)
    examples = (Example(row, list(islice(in_turn, len(own)))) for row, own in zip(rows, given, strict=True))
    return Task(tuple(examples), names, is_multi_label=True), classes


def _check_label(label: Any, number: int) -> None:
    if not np.isscalar(label) or label != label or label in ("", np.inf, -np.inf):
        raise InputError(
            f"The label of text {number} is {label!r}. Give each text one name or number, or every text a "
            "list of them."
        )


def are_codes(classes: np.ndarray) -> bool:
    """Whether the classes are 0, 1, …, which some scikit-learn tools put in place of the sorted labels."""
    return classes.dtype.kind in "iu" and classes.tolist() == list(range(len(classes)))


def _names(classes: np.ndarray, named: list[Any]) -> tuple[str, ...]:
    """Spell each class as the label words do: 1.0 may be their 1, and a code their nth class."""
    spellings = {key: str(key) for key in named} | {str(key): str(key) for key in named}
    names = tuple(spellings.get(str(label), spellings.get(label, str(label))) for label in classes.tolist())
    # A fold may lack a class, and so one of the codes.
    are_places = classes.dtype.kind in "iu" and classes.min() >= 0 and classes.max() == len(named) - 1
    if are_places and not set(names) <= set(spellings):
        return tuple(map(str, np.unique(named)[classes].tolist()))
    return names


def check_examples(examples: Sequence[Example], described: Iterable[str] = ()) -> None:
    """Refuse too few or too many classes or examples. A class that is `described` needs no example."""
    classes = {*count_labels(examples), *described}
    if not classes and examples:
        raise InputError("No example has a label. Label some, about 16 for each class.")
    if not classes:
        raise InputError("There are no examples. Add some labelled texts, about 16 for each class.")
    if len(classes) == 1:
        if not examples:
            raise InputError("Only one class is described. Describe another, or add examples of it.")
        raise InputError(
            f'Every example has the label "{classes.pop()}". Add examples of at least one more class.'
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(f"There are {len(classes):,} classes. Merge some, to leave at most {MAX_CLASSES}.")
    if len(examples) > MAX_EXAMPLES:
        raise InputError(f"There are {len(examples):,} examples. Use a sample of at most {MAX_EXAMPLES:,}.")
