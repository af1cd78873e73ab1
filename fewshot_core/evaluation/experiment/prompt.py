"""Keeps an experiment's templates and label words suited to its classes, without losing a user's choice."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...prompts.library import default_label_words, likeliest_kind, task_kinds
from .classes import Words

if TYPE_CHECKING:
    from .experiment import Experiment


def default_templates(experiment: "Experiment") -> tuple[str, ...]:
    return tuple(_library_templates(experiment)[:1])


def default_words(experiment: "Experiment") -> Words:
    return default_label_words(experiment.classes, experiment.is_pair, experiment.prompt_language)


def following_classes(changed: "Experiment", before: "Experiment") -> "Experiment":
    """Give new classes their default label words, and replace templates that no longer suit the task."""
    if not changed.classes or (changed.classes, changed.is_pair) == (before.classes, before.is_pair):
        return changed
    defaults = default_words(changed)
    worded = changed.with_label_words({**defaults, **changed.label_words})
    worded = with_pinned_words(worded, lambda words: {**defaults, **words})

    reads_pairs = any("{text_b}" in template for template in before.templates)
    is_unsuited = changed.is_pair != before.is_pair and changed.is_pair != reads_pairs
    is_new_task = not set(changed.classes) & set(before.classes)
    was_default = before.templates in ((), default_templates(before))
    if is_unsuited or (is_new_task and was_default):
        return worded.with_setup(templates=default_templates(changed))
    return worded


def with_pinned_words(experiment: "Experiment", change: Callable[[Words], Words]) -> "Experiment":
    """Apply `change` to the label words that pinned variants hold of their own."""
    settings = {
        name: {**own, "label_words": change(own["label_words"])} if own.get("label_words") else own
        for name, own in experiment.settings.items()
    }
    return experiment.with_setup(settings=settings)


def noting_own_templates(experiment: "Experiment") -> "Experiment":
    """Remember the templates in use that are not the library's, so that no later edit loses one."""
    library = {template for kind in task_kinds() for template in kind.templates}
    library.update(_library_templates(experiment))
    written = (template for template in experiment.templates if template not in library)
    own = tuple(dict.fromkeys([*experiment.setup.own_templates, *written]))
    return experiment if own == experiment.setup.own_templates else experiment.with_setup(own_templates=own)


def _library_templates(experiment: "Experiment") -> list[str]:
    return list(likeliest_kind(experiment.classes, experiment.is_pair, experiment.prompt_language).templates)
