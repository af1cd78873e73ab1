"""Asks whether a class applies to the rows that were labelled before it existed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..core.rows import Example, Origin
from ..evaluation.experiment import Experiment, TaskClass, in_fixed_shuffle
from . import row_table


@dataclass(frozen=True)
class Recheck:
    """One question: does this class apply to this row?"""

    example: Example
    task_class: TaskClass


def rechecks(experiment: Experiment, count: int) -> list[Recheck]:
    """Return the next questions: tests before examples, and one class at a time.

    Rows come in a fixed shuffle, so the tests that have been rechecked are a random sample at any moment.
    """
    due = [line for line in experiment.table if line.example.unchecked]
    found: list[Recheck] = []
    for split in ("test", "train"):
        examples = list(in_fixed_shuffle([line.example for line in due if line.split == split]))
        for task_class in experiment.class_list:
            found += [Recheck(e, task_class) for e in examples if task_class.name in e.unchecked]
            if len(found) >= count:
                return found[:count]
    return found


def with_recheck(experiment: Experiment, row_id: int, class_id: int, applies: bool) -> Experiment:
    """Record the answer. With one label a text, a yes takes the place of the row's label."""
    name = experiment.class_with_id(class_id).name
    line = row_table.line_with_id(experiment, row_id)
    example = line.example
    if name not in example.unchecked:
        return experiment
    checked = replace(example, unchecked=tuple(other for other in example.unchecked if other != name))
    if applies:
        kept = (example.labels or ()) if experiment.is_multi_label else ()
        origin = Origin.CORRECTED if example.origin is Origin.ACCEPTED else example.origin
        checked = replace(checked, labels=(*kept, name), origin=origin)
    return row_table.with_changed(experiment, [line.holding(checked)])


def without_recheck(
    experiment: Experiment, row_id: int, class_id: int, earlier_class_ids: Sequence[int]
) -> Experiment:
    """Take an answer back: the row has its earlier labels, and the question is open again."""
    name = experiment.class_with_id(class_id).name
    line = row_table.line_with_id(experiment, row_id)
    if line.example.labels is None or name in line.example.unchecked:
        return experiment
    labels = tuple(experiment.class_with_id(each).name for each in earlier_class_ids)
    open_again = {name, *line.example.unchecked}
    unchecked = tuple(each for each in experiment.class_names if each in open_again)
    restored = replace(line.example, labels=labels, unchecked=unchecked)
    return row_table.with_changed(experiment, [line.holding(restored)])
