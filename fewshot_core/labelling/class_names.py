"""Which classes a typed label means."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from ..core.cells import NONE_OF_THESE
from ..core.errors import InputError
from ..core.limits import MAX_LABEL_WORD_CHARACTERS
from ..core.rows import Example, encodable
from ..readers.labels import label_key, labels_in


def class_named(typed: str, classes: Iterable[str]) -> str:
    """Return the known class that is meant, however it is spelled, or else the name of a new one."""
    label = " ".join(encodable(typed).split())
    if len(label) > MAX_LABEL_WORD_CHARACTERS:
        raise InputError(f"That label is over {MAX_LABEL_WORD_CHARACTERS} characters. Shorten it.")
    key = label_key(label)
    return next((known for known in sorted(classes) if label_key(known) == key), label)


def labels_typed(typed: str, classes: Collection[str], is_multi_label: bool) -> tuple[str, ...] | None:
    """Return the labels in a cell: None if it is empty, and () for "none of these"."""
    keys = set(map(label_key, classes))
    if label_key(typed) in keys:
        return (class_named(typed, classes),)
    if not typed.strip():
        return None
    if is_multi_label:
        labels = labels_in(encodable(typed), classes)
        return labels and tuple(class_named(label, classes) for label in labels)
    if label_key(typed).strip("()") == NONE_OF_THESE.strip("()"):
        return ()
    if len(keys.intersection(map(label_key, typed.split(";")))) > 1:
        raise InputError(
            f'"{typed.strip():.80}" names several classes, but each text has one label here. Keep one, or '
            "allow several labels."
        )
    return (class_named(typed, classes),)


def respelled(examples: Iterable[Example], classes: Collection[str]) -> list[Example]:
    """Return the examples with their labels spelled as in `classes`."""
    examples = list(examples)
    spellings = {label_key(name): name for name in sorted(classes)}
    others = {label for example in examples for label in example.labels or ()}.difference(classes)
    changes = {label: spellings[label_key(label)] for label in others if label_key(label) in spellings}
    return [renamed_row(example, changes) for example in examples]


def renamed_row(example: Example, changes: Mapping[str, str]) -> Example:
    """Return the row with its classes renamed as `changes` says, among those still to be checked too."""
    if changes.keys().isdisjoint((*(example.labels or ()), *example.unchecked)):
        return example
    labels = tuple(changes.get(label, label) for label in example.labels or ())
    return replace(example, labels=labels, unchecked=tuple(changes.get(x, x) for x in example.unchecked))
