"""Edits of a session's classes: their names, their descriptions, and how many a text may have."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..core.errors import InputError
from ..core.limits import MAX_CLASSES, MAX_TEMPLATE_CHARACTERS
from ..core.rows import Line, encodable
from ..evaluation.experiment import Experiment, TaskClass
from ..evaluation.experiment.classes import Words
from ..evaluation.experiment.prompt import following_classes, with_pinned_words
from ..prompts.library import default_label_words, meaning_of
from .class_names import class_named, renamed_row

MAX_DESCRIPTION_CHARACTERS = 2 * MAX_TEMPLATE_CHARACTERS


def name_classes(experiment: Experiment, typed: str) -> Experiment:
    """Add the classes whose names are typed with commas between them."""
    return _naming(experiment, typed.split(","))


def with_codebook(experiment: Experiment, codebook: Mapping[str, str]) -> Experiment:
    """Add and describe classes. A class that the codebook only names keeps any description that it has."""
    named = _naming(experiment, codebook)
    described: dict[str, TaskClass] = {}
    for typed, description in codebook.items():
        if not (name := class_named(typed, named.class_names)):
            raise InputError("A description needs the name of its class. Type one.")
        own = named.class_named(name)
        described[name] = replace(own, description=_cleaned(name, description) or own.description or "")
    return _with_attributes(named, *described.values())


def describe_class(experiment: Experiment, class_id: int, description: str) -> Experiment:
    """Set a class's description. An empty one takes the earlier one away."""
    own = experiment.class_with_id(class_id)
    return _with_attributes(experiment, replace(own, description=_cleaned(own.name, description) or None))


def remove_class(experiment: Experiment, class_id: int) -> Experiment:
    """Remove a class that no row has."""
    name = experiment.class_with_id(class_id).name
    if rows := _rows_with(experiment, name):
        raise InputError(f'"{name}" is the label of {rows:,} of the rows. Relabel or delete those first.')
    return without_classes(experiment, [name])


def rename_class(experiment: Experiment, class_id: int, typed: str) -> Experiment:
    """Rename a class, which keeps its id, key and colour. Under another class's name, it joins that one."""
    own = experiment.class_with_id(class_id)
    if not (name := class_named(typed, set(experiment.class_names) - {own.name})):
        raise InputError("A class needs a name. Type one, or delete its rows.")
    if name == own.name:
        return experiment
    if name in experiment.class_names:
        return _merged(experiment, own, experiment.class_named(name))
    table = tuple(line.holding(renamed_row(line.example, {own.name: name})) for line in experiment.table)
    renamed = replace(own, name=name, label_words=None)
    class_list = tuple(renamed if each.id == own.id else each for each in experiment.class_list)
    edited = following_classes(replace(experiment, table=table, class_list=class_list), experiment)
    return _without_pinned_words(_inheriting_words(edited, experiment, own.name, name), [own.name])


def with_several_labels(experiment: Experiment, is_multi_label: bool) -> Experiment:
    """Allow or forbid several labels a text. Only with several is a text of no class an example."""
    several = sum(len(line.example.labels or ()) > 1 for line in experiment.table)
    if several and not is_multi_label:
        raise InputError(f"There are several labels on {several:,} of the rows. Leave one on each first.")
    return following_classes(experiment.with_setup(is_multi_label=is_multi_label), experiment)


def without_classes(experiment: Experiment, names: Iterable[str]) -> Experiment:
    """Forget classes that no row has as a label, on the rows that await a recheck for them too."""
    gone = set(names)
    table = tuple(_checked_for(line, gone) for line in experiment.table)
    kept = (each for each in experiment.class_list if each.name not in gone)
    return _without_pinned_words(replace(experiment, table=table).with_class_list(kept), gone)


def following_typed_label(edited: Experiment, before: Experiment, old: str, new: str) -> Experiment:
    """Follow the change of one row's label from `old` to `new`.

    A class that is typed over row by row has been renamed once its last example has moved. A class that was
    only a slip of the keyboard goes when the slip is mended.
    """
    old_class = edited.class_named(old)
    if new not in before.class_names:
        edited = _with_attributes(edited, replace(edited.class_named(new), split_from=old_class.id))
    has_moved = old not in edited.classes and (old in before.classes or not _rows_with(edited, old))
    if has_moved and edited.class_named(new).split_from == old_class.id:
        return _succeeded(_inheriting_words(edited, before, old, new), old, new)
    if old_class.split_from and old_class.description is None and not _rows_with(edited, old):
        return without_classes(edited, [old])
    return edited


