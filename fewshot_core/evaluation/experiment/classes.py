"""The classes of a task. Each has an id, so that an edit reaches it whatever it is called by then."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

KEYS = "123456789"

Words = Mapping[str, tuple[str, ...]]  # label words, by class name


@dataclass(frozen=True, slots=True)
class TaskClass:
    id: int
    name: str
    description: str | None = None  # with one, even "", the class can be predicted without examples
    label_words: tuple[str, ...] | None = None  # None until it has examples or a description
    key: str = ""  # the keystroke that gives this label; there are only nine
    colour: int = 0  # its place in the palette
    split_from: int | None = None  # the class whose label was typed over to make this one


def new_classes(
    names: Sequence[str], present: Sequence[TaskClass], first_id: int, words: Words
) -> list[TaskClass]:
    """Make a class for each name, with the first key and colour that no `present` class has."""
    taken_keys = {other.key for other in present}
    taken_colours = {other.colour for other in present}
    free_keys = (key for key in KEYS if key not in taken_keys)
    free_colours = (colour for colour in count() if colour not in taken_colours)
    colours = dict(zip(sorted(names), free_colours, strict=False))
    return [
        TaskClass(class_id, name, label_words=words.get(name), key=next(free_keys, ""), colour=colours[name])
        for class_id, name in enumerate(names, first_id)
    ]
