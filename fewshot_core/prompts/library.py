"""The template library, and the prompt that is chosen when the user gives none."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from ..core.resources import bundled
from .label_words import LabelWords

_CODE = re.compile(r"((label|class|category|cluster|topic|c)\W*\d)?[\d\W]*", re.IGNORECASE)

_ENGLISH = "en"


@dataclass(frozen=True)
class TaskKind:
    id: str
    title: str
    pair: bool
    templates: Sequence[str]
    label_words: Mapping[str, str]


@dataclass(frozen=True)
class _Phrases:
    """A language's three templates, and translations. The defaults have no words, so they suit any."""

    opinion: str = "{mask}: {text}"
    topic: str = "{mask}: {text}"
    pair: str = "{text} {mask}, {text_b}"
    words: Mapping[str, str] = field(default_factory=dict)  # by the library's label word
    names: Mapping[str, str] = field(default_factory=dict)  # class names, to the library's


@cache
def _phrases() -> dict[str, _Phrases]:
    languages = json.loads(bundled("languages.json").read_text(encoding="utf-8"))["languages"]
    return {code: _Phrases(**phrases) for code, phrases in languages.items()}


@cache
def task_kinds() -> tuple[TaskKind, ...]:
    kinds = json.loads(bundled("templates.json").read_text(encoding="utf-8"))["kinds"]
    return tuple(TaskKind(**kind) for kind in kinds)


def likeliest_kind(classes: Sequence[str], pair: bool, language: str = _ENGLISH) -> TaskKind:
    """Return the first kind of task that has a different word for every class, or else the general one."""
    names = [_spelled_out(label).lower() for label in classes]
    return _english_kind(names, pair) if language == _ENGLISH else _translated_kind(names, pair, language)


def _translated_kind(names: Sequence[str], pair: bool, language: str) -> TaskKind:
    """Return the kind of task in another language. If it lacks a class's word, the class names serve."""
    phrases = _phrases().get(language, _Phrases())
    english = [phrases.names.get(name, name) for name in names]
    kind = _english_kind(english, pair)
    words = [phrases.words.get(kind.label_words.get(name, ""), "") for name in english]
    is_translated = bool(words) and all(words)
    template = phrases.pair if pair else phrases.opinion if is_translated else phrases.topic
    return replace(
        kind, templates=[template], label_words=dict(zip(names, words, strict=True)) if is_translated else {}
    )


def _english_kind(names: Sequence[str], pair: bool) -> TaskKind:
    for kind in task_kinds():
        words = {kind.label_words.get(name) for name in names}
        if kind.pair == pair and None not in words and len(words) == len(names):
            return kind
    return next(kind for kind in task_kinds() if kind.id == ("pair" if pair else "topic"))


def default_label_words(classes: Sequence[str], pair: bool, language: str = _ENGLISH) -> LabelWords:
    """Return the library's words, or else the class names. A code such as 0 or LABEL_1 gets no word."""
    known = likeliest_kind(classes, pair, language).label_words
    names = {label: meaning_of(label) for label in classes}
    return {label: (known.get(name.lower(), name),) if name else () for label, name in names.items()}


def is_default_prompt(
    templates: Sequence[str], words: Mapping[str, Sequence[str]], classes: Sequence[str], pair: bool
) -> bool:
    """Return whether a prompt is these classes' default in some language, and so may be replaced."""
    return any(
        list(templates) == list(likeliest_kind(classes, pair, language).templates[:1])
        and {label: tuple(words.get(label, ())) for label in classes}
        == default_label_words(classes, pair, language)
        for language in (_ENGLISH, *_phrases(), "any other")
    )


def meaning_of(label: str) -> str:
    """Return a class name as plain words, or "" for a mere code."""
    return "" if _CODE.fullmatch(name := _spelled_out(label)) else name


def _spelled_out(label: str) -> str:
    """Spell a name as words, so that card_fee, card-fee, CardFee and CARD_FEE all read "card fee"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|[_,-]", " ", label)
    words = " ".join(spaced.split())
    is_acronym = label.isupper() and len(label) <= 3
    return words if is_acronym else words.lower()
