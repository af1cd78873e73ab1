"""Edits to an experiment's methods and settings.

A variant is a second copy of a method with other settings. Its name is the method's, then "@" and a tag.
"""

import shlex
from collections.abc import Mapping
from itertools import count
from typing import Any

from ...core.errors import InputError
from ...core.keys import digest
from ...evaluation.experiment import Experiment
from ...evaluation.variant_names import settings_named_by
from ...methods.registry import base_of, method_named, methods, title_of
from ...methods.settings import SEED, Setting

MAX_VARIANTS = 12
DEFAULT_MODEL = "default"
LIMIT = Setting("limit", "Test examples to score", "whole", 1, words=("all",))


def choose(experiment: Experiment, name: str, is_chosen: bool) -> Experiment:
    """Tick or untick a method. Methods stay in the registry's order, each with its variants after it."""
    method_named(name)
    places = {known: place for place, known in enumerate(methods())}
    names = [other for other in experiment.methods if other != name] + ([name] if is_chosen else [])
    names.sort(key=lambda other: (places.get(base_of(other), len(places)), other))
    is_gone = not is_chosen and name != base_of(name)
    settings = {other: own for other, own in experiment.settings.items() if not (is_gone and other == name)}
    return experiment.with_setup(methods=tuple(names), settings=settings)


def pin(experiment: Experiment, name: str) -> Experiment:
    """Add a variant that keeps a method's present settings, prompt and model, whatever changes next."""
    free = (f"{base_of(name)}@pinned-{number}" for number in count(1))
    return _adding(
        experiment, next(n for n in free if n not in experiment.methods), experiment.parameters(name)
    )


def vary(experiment: Experiment, name: str, tag: str) -> Experiment:
    """Add one of a method's own ablations, which follows later changes of the prompt and the model."""
    changes = method_named(name).description.ablations.get(tag)
    if changes is None:
        raise InputError(f'There is no variant "{tag}". Pin the method, and change a setting.', "settings")
    return _adding(experiment, f"{name}@{tag}", {**experiment.settings.get(name, {}), **changes})


def with_setting(experiment: Experiment, name: str, option: str, typed: str) -> Experiment:
    """Give a method's setting `option` the value that the user typed."""
    kind = method_named(name)
    setting = next((setting for setting in kind.description.settings if setting.name == option), None)
    if setting is None:
        raise InputError(f'{name} has no setting "{option}". Reload the page.', "settings")
    own = {**experiment.settings.get(name, {}), option: setting.parse(typed)}
    if own[option] == kind.defaults()[option]:
        del own[option]
    return experiment.with_setup(settings={n: s for n, s in {**experiment.settings, name: own}.items() if s})


def with_seed(experiment: Experiment, typed: str) -> Experiment:
    return experiment.with_setup(seed=SEED.parse(typed))


def with_limit(experiment: Experiment, typed: str) -> Experiment:
    limit = LIMIT.parse(typed)
    return experiment.with_setup(limit=None if limit == "all" else limit)


def with_model(experiment: Experiment, typed: str) -> Experiment:
    model = None if typed.strip() in ("", DEFAULT_MODEL) else typed.strip()
    revision = experiment.revision if model == experiment.model else None
    return experiment.with_setup(model=model, revision=revision, model_is_default=False)


def differences(experiment: Experiment, name: str) -> dict[str, Any]:
    """Return the settings in which a variant differs from its method, or a method from its defaults."""
    defaults = method_named(name).defaults()
    own = {**defaults, **experiment.parameters(name)}
    if name == base_of(name):
        base = {**own, **{key: defaults[key] for key in experiment.settings.get(name, {})}}
    else:
        base = {**defaults, **experiment.parameters(base_of(name))}
    return {
        key: value for key, value in own.items() if digest(value) != digest(base[key]) and key != "revision"
    }


def described_differences(experiment: Experiment, name: str) -> str:
    """Put `differences` into words, as in "Seed: 3 · Temperature tau: 9"."""
    titles = {setting.name: setting.title for setting in (SEED, *method_named(name).description.settings)}
    found = [
        f"{titles.get(key, key.replace('_', ' ').capitalize())}: {_in_words(value)}"
        for key, value in differences(experiment, name).items()
    ]
    if found or name == base_of(name):
        return " · ".join(found)
    return f"The same as {title_of(base_of(name))}, until you change something."


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, Mapping):
        return ", ".join(f"{label} = {_in_words(words)}" for label, words in value.items())
    if isinstance(value, list | tuple):
        return " | ".join(map(str, value))
    return "none" if value is None else str(value)


def compare_command(experiment: Experiment) -> str:
    """Write the command that repeats this comparison, given the files of its downloaded examples."""
    files = (
        ("--test", "test.csv", experiment.test),
        ("--classes", "classes.csv", experiment.descriptions),
        ("--pool", "unfinished_train.csv", experiment.pool),
    )
    options = [[option, name] for option, name, rows in files if rows]
    if experiment.is_multi_label:
        options.append(["--multi-label"])
    options.append(["--methods", ",".join(experiment.methods)])
    options += [["--template", template] for template in experiment.templates]
    if not experiment.lacks_words:
        options += [["--label-word", pair] for pair in _pairs(experiment, experiment.label_words)]
    for option, given in {"--model": experiment.model, "--seed": experiment.seed}.items():
        if given:
            options.append([option, str(given)])
    if experiment.limit and experiment.limit < len(experiment.test):
        options.append(["--limit", str(experiment.limit)])
    for name in experiment.methods:
        options += [["--set", assignment] for assignment in _assignments(experiment, name)]
    start = "fewshot compare train.csv" if experiment.train else "fewshot compare"
    return " \\\n  ".join([start, *map(shlex.join, options)])


def _assignments(experiment: Experiment, name: str) -> list[str]:
    """Return the values of --set that give a method its settings."""
    own = dict(experiment.settings.get(name, {}))
    if named := settings_named_by(name):  # the command starts such a variant from these and its method's
        defaults = method_named(name).defaults()
        inherited = (*experiment.settings.get(base_of(name), {}), *named)
        own = {key: defaults[key] for key in inherited} | own
    found = []
    for key, value in own.items():
        if key == "label_words" and value:
            value = ";".join(_pairs(experiment, value))
        each = value if key == "templates" and not isinstance(value, str) else [value]
        found += [f"{name}.{key}={one}" for one in each if one is not None]
    return found


def _pairs(experiment: Experiment, words: Any) -> list[str]:
    return [f"{label}={','.join(words.get(label, ()))}" for label in experiment.classes]


def _adding(experiment: Experiment, name: str, own: dict[str, Any]) -> Experiment:
    if sum(other != base_of(other) for other in experiment.methods) >= MAX_VARIANTS:
        raise InputError(f"There are {MAX_VARIANTS} variants already. Remove one.", "settings")
    beside = choose(choose(experiment, base_of(name), True), name, True)
    return beside.with_setup(settings={**experiment.settings, name: own})
