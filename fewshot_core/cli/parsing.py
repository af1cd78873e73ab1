"""Turns typed options into values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.rows import Example, Row
from ..prompts.label_words import LabelWords, name_some, split_words
from ..readers import Columns, read_file
from ..readers.codebook import read_codebook
from ..readers.unlabelled import read_texts
from .output import say


def read_labelled(
    path: Path | None, columns: Columns, warnings: list[str], classes: Sequence[str] = ()
) -> tuple[tuple[Example, ...], Columns]:
    """Read a file's examples, print its summary and add to `warnings`.

    Also return `columns` with `multi_label` settled, so that the task's next file is read in the same way.
    """
    if path is None:
        return (), columns
    with _about(path):
        reading = read_file(path, columns, classes)
    say(f"{path.name}: {reading.summary}")
    warnings += [f"{path.name}: {warning}" for warning in reading.warnings]
    return reading.examples, replace(columns, multi_label=reading.is_multi_label)


def read_descriptions(path: Path, warnings: list[str]) -> dict[str, str]:
    with _about(path):
        codebook = read_codebook(path)
    say(f"{path.name}: {codebook.summary}")
    warnings += [f"{path.name}: {warning}" for warning in codebook.warnings]
    return dict(codebook.descriptions)


def read_pool(path: Path, columns: Columns, classes: Sequence[str], warnings: list[str]) -> list[Row]:
    with _about(path):
        texts = read_texts(path, Columns(columns.text, columns.text_b), classes)
    say(f"{path.name}: {texts.summary}")
    warnings += [f"{path.name}: {warning}" for warning in texts.warnings]
    return [row for row in texts.rows if not row.is_blank]


@contextmanager
def _about(path: Path) -> Iterator[None]:
    """Put the file's name before the message of any `InputError` in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def read_examples(path: Path, columns: Columns, warnings: list[str]) -> tuple[Example, ...]:
    return read_labelled(path, columns, warnings)[0]


def parse_method_names(typed: str) -> tuple[str, ...]:
    """Return the checked names in a list such as "icl,knn-c@no-fr", each once."""
    from ..evaluation.variant_names import variant_name

    if not (names := split_words(typed)):
        raise InputError("--methods names no method. Give one or more, such as icl,knn-c.")
    return tuple(dict.fromkeys(map(variant_name, names)))


def parse_label_words(pairs: list[str], classes: tuple[str, ...]) -> LabelWords:
    """Return each class's label words, from options of the form CLASS=WORD."""
    words: LabelWords = dict.fromkeys(classes, ())
    spellings = {label.casefold(): label for label in classes}
    for pair in pairs:
        typed, equals, value = pair.rpartition("=")
        if not equals:
            raise InputError(
                f'--label-word "{pair}" has no "=". Write it as CLASS=WORD, such as positive=great.'
            )
        if (label := spellings.get(typed.strip().casefold())) is None:
            raise InputError(
                f'--label-word names "{typed}", which is no class. Use {name_some(classes, 12)}.'
            )
        words[label] += split_words(value)
    return words


def parse_settings(
    assignments: list[str], methods: tuple[str, ...], classes: tuple[str, ...]
) -> dict[str, dict[str, Any]]:
    """Return the settings of each method, from options of the form METHOD.OPTION=VALUE.

    A predefined variant starts from its method's settings. Its tag overrides those, and its own options win.
    """
    from ..evaluation.variant_names import settings_named_by
    from ..methods.registry import base_of

    named = {name: own for name in methods if (own := settings_named_by(name))}
    given = _assigned(assignments, (*methods, *map(base_of, named)), classes)
    for name, own in named.items():
        given[name] = {**given.get(base_of(name), {}), **own, **given.get(name, {})}
    return {name: own for name, own in given.items() if name in methods}


def _assigned(
    assignments: list[str], methods: tuple[str, ...], classes: tuple[str, ...]
) -> dict[str, dict[str, Any]]:
    from ..evaluation.variant_names import variant_name
    from ..methods.registry import method_named
    from ..methods.settings import SEED

    parsed: dict[str, dict[str, Any]] = {}
    for assignment in assignments:
        target, equals, typed = assignment.partition("=")
        name, dot, option = target.strip().partition(".")
        if not (equals and dot):
            raise InputError(f'--set "{assignment}" is not METHOD.OPTION=VALUE, such as knn-c.tau=10.')
        name = variant_name(name)
        method = method_named(name)
        if name not in methods:
            raise InputError(f'--set names "{name}", which is not being compared. Add it to --methods.')
        declared = {
            key: setting
            for setting in (SEED, *method.description.settings)
            for key in (setting.name, setting.alias)
            if key
        }
        options = list(method.defaults())
        value: Any
        if option in declared:
            value = declared[option].parse(typed)
            option = declared[option].name
        elif option == "templates" and option in options and option in parsed.get(name, {}):
            earlier = parsed[name][option]
            value = [*([earlier] if isinstance(earlier, str) else earlier), typed]
        elif option in options:
            value = parse_label_words(typed.split(";"), classes) if option == "label_words" else typed
        else:
            raise InputError(f'{name} has no setting "{option}". Its settings are {", ".join(options)}.')
        parsed.setdefault(name, {})[option] = value
    return parsed
