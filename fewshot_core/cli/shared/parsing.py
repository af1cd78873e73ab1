"""Turns typed options into values."""

from typing import Any

from ...core.errors import InputError
from ...prompts.label_words import LabelWords, name_some, split_words


def parse_method_names(typed: str) -> tuple[str, ...]:
    """Return the checked names in a list such as "icl,knn-c@no-fr", each once."""
    from ...evaluation.variant_names import variant_name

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
    from ...evaluation.variant_names import settings_named_by
    from ...methods.registry import base_of

    named = {name: own for name in methods if (own := settings_named_by(name))}
    given = _assigned(assignments, (*methods, *map(base_of, named)), classes)
    for name, own in named.items():
        given[name] = {**given.get(base_of(name), {}), **own, **given.get(name, {})}
    return {name: own for name, own in given.items() if name in methods}


def _assigned(
    assignments: list[str], methods: tuple[str, ...], classes: tuple[str, ...]
) -> dict[str, dict[str, Any]]:
    """Parse and check each METHOD.OPTION=VALUE, and return the values by method and option."""
    from ...evaluation.variant_names import variant_name
    from ...methods.registry import method_named
    from ...methods.settings import SEED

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
