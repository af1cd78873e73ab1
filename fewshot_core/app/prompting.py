"""The changes that a user makes to a session's templates and label words."""

from ..core.errors import InputError
from ..evaluation.experiment import Experiment
from ..prompts.label_words import split_words
from ..prompts.template import parse_templates


def with_template(experiment: Experiment, template: str, is_used: bool) -> Experiment:
    if is_used == (template in experiment.templates):
        return experiment
    others = tuple(other for other in experiment.templates if other != template)
    return experiment.with_setup(templates=(*others, template) if is_used else others)


def with_own_template(experiment: Experiment, typed: str) -> Experiment:
    templates = tuple(template.source for template in parse_templates([*experiment.templates, typed]))
    if problem := experiment.with_setup(templates=(typed,)).problems.get("templates"):
        raise InputError(problem, "templates")
    return experiment.with_setup(templates=templates)


def without_unused_templates(experiment: Experiment) -> Experiment:
    return experiment.with_setup(own_templates=())


def with_label_words(experiment: Experiment, class_id: int, typed: str) -> Experiment:
    return experiment.with_label_words({experiment.class_with_id(class_id).name: split_words(typed)})
