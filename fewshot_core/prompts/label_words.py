"""The words that stand for each class at the mask, checked without a model."""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from ..core.errors import InputError
from ..core.limits import MAX_LABEL_WORD_CHARACTERS

LabelWords = dict[str, tuple[str, ...]]

# How RoBERTa's and SentencePiece's vocabularies print the space before a word.
_SPACE_MARK = re.compile("(?<!\\S)[Ġ▁](?=\\S)")
_SPECIAL_TOKEN = re.compile(r"</?(mask|s|pad|unk)>|\[(mask|cls|sep|pad|unk)]|\{mask}", re.IGNORECASE)


def split_words(typed: str) -> tuple[str, ...]:
    """Split a class's label words, which are typed with commas between them."""
    return tuple(word.strip() for word in typed.split(",") if word.strip())


def as_meant(given: Mapping[Any, str | Sequence[str]]) -> dict[Any, tuple[str, ...]]:
    """Return the user's words without a vocabulary's markers, such as a leading Ġ."""
    if not isinstance(given, Mapping):
        raise InputError('Give label words as a mapping, such as {"positive": "great"}.', "label_words")
    meant = {label: tuple(_SPACE_MARK.sub("", word) for word in _clean(given[label])) for label in given}
    for label, words in meant.items():
        if special := _SPECIAL_TOKEN.search(" ".join(words)):
            raise InputError(
                f'{special[0]} is a placeholder, and cannot be the label word of "{label}". Give the word '
                'that should fill the mask, such as "great".',
                "label_words",
            )
    return meant


def check_label_words(given: Mapping[Any, str | Sequence[str]], classes: Sequence[str]) -> LabelWords:
    """Return clean words for every class, in the order of `classes`. Words for other classes are ignored."""
    by_name = {str(label): _clean(words) for label, words in given.items()}
    if missing := [label for label in classes if not by_name.get(label)]:
        raise InputError(
            f"There is no label word for {name_some(missing)}. Give every class a word that fits the "
            'mask, such as "great" for positive.',
            "label_words",
        )
    owners: dict[str, str] = {}
    for label in classes:
        for word in by_name[label]:
            if len(word) > MAX_LABEL_WORD_CHARACTERS:
                raise InputError(
                    f'The label word of "{label}" is over {MAX_LABEL_WORD_CHARACTERS} characters. '
                    "Shorten it.",
                    "label_words",
                )
            if owners.setdefault(word, label) != label:
                raise InputError(
                    f'"{owners[word]}" and "{label}" have the same label word, "{word}", so the model '
                    "cannot tell them apart. Give each class a different word.",
                    "label_words",
                )
    return {label: by_name[label] for label in classes}


def name_some(names: Iterable[str], most: int = 5) -> str:
    listed = list(names)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(f'"{name}"' for name in listed[:most]) + rest


def _clean(words: object) -> tuple[str, ...]:
    listed = list(words) if isinstance(words, Iterable) and not isinstance(words, str) else [words]
    if isinstance(words, Set):
        listed.sort(key=str)  # demonstrations show the first word, which must not vary between runs
    spaced = (" ".join(str(word).replace("_", " ").split()) for word in listed if word is not None)
    return tuple(dict.fromkeys(word for word in spaced if word))
