"""A quick fit and its score, which stand in while the full fit of a slow method is being made."""

from dataclasses import replace

from ...evaluation.experiment import Experiment
from ...evaluation.metrics import Score
from ...evaluation.scoring import Fit, can_fold, cross_validate, fit_on, score_on
from ...methods.base import Method
from ...methods.contract import Task
from ...runtime.owner import Priority
from ..jobs import Holdings, Job
from ..lab import Prospect


class Draft:
    """A fit that is only ever shown: it is never stored, recommended or downloaded."""

    def __init__(self, jobs: Holdings, experiment: Experiment, name: str, prospect: Prospect) -> None:
        self.key = f"draft of {prospect.key}"
        self.score_key = experiment.score_key(self.key)
        self._jobs = jobs
        self._experiment = experiment
        self._name = name
        self._settings = prospect.draft

    def fit(self) -> Fit | None:
        """Start the quick fit if need be, and return it once it is ready."""
        return self._jobs.want(self.key, lambda _: fit_on(self._method(), self._task()), Priority.FIT).result

    def score(self, fit: Fit) -> Score | None:
        """Start scoring `fit` if need be, and return the score once it is ready.

        The full fit's score comes no later for this, since it finds these forward passes in the cache.
        """
        experiment = self._experiment

        def work(_: Job) -> Score | None:
            if experiment.scored:
                return score_on(fit, experiment.scored)
            if not can_fold(experiment.train):
                return None
            return cross_validate(self._method(), self._task(), experiment.seed)

        return self._jobs.want(self.score_key, work, Priority.BACKGROUND).result

    def _method(self) -> Method:
        return self._experiment.build(self._name).set_params(**self._settings)

    def _task(self) -> Task:
        return replace(self._experiment.task(self._name), pool=())
