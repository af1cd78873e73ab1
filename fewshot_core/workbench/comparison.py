"""A comparison run from start to end, as the command line does it."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from ..core.errors import FewshotError, InputError
from ..core.progress import span
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..evaluation.scoring import Fit, check_foldable
from ..methods.registry import method_named
from ..store.records import Session
from .bench import LoadedModel, Plan, Workbench, pinned
from .journal import Journal

# Given a title and the seconds expected, watches the work inside its block.
Watch = Callable[[str, float], AbstractContextManager[object]]


@dataclass(frozen=True)
class Comparison:
    experiment: Experiment
    model: LoadedModel | None
    journal: Journal
    fits: dict[str, Fit] = field(default_factory=dict)
    scores: dict[str, Score] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # why a method could not run


def check(experiment: Experiment) -> None:
    """Refuse bad input before any model is loaded."""
    for where, message in experiment.problems.items():
        if not (where == "label_words" and experiment.lacks_words):
            raise InputError(message, where)
    if not experiment.scored:
        check_foldable(experiment.train)


def compare(bench: Workbench, experiment: Experiment, title: str, watch: Watch) -> Comparison:
    """Fit and score every method afresh, in a new session that the page can open."""
    check(experiment)
    model = None
    if any("model" in experiment.parameters(name) for name in experiment.methods):
        with watch("Model", 0):
            model = bench.load_model(experiment.model, experiment.revision)
        experiment = pinned(experiment, model)
    journal = Journal(bench.sessions(), Session(title, experiment))
    comparison = Comparison(experiment, model, journal)
    plans = _plans(bench, experiment, comparison.skipped)
    journal.save(experiment)
    for name, plan in plans.items():
        scoring = plan.score_seconds(experiment)
        share = plan.fit_seconds / max(plan.fit_seconds + scoring, 1e-9)
        with watch(method_named(name)._title, plan.fit_seconds + scoring):
            with span(0.0, share, "Fitting"):
                comparison.fits[name] = bench.fit(experiment, name, afresh=True)
            journal.link(name, experiment.fit_key(name), None)
            with span(share, 1.0):
                comparison.scores[name] = bench.score(experiment, name, comparison.fits[name])
        journal.record(experiment, name, comparison.scores[name])
    return comparison


def _plans(bench: Workbench, experiment: Experiment, skipped: dict[str, str]) -> Mapping[str, Plan]:
    """Only a lack of label words skips a method. Any other mistake stops the whole run before it starts."""
    plans = {}
    for name in experiment.methods:
        try:
            plans[name] = bench.plan(experiment, name)
        except InputError as error:
            if not (error.field == "label_words" and experiment.lacks_words):
                raise
            skipped[name] = str(error)
    if not plans:
        raise FewshotError(next(iter(skipped.values())))
    return plans
