"""Turns typed options into values."""

import re
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.rows import Example
from ..prompts.label_words import LabelWords, name_some, split_words
from ..readers import Columns, read_file
from .output import say


def read_examples(path: Path, columns: Columns, warnings: list[str]) -> tuple[Example, ...]:
    try:
        reading = read_file(path, columns)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    say(f"{path.name}: {reading.summary}")
    warnings += [f"{path.name}: {warning}" for warning in reading.warnings]
    return reading.examples


def lower_method_name(name: str) -> str:
    """A variant's tag keeps its case."""
    return re.sub("^[^@]*", lambda base: base[0].lower(), name)


def parse_method_names(typed: str) -> tuple[str, ...]:
    from ..methods.registry import method_named

    names = [lower_method_name(name) for name in split_words(typed) or ("",)]
    for name in names:
        method_named(name)
    return tuple(dict.fromkeys(names))


def parse_label_words(pairs: list[str], classes: tuple[str, ...]) -> LabelWords:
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
    from ..methods.registry import method_named
    from ..methods.settings import SEED

    parsed: dict[str, dict[str, Any]] = {}
    for assignment in assignments:
        target, equals, typed = assignment.partition("=")
        name, dot, option = target.strip().partition(".")
        if not (equals and dot):
            raise InputError(f'--set "{assignment}" is not METHOD.OPTION=VALUE, such as knn-c.tau=10.')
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
            option, value = declared[option].name, declared[option].parse(typed)
        elif option == "templates" and option in options and option in parsed.get(name, {}):
            earlier = parsed[name][option]
            value = [*([earlier] if isinstance(earlier, str) else earlier), typed]
        elif option in options:
            value = parse_label_words(typed.split(";"), classes) if option == "label_words" else typed
        else:
            raise InputError(f'{name} has no setting "{option}". Its settings are {", ".join(options)}.')
        parsed.setdefault(name, {})[option] = value
    return parsed
