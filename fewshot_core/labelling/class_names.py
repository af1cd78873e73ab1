"""Which classes a typed label means, and what follows a class when it is renamed."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from ..core.cells import NONE_OF_THESE
from ..core.errors import InputError
from ..core.limits import MAX_LABEL_WORD_CHARACTERS
from ..core.rows import Example
from ..evaluation.experiment import Experiment, Words
from ..prompts.library import default_label_words, meaning_of
from ..readers.labels import label_key, labels_in


def encodable(typed: str) -> str:
    return typed.encode("utf-8", "replace").decode()


def known_classes(experiment: Experiment) -> tuple[str, ...]:
    """Every class that the user has named, used or described, in the order of Label's keys."""
    used = (label for example in (*experiment.train, *experiment.test) for label in example.labels or ())
    return tuple(dict.fromkeys([*experiment.named_classes, *experiment.descriptions, *used]))


def class_named(typed: str, classes: Iterable[str]) -> str:
    """A known class, however it is spelled, or else a new one."""
    label = " ".join(encodable(typed).split())
    if len(label) > MAX_LABEL_WORD_CHARACTERS:
        raise InputError(f"That label is over {MAX_LABEL_WORD_CHARACTERS} characters. Shorten it.")
    key = label_key(label)
    return next((known for known in sorted(classes) if label_key(known) == key), label)


def labels_typed(typed: str, classes: Collection[str], is_multi_label: bool) -> tuple[str, ...] | None:
    """What a cell says: None if it is empty, and () for "none of these"."""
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
    """With their labels spelled as in `classes`."""
    examples = list(examples)
    spellings = {label_key(name): name for name in sorted(classes)}
    others = {label for example in examples for label in example.labels or ()}.difference(classes)
    changes = {label: spellings[label_key(label)] for label in others if label_key(label) in spellings}
    return [renamed_row(example, changes) for example in examples]


def renamed_row(example: Example, changes: Mapping[str, str]) -> Example:
    if not example.labels or changes.keys().isdisjoint(example.labels):
        return example
    return example.labelled(changes.get(label, label) for label in example.labels)


def following_rename(edited: Experiment, before: Experiment, old: str, new: str) -> Experiment:
    """`new` takes the place of `old` on the keys, in the label words and in pinned variants."""
    names = (new if name == old else name for name in edited.named_classes)
    named_alone = ([new], edited.classes, before.classes)
    defaults = (default_label_words(names, edited.is_pair, edited.prompt_language) for names in named_alone)
    unchosen = [(), *(words.get(new) for words in defaults)]

    def passing_on(words: Words) -> Words:
        """Unless the old words only spelled the old name, or the new name has words of the user's."""
        earlier, own = tuple(words.get(old, ())), tuple(words.get(new, ()))
        if not earlier or own not in unchosen or (own and earlier == (meaning_of(old),)):
            return words
        return {**words, new: earlier}

    return replace(edited.with_words(passing_on), named_classes=tuple(dict.fromkeys(names)))