def _naming(experiment: Experiment, typed: Iterable[str]) -> Experiment:
    names = list(experiment.class_names)
    for each in typed:
        if (name := class_named(each, names)) and name not in names:
            names.append(name)
        if len(names) > MAX_CLASSES:
            raise InputError(f"That would make over {MAX_CLASSES} classes, which is the limit. Name fewer.")
    return experiment.with_classes(names)


def _cleaned(name: str, description: str) -> str:
    if len(text := " ".join(encodable(description).split())) > MAX_DESCRIPTION_CHARACTERS:
        raise InputError(
            f'The description of "{name}" is over {MAX_DESCRIPTION_CHARACTERS:,} characters. Shorten it.'
        )
    return text


def _with_attributes(experiment: Experiment, *changed: TaskClass) -> Experiment:
    by_id = {each.id: each for each in changed}
    return experiment.with_class_list(by_id.get(each.id, each) for each in experiment.class_list)


def _rows_with(experiment: Experiment, name: str) -> int:
    return sum(name in (line.example.labels or ()) for line in experiment.table)


def _checked_for(line: Line, names: set[str]) -> Line:
    if names.isdisjoint(line.example.unchecked):
        return line
    left = tuple(name for name in line.example.unchecked if name not in names)
    return line.holding(replace(line.example, unchecked=left))


def _checked_as(line: Line, checked: str, same: str) -> Line:
    """Count a row that was checked for one name as checked for another name of the same class."""
    return line if checked in line.example.unchecked else _checked_for(line, {same})


def _merged(experiment: Experiment, gone: TaskClass, kept: TaskClass) -> Experiment:
    table = []
    for line in experiment.table:
        checked = _checked_for(_checked_as(line, gone.name, kept.name), {gone.name})
        table.append(checked.holding(renamed_row(checked.example, {gone.name: kept.name})))
    both = [each.description for each in experiment.class_list if each.id in (gone.id, kept.id)]
    if both != [None, None]:
        kept = replace(kept, description=" ".join(filter(None, both)))
    class_list = tuple(kept if c.id == kept.id else c for c in experiment.class_list if c.id != gone.id)
    edited = following_classes(replace(experiment, table=tuple(table), class_list=class_list), experiment)
    return _without_pinned_words(edited, [gone.name])


def _succeeded(experiment: Experiment, old: str, new: str) -> Experiment:
    """Give `new` the place, key and colour of `old`, which goes unless some test still has it."""
    first = experiment.class_named(old)
    second = experiment.class_named(new)
    swapped = {
        first.id: replace(second, key=first.key, colour=first.colour, split_from=None),
        second.id: replace(first, key=second.key, colour=second.colour),
    }
    table = tuple(_checked_as(line, old, new) for line in experiment.table)
    edited = replace(experiment, table=table).with_class_list(
        swapped.get(each.id, each) for each in experiment.class_list
    )
    return edited if _rows_with(edited, old) else without_classes(edited, [old])


def _inheriting_words(edited: Experiment, before: Experiment, old: str, new: str) -> Experiment:
    """Pass the label words of `old` on to `new`, also in pinned variants.

    They are not passed on if they only spelled the old name, or if the user has chosen words for the new one.
    """
    contexts = ([new], edited.classes, before.classes)
    defaults = (default_label_words(names, edited.is_pair, edited.prompt_language) for names in contexts)
    unchosen = [(), *(words.get(new) for words in defaults)]

    def passing_on(words: Words) -> Words:
        earlier = tuple(words.get(old, ()))
        own = tuple(words.get(new, ()))
        if not earlier or own not in unchosen or (own and earlier == (meaning_of(old),)):
            return words
        return {**words, new: earlier}

    shared = passing_on({old: before.label_words.get(old, ()), **edited.label_words})
    inherited = {new: shared[new]} if new in shared else {}
    return with_pinned_words(edited.with_label_words(inherited), passing_on)


def _without_pinned_words(experiment: Experiment, names: Iterable[str]) -> Experiment:
    """Remove these classes from the label words that pinned variants keep of their own."""
    gone = set(names)
    return with_pinned_words(experiment, lambda words: {k: v for k, v in words.items() if k not in gone})
