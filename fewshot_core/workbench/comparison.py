"""A comparison run from start to end, as the command line does it."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from ..core.errors import FewshotError, InputError
from ..core.progress import span
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..evaluation.scoring import Fit, check_foldable
from ..methods.registry import title_of
from ..store.records import Session
from .bench import LoadedModel, Prospect, Workbench, pinned, with_evidence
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
    journal = Journal(bench, bench.sessions(), Session(title, experiment))
    comparison = Comparison(experiment, model, journal)
    prospects = _prospects(bench, experiment, comparison.skipped)
    journal.commit()
    for name, prospect in prospects.items():
        seconds = prospect.cost.fit + prospect.score_seconds
        share = prospect.cost.fit / max(seconds, 1e-9)
        with watch(title_of(name), seconds):
            with span(0.0, share, "Fitting"):
                fit = bench.fit(experiment, name, prospect, afresh=True)
            journal.link(name, prospect.key, fit)
            journal.flush()
            with span(share, 1.0):
                comparison.scores[name] = bench.score(experiment, name, prospect.key, fit)
        comparison.fits[name] = with_evidence(fit, experiment, comparison.scores[name])
        journal.record(name, prospect.key, comparison.scores[name])
        journal.flush()
    return comparison


def _prospects(bench: Workbench, experiment: Experiment, skipped: dict[str, str]) -> Mapping[str, Prospect]:
    """Only a lack of label words skips a method. Any other mistake stops the whole run before it starts."""
    prospects = {}
    for name in experiment.methods:
        try:
            prospects[name] = bench.prospect(experiment, name)
        except InputError as error:
            if not (error.field == "label_words" and experiment.lacks_words):
                raise
            skipped[name] = str(error)
    if not prospects:
        raise FewshotError(next(iter(skipped.values())))
    return prospects
