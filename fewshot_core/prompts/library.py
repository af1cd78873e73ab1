"""The template library, and the prompt that is chosen when the user gives none."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from ..core.resources import bundled
from .label_words import LabelWords

_CODE = re.compile(r"((label|class|category|cluster|topic|c)\W*\d)?[\d\W]*", re.IGNORECASE)


@dataclass(frozen=True)
class TaskKind:
    id: str
    title: str
    pair: bool
    templates: Sequence[str]
    label_words: Mapping[str, str]


@cache
def task_kinds() -> tuple[TaskKind, ...]:
    kinds = json.loads(bundled("templates.json").read_text(encoding="utf-8"))["kinds"]
    return tuple(TaskKind(**kind) for kind in kinds)


def likeliest_kind(classes: Sequence[str], pair: bool) -> TaskKind:
    """The first kind of task that has a different word for every class, else the general one."""
    names = [_spelled_out(label).lower() for label in classes]
    for kind in task_kinds():
        words = {kind.label_words.get(name) for name in names}
        if kind.pair == pair and None not in words and len(words) == len(names):
            return kind
    return next(kind for kind in task_kinds() if kind.id == ("pair" if pair else "topic"))


def default_label_words(classes: Sequence[str], pair: bool) -> LabelWords:
    """The library's words, else the class names. A name such as 0 or LABEL_1 says nothing, and gets none."""
    known = likeliest_kind(classes, pair).label_words
    names = {label: meaning_of(label) for label in classes}
    return {label: (known.get(name.lower(), name),) if name else () for label, name in names.items()}


def meaning_of(label: str) -> str:
    """A class name as plain words, or "" for a mere code."""
    return "" if _CODE.fullmatch(name := _spelled_out(label)) else name


def _spelled_out(label: str) -> str:
    """card_fee, card-fee, CardFee and CARD_FEE all read as "card fee"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|[_,-]", " ", label)
    words = " ".join(spaced.split())
    is_acronym = label.isupper() and len(label) <= 3
    return words if is_acronym else words.lower()
