"""Suggests label words, and finds labels that look wrong. Both read the training examples alone."""

from dataclasses import replace

import numpy as np

from ...core.errors import InputError
from ...core.progress import span
from ...core.rows import count_labels
from ...core.splits import draw_shots
from ...evaluation.experiment import Experiment
from ...evaluation.scoring import fit_on
from ...explain.doubtful_labels import Doubt, doubts, mistaken
from ...labelling.adding import SHOTS
from ...methods.capabilities import ChecksLabels
from ...methods.contract import Plan
from ...methods.registry import methods
from ...prompts.label_words import name_some
from ...prompts.suggestions import suggest_words
from ..session.query import prompt_plan
from .trials import check_spare_examples


def wordless_plan(experiment: Experiment) -> Plan:
    """Plan prompts under the first template, whatever the label words are and even if some are missing."""
    placeholders = {label: (f"class {number}",) for number, label in enumerate(experiment.classes)}
    blank = experiment.with_setup(templates=experiment.templates[:1]).with_label_words(placeholders)
    return prompt_plan(blank, demo_sets=0)


def suggest_label_words(experiment: Experiment) -> dict[str, tuple[str, ...]]:
    """Return, by class, the words that the model most typically puts in the blank of its examples."""
    examples = draw_shots(experiment.train, SHOTS, experiment.seed)[0]
    if lacking := [label for label in experiment.classes if label not in count_labels(examples)]:
        raise InputError(f"Words are found in examples, and {name_some(lacking)} has none. Label some first.")
    cloze = wordless_plan(experiment).cloze
    means = []
    for number, label in enumerate(experiment.classes):
        with span(number / cloze.classes, (number + 1) / cloze.classes, "Reading the examples"):
            prompts = cloze.prompts([example.row for example in examples if label in (example.labels or ())])
            probabilities = cloze.backbone.word_probabilities(cloze.backbone.mask_states(prompts)[:, 1])
            means.append(np.log(np.maximum(probabilities, 1e-30)).mean(axis=0))
    return suggest_words(np.stack(means), experiment.classes, cloze.backbone.tokenizer)


def label_checker(experiment: Experiment) -> tuple[Experiment, str]:
    """Return an experiment, and the name of its method, that checks the examples' labels.

    The method has no tuning and no demonstrations, through which a wrong label would confirm itself.
    """
    name, kind = next(pair for pair in methods().items() if issubclass(pair[1], ChecksLabels))
    plain = {setting: 0 for setting in ("demo_sets", "tuning_steps") if setting in kind.defaults()}
    return experiment.with_setup(settings={name: {**experiment.settings.get(name, {}), **plain}}), name


def doubtful_labels(experiment: Experiment) -> tuple[Doubt, ...]:
    """Return the examples that a model fitted on all the others would label differently."""
    check_spare_examples(experiment, "Checking the labels")
    plain, name = label_checker(experiment)
    checker = fit_on(plain.build(name), replace(plain.task(name), pool=())).method
    assert isinstance(checker, ChecksLabels)
    return mistaken(doubts(checker, checker.left_out_answers()))
