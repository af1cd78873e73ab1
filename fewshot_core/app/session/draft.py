"""A quick fit and its score, which stand in while a method is tuned or first reads a pool."""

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
    """It is only ever shown. Nothing is stored, recommended or promised on its strength."""

    def __init__(self, jobs: Holdings, experiment: Experiment, name: str, prospect: Prospect) -> None:
        self.key = f"draft of {prospect.key}"
        self.score_key = experiment.score_key(self.key)
        self._jobs, self._experiment, self._name, self._settings = jobs, experiment, name, prospect.draft

    def fit(self) -> Fit | None:
        """Asking starts the work."""
        return self._jobs.want(self.key, lambda _: fit_on(self._method(), self._task()), Priority.FIT).result

    def score(self, fit: Fit) -> Score | None:
        """This costs the whole fit's score nothing, since that finds the same texts read already."""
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
