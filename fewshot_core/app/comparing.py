"""`compare`, which does for texts in Python what `fewshot compare` does for files."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from ..core.errors import InputError
from ..core.inputs import Inputs
from ..evaluation.experiment import Experiment
from ..evaluation.meaning import cautions
from ..evaluation.variant_names import settings_named_by, variant_name
from ..methods.registry import DEFAULT_METHODS, RECOMMENDED, base_of, method_named
from ..prompts.label_words import name_some, split_words
from .comparison import Comparison, check
from .from_files import experiment_from_texts


def compare(
    texts: Inputs,
    labels: Iterable[Any],
    test_texts: Inputs | None = None,
    test_labels: Iterable[Any] | None = None,
    methods: str | Sequence[str] = (*DEFAULT_METHODS, RECOMMENDED),
    templates: str | Sequence[str] | None = None,
    *,
    each_template: bool = False,
    label_words: Mapping[Any, str | Sequence[str]] | None = None,
    descriptions: Mapping[str, str] | None = None,
    pool: Inputs = (),
    model: str | None = None,
    seed: int = 0,
    limit: int | None = None,
    **settings: Any,
) -> Comparison:
    """Fit several methods on the same examples, and score them on the test texts or by cross-validation.

    Parameters
    ----------
    methods : names such as "knn-c" or "knn-c@no-fr".
    templates : one template, or several whose answers are averaged. None picks one from the library.
    each_template : score each template by itself. The main scores and models are then the first one's.
    label_words : a word, or a list of words, for each class.
    descriptions, pool : what each class means, and unlabelled texts. Blend learns from both.
    limit : score a seeded sample of this many test texts.
    settings : each goes to every method that has it, as in `demo_sets=2`. For one method alone, write
        `**{"knn-c.tau": 10}`.

    Returns
    -------
    A result with `scores` (a data frame, by method), `models` (by name), `recommended` and `report(path)`.
    """
    loaded = experiment_from_texts(
        texts, labels, test_texts, test_labels, pool=pool, descriptions=descriptions, seed=seed
    )
    names = tuple(
        dict.fromkeys(map(variant_name, split_words(methods) if isinstance(methods, str) else methods))
    )
    if not names:
        raise InputError('methods is empty. Name one or more, such as ["icl", "knn-c"].')
    if limit is not None and limit < 1:
        raise InputError("limit must be 1 or more. Leave it out to score every test text.")
    given = (templates,) if isinstance(templates, str) else tuple(templates or ())
    experiment = loaded.experiment.with_setup(
        methods=names, model=model, limit=limit, settings=_by_method(settings, names)
    )
    experiment = with_prompt(experiment, given, _by_class(label_words, experiment.classes), each_template)
    comparison = Comparison.begin("Comparison", experiment, _unwatched)
    for name in comparison.run(_unwatched):
        # The model carries its test results, from which `HandOver` sets a review threshold.
        comparison.fits[name].method.evidence_ = comparison.classifier(name).rule.as_json()
    if each_template:
        comparison.score_each(tuple(dict.fromkeys(given)), _unwatched)
    for warning in (*loaded.warnings, *cautions(experiment), *comparison.absences):
        warnings.warn(warning, stacklevel=2)
    return comparison


def with_prompt(
    experiment: Experiment,
    templates: Sequence[str],
    label_words: Mapping[str, tuple[str, ...]] | None,
    each_template: bool,
) -> Experiment:
    """Give an experiment the user's templates and label words, or the defaults, and check it.

    With `each_template` it keeps only the first template, since the best one's score would be too high.
    """
    if each_template and not templates:
        raise InputError("There are no templates to score one by one. Give two or more.", "templates")
    experiment = experiment.with_default_prompt()
    if templates:
        experiment = experiment.with_setup(templates=tuple(dict.fromkeys(templates)))
    if label_words:
        experiment = experiment.with_label_words(label_words)
    check(experiment)
    return experiment.with_setup(templates=experiment.templates[:1]) if each_template else experiment


def _unwatched(title: str, seconds: float) -> AbstractContextManager[object]:
    return nullcontext()


def _by_class(
    label_words: Mapping[Any, str | Sequence[str]] | None, classes: Sequence[str]
) -> dict[str, tuple[str, ...]] | None:
    if not label_words:
        return None
    given = {str(label): (own,) if isinstance(own, str) else tuple(own) for label, own in label_words.items()}
    if unknown := [label for label in given if label not in classes]:
        raise InputError(f"label_words names {name_some(unknown)}. The classes are {name_some(classes, 12)}.")
    return {label: given.get(label, ()) for label in classes}


def _by_method(settings: Mapping[str, Any], names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Deal out keyword settings. A variant has the shared ones, its method's, its tag's, then its own."""
    given: dict[str, dict[str, Any]] = {}
    for key, value in settings.items():
        target, _, option = key.rpartition(".")
        takers = [name for name in names if target in ("", name, base_of(name))]
        if not any(option in method_named(name).defaults() for name in takers):
            raise InputError(f'None of {", ".join(names)} has the setting "{key}". Check its spelling.')
        given.setdefault(target, {})[option] = value
    found = {}
    for name in names:
        shared = {
            key: value for key, value in given.get("", {}).items() if key in method_named(name).defaults()
        }
        found[name] = shared | given.get(base_of(name), {}) | settings_named_by(name) | given.get(name, {})
    return {name: own for name, own in found.items() if own}
