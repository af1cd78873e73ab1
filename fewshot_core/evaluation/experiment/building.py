"""The steps from which an experiment's changes are made. They give out ids, and keep rows in their order."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...core.rows import Example, Line, Split
from .classes import new_classes
from .table import given_as_test, numbered

if TYPE_CHECKING:
    from .experiment import Experiment


def holding(experiment: "Experiment", lines: Iterable[Line]) -> "Experiment":
    """Put these lines, which are in the order of their ids, in place of the table."""
    table = tuple(lines)
    last_row = max(experiment.last_ids.row, table[-1].example.id if table else 0)
    return replace(experiment, table=table, last_ids=replace(experiment.last_ids, row=last_row))


def naming(experiment: "Experiment", names: Iterable[str]) -> "Experiment":
    """Add a class for each name that has none, with any label words that were kept for it."""
    known = set(experiment.class_names)
    if not (fresh := [name for name in dict.fromkeys(names) if name not in known]):
        return experiment
    spare = experiment.setup.spare_words
    added = new_classes(fresh, experiment.class_list, experiment.last_ids.task_class + 1, spare)
    last_ids = replace(experiment.last_ids, task_class=added[-1].id)
    named = replace(experiment, class_list=(*experiment.class_list, *added), last_ids=last_ids)
    return named.with_setup(spare_words={name: words for name, words in spare.items() if name not in fresh})


def described(experiment: "Experiment", descriptions: Mapping[str, str]) -> "Experiment":
    """Set descriptions by class name, adding the classes that are new."""
    named = naming(experiment, descriptions)
    class_list = (replace(c, description=descriptions.get(c.name, c.description)) for c in named.class_list)
    return replace(named, class_list=tuple(class_list))


def adding(experiment: "Experiment", split: Split, examples: Sequence[Example]) -> "Experiment":
    """Add rows that have no source, and a class for each new label."""
    taken = {line.example.id for line in experiment.table}
    examples = numbered(examples, taken, experiment.last_ids.row)
    added = [Line(split, given_as_test(example) if split == "test" else example) for example in examples]
    table = sorted((*experiment.table, *added), key=lambda line: line.example.id)
    return holding(naming(experiment, labels_in(added)), table)


def replacing_examples(
    experiment: "Experiment", train: Sequence[Example] | None, test: Sequence[Example] | None
) -> "Experiment":
    """Put other rows in place of the examples, the tests or both. None leaves a part as it is."""
    replaced = (*(() if train is None else experiment.train), *(() if test is None else experiment.test))
    gone = {example.id for example in replaced}
    rest = holding(experiment, (line for line in experiment.table if line.example.id not in gone))
    return adding(adding(rest, "train", train or ()), "test", test or ())


def labels_in(lines: Iterable[Line]) -> list[str]:
    return [label for line in lines if line.example.labels for label in line.example.labels]
