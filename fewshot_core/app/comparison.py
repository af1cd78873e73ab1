"""A comparison run from start to end, as the command line does it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ..core.errors import FewshotError, InputError, Unsuited
from ..core.progress import Watch, span
from ..deploy.building import classifier_of
from ..deploy.classifier import Classifier
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..evaluation.scoring import Fit, can_fold, check_foldable
from ..methods.registry import title_of
from ..store.records import Session
from .lab import Lab, LoadedModel, Prospect, pinned
from .session.autosave import Autosave


@dataclass(frozen=True)
class Comparison:
    experiment: Experiment
    model: LoadedModel | None
    autosave: Autosave
    fits: dict[str, Fit] = field(default_factory=dict)
    scores: dict[str, Score] = field(default_factory=dict)  # none, for a codebook without labelled texts
    skipped: dict[str, str] = field(default_factory=dict)  # why a method could not run

    def classifier(self, name: str) -> Classifier:
        return classifier_of(self.fits[name].method, self.experiment, self.scores.get(name))

    def answers(self, name: str) -> Score | None:
        """For every test row in order, with the copies of training texts that its score leaves out."""
        experiment, method, score = self.experiment, self.fits[name].method, self.scores.get(name)
        if len(experiment.scored) == len(experiment.test):
            return score
        scored = {example.row.key for example in experiment.scored}
        is_scored = np.array([example.row.key in scored for example in experiment.test])
        probabilities = np.empty((len(experiment.test), len(method.class_names_)))
        probabilities[~is_scored] = method.predict_proba(
            [example.row for example in experiment.test if example.row.key not in scored]
        )
        if score and scored:
            probabilities[is_scored] = score.probabilities
        return Score.of(method.class_names_, experiment.test, probabilities, method.threshold_)


def check(experiment: Experiment) -> None:
    """Refuse bad input before any model is loaded."""
    for where, message in experiment.problems.items():
        if not (where == "label_words" and experiment.lacks_words):
            raise InputError(message, where)
    if not (experiment.scored or experiment.descriptions):
        check_foldable(experiment.train, copied_tests=bool(experiment.test))


def compare(lab: Lab, experiment: Experiment, title: str, watch: Watch) -> Comparison:
    """Fit and score every method afresh, in a new session that the page can open."""
    check(experiment)
    model = None
    if any("model" in experiment.parameters(name) for name in experiment.methods):
        with watch("Model", 0):
            model = lab.load_model(*lab.policy.wanted_model(experiment))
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
                fit = comparison.fits[name] = lab.fit(experiment, name, prospect, afresh=True)
            autosave.link(name, prospect.key, fit)
            autosave.flush()
            if experiment.scored or can_fold(experiment.train):
                with span(share, 1.0):
                    comparison.scores[name] = lab.score(experiment, name, prospect.key, fit)
                autosave.record(name, prospect.key, comparison.scores[name])
                autosave.flush()
    return comparison


def _prospects(lab: Lab, experiment: Experiment, skipped: dict[str, str]) -> Mapping[str, Prospect]:
    """A method is skipped if the task is not for it. Any other mistake stops the run before it starts."""
    prospects = {}
    for name in experiment.methods:
        try:
            prospects[name] = lab.prospect(experiment, name)
        except InputError as error:
            if not (isinstance(error, Unsuited) or (error.field == "label_words" and experiment.lacks_words)):
                raise
            skipped[name] = str(error)
    if not prospects:
        raise FewshotError(next(iter(skipped.values())))
    return prospects
