"""The changes that a user makes to a session's templates and label words."""

from dataclasses import replace

from ..core.errors import InputError
from ..evaluation.experiment import Experiment
from ..prompts.label_words import split_words
from ..prompts.template import parse_templates


def with_template(experiment: Experiment, template: str, is_used: bool) -> Experiment:
    if is_used == (template in experiment.templates):
        return experiment
    others = tuple(other for other in experiment.templates if other != template)
    return replace(experiment, templates=(*others, template) if is_used else others)


def with_own_template(experiment: Experiment, typed: str) -> Experiment:
    templates = tuple(template.source for template in parse_templates([*experiment.templates, typed]))
    if problem := replace(experiment, templates=(typed,)).problems.get("templates"):
        raise InputError(problem, "templates")
    return replace(experiment, templates=templates)


def without_unused_templates(experiment: Experiment) -> Experiment:
    return replace(experiment, own_templates=())


def with_label_words(experiment: Experiment, label: str, typed: str) -> Experiment:
    return replace(experiment, label_words={**experiment.label_words, label: split_words(typed)})
