"""A method under other settings, beside itself. Its name is the method's, then "@" and a tag."""

import shlex
from dataclasses import replace
from itertools import count
from typing import Any

from ...core.errors import InputError
from ...evaluation.experiment import Experiment
from ...methods.registry import base_of, method_named, methods

MAX_VARIANTS = 12


def choose(experiment: Experiment, name: str, is_chosen: bool) -> Experiment:
    """Methods stand in the registry's order, each with its variants after it."""
    method_named(name)
    places = {known: place for place, known in enumerate(methods())}
    names = [other for other in experiment.methods if other != name] + [name] * is_chosen
    names.sort(key=lambda other: (places.get(base_of(other), len(places)), other))
    is_gone = not is_chosen and name != base_of(name)
    settings = {other: own for other, own in experiment.settings.items() if not (is_gone and other == name)}
    return replace(experiment, methods=tuple(names), settings=settings)


def pin(experiment: Experiment, name: str) -> Experiment:
    """A copy that keeps the present settings, prompt and model, whatever is changed next."""
    free = (f"{base_of(name)}@pinned-{number}" for number in count(1))
    return _adding(
        experiment, next(n for n in free if n not in experiment.methods), experiment.parameters(name)
    )


def vary(experiment: Experiment, name: str, tag: str) -> Experiment:
    """One of the method's own ablations. It follows later changes of the prompt and the model."""
    changes = method_named(name).description.ablations.get(tag)
    if changes is None:
        raise InputError(f'There is no variant "{tag}". Pin the method, and change a setting.', "settings")
    return _adding(experiment, f"{name}@{tag}", {**experiment.settings.get(name, {}), **changes})


def with_setting(experiment: Experiment, name: str, option: str, typed: str) -> Experiment:
    kind = method_named(name)
    setting = next((setting for setting in kind.description.settings if setting.name == option), None)
    if setting is None:
        raise InputError(f'{name} has no setting "{option}". Reload the page.', "settings")
    own = {**experiment.settings.get(name, {}), option: setting.parse(typed)}
    if own[option] == kind.defaults()[option]:
        del own[option]
    return replace(experiment, settings={n: s for n, s in {**experiment.settings, name: own}.items() if s})


def differences(experiment: Experiment, name: str) -> dict[str, Any]:
    """Where a variant now differs from its method."""
    defaults = method_named(name).defaults()
    own, base = ({**defaults, **experiment.parameters(each)} for each in (name, base_of(name)))
    return {key: value for key, value in own.items() if value != base[key] and key != "revision"}


def compare_command(experiment: Experiment) -> str:
    """What repeats this comparison, given its examples as train.csv and test.csv."""
    options = [("--test", "test.csv")] * bool(experiment.test) + [("--methods", ",".join(experiment.methods))]
    options += [("--template", template) for template in experiment.templates]
    if not experiment.lacks_words:
        options += [("--label-word", pair) for pair in _pairs(experiment, experiment.label_words)]
    options += [("--model", experiment.model)] if experiment.model else []
    options += [("--seed", str(experiment.seed))] * bool(experiment.seed)
    options += [("--limit", str(experiment.limit))] * (len(experiment.scored) < len(experiment.test))
    for name in experiment.methods:
        for key, value in experiment.settings.get(name, {}).items():
            if key == "label_words" and value:
                value = ";".join(_pairs(experiment, value))
            each = value if key == "templates" and not isinstance(value, str) else [value]
            options += [("--set", f"{name}.{key}={one}") for one in each if one is not None]
    return " \\\n  ".join(["fewshot compare train.csv", *(shlex.join(option) for option in options)])


def _pairs(experiment: Experiment, words: Any) -> list[str]:
    return [f"{label}={','.join(words.get(label, ()))}" for label in experiment.classes]


def _adding(experiment: Experiment, name: str, own: dict[str, Any]) -> Experiment:
    if sum(other != base_of(other) for other in experiment.methods) >= MAX_VARIANTS:
        raise InputError(f"There are {MAX_VARIANTS} variants already. Remove one.", "settings")
    beside = choose(choose(experiment, base_of(name), True), name, True)
    return replace(beside, settings={**experiment.settings, name: own})
