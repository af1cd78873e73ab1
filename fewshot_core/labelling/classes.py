"""A session's classes apart from its rows: their names, their descriptions, and how many a text may have."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..core.errors import InputError
from ..core.limits import MAX_CLASSES, MAX_TEMPLATE_CHARACTERS
from ..evaluation.experiment import Experiment
from . import row_table
from .class_names import class_named, encodable, known_classes

MAX_DESCRIPTION_CHARACTERS = 2 * MAX_TEMPLATE_CHARACTERS


def name_classes(experiment: Experiment, typed: str) -> Experiment:
    """Names with commas between them."""
    return _naming(experiment, typed.split(","))


def remove_class(experiment: Experiment, name: str) -> Experiment:
    if rows := sum(name in (line.example.labels or ()) for line in row_table.lines(experiment)):
        raise InputError(f'"{name}" is the label of {rows:,} of the rows. Relabel or delete those first.')
    return experiment.with_task(
        named_classes=tuple(other for other in known_classes(experiment) if other != name),
        descriptions={other: text for other, text in experiment.descriptions.items() if other != name},
    )


def describe_class(experiment: Experiment, name: str, description: str) -> Experiment:
    """An empty description takes the earlier one away."""
    if description.strip():
        return with_codebook(experiment, {name: description})
    others = {other: text for other, text in experiment.descriptions.items() if other != name}
    return experiment.with_task(descriptions=others, named_classes=known_classes(experiment))


def with_codebook(experiment: Experiment, codebook: Mapping[str, str]) -> Experiment:
    """A class without a description is known by its name alone, or keeps the description that it has."""
    named, descriptions = _naming(experiment, codebook), dict(experiment.descriptions)
    for typed, description in codebook.items():
        if not (name := class_named(typed, named.named_classes)):
            raise InputError("A description needs the name of its class. Type one.")
        if len(text := " ".join(encodable(description).split())) > MAX_DESCRIPTION_CHARACTERS:
            raise InputError(
                f'The description of "{name}" is over {MAX_DESCRIPTION_CHARACTERS:,} characters. Shorten it.'
            )
        descriptions[name] = text or descriptions.get(name, "")
    return named.with_task(descriptions=descriptions)


def with_several_labels(experiment: Experiment, is_multi_label: bool) -> Experiment:
    """A text of no class is an example where several labels are allowed, and else it is off topic."""
    table = row_table.lines(experiment)
    several = sum(len(line.example.labels or ()) > 1 for line in table)
    if several and not is_multi_label:
        raise InputError(f"There are several labels on {several:,} of the rows. Leave one on each first.")
    return row_table.with_lines(replace(experiment, is_multi_label=is_multi_label), table)


def _naming(experiment: Experiment, typed: Iterable[str]) -> Experiment:
    names = list(known_classes(experiment))
    for each in typed:
        if (name := class_named(each, names)) and name not in names:
            names.append(name)
        if len(names) > MAX_CLASSES:
            raise InputError(f"That would make over {MAX_CLASSES} classes, which is the limit. Name fewer.")
    return replace(experiment, named_classes=tuple(names))
