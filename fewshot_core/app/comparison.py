"""A comparison run from start to end, as the command line does it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..core.errors import FewshotError, InputError
from ..core.progress import Watch, span
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..evaluation.scoring import Fit, check_foldable
from ..methods.registry import title_of
from ..store.records import Session
from .lab import Lab, LoadedModel, Prospect, pinned, with_evidence
from .session.autosave import Autosave


@dataclass(frozen=True)
class Comparison:
    experiment: Experiment
    model: LoadedModel | None
    autosave: Autosave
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


def compare(lab: Lab, experiment: Experiment, title: str, watch: Watch) -> Comparison:
    """Fit and score every method afresh, in a new session that the page can open."""
    check(experiment)
    model = None
    if any("model" in experiment.parameters(name) for name in experiment.methods):
        with watch("Model", 0):
            model = lab.load_model(experiment.model, experiment.revision)
        experiment = pinned(experiment, model)
    autosave = Autosave(lab, lab.sessions(), Session(title, experiment))
    comparison = Comparison(experiment, model, autosave)
    prospects = _prospects(lab, experiment, comparison.skipped)
    autosave.commit()
    for name, prospect in prospects.items():
        seconds = prospect.cost.fit + prospect.score_seconds
        share = prospect.cost.fit / max(seconds, 1e-9)
        with watch(title_of(name), seconds):
            with span(0.0, share, "Fitting"):
                fit = lab.fit(experiment, name, prospect, afresh=True)
            autosave.link(name, prospect.key, fit)
            autosave.flush()
            with span(share, 1.0):
                comparison.scores[name] = lab.score(experiment, name, prospect.key, fit)
        comparison.fits[name] = with_evidence(fit, experiment, comparison.scores[name])
        autosave.record(name, prospect.key, comparison.scores[name])
        autosave.flush()
    return comparison


def _prospects(lab: Lab, experiment: Experiment, skipped: dict[str, str]) -> Mapping[str, Prospect]:
    """Only a lack of label words skips a method. Any other mistake stops the whole run before it starts."""
    prospects = {}
    for name in experiment.methods:
        try:
            prospects[name] = lab.prospect(experiment, name)
        except InputError as error:
            if not (error.field == "label_words" and experiment.lacks_words):
                raise
            skipped[name] = str(error)
    if not prospects:
        raise FewshotError(next(iter(skipped.values())))
    return prospects
