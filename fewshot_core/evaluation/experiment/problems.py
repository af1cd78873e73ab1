"""Finds what is wrong with an experiment, as far as can be told without a model."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...core.errors import Field, InputError
from ...methods.inputs import check_examples
from ...methods.registry import is_known, method_named
from ...methods.settings import SEED
from ...prompts.label_words import as_meant, check_label_words
from ...prompts.template import parse_templates
from .setup import Setup

if TYPE_CHECKING:
    from .experiment import Experiment


def problems_of(experiment: "Experiment") -> dict[Field, str]:
    """Return the first problem of each part of the experiment that has one."""
    checks: list[Callable[[], object]] = [
        lambda: check_examples(experiment.train, experiment.descriptions),
        lambda: _check_templates(experiment),
        lambda: check_label_words(as_meant(experiment.label_words), experiment.classes),
        lambda: _check_settings(experiment.setup),
    ]
    found: dict[Field, str] = {}
    for check in checks:
        try:
            check()
        except InputError as error:
            found.setdefault(error.field, str(error))
    return found


def _check_templates(experiment: "Experiment") -> None:
    for template in parse_templates(experiment.templates):
        for example in (*experiment.train, *experiment.test):
            template.check_fields(example.row)


def _check_settings(setup: Setup) -> None:
    SEED.check(setup.seed)
    for name in filter(is_known, setup.settings):
        for setting in method_named(name).description.settings:
            if setting.name in setup.settings[name]:
                setting.check(setup.settings[name][setting.name])
