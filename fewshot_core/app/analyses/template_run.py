"""Runs the template study for one browser tab, in the background."""

from collections.abc import Mapping

from ...evaluation.experiment import Experiment
from ...evaluation.metrics import Score
from ...runtime.owner import Priority
from ..jobs import Holdings, Job
from ..lab import Lab
from ..session.method_run import status_of
from ..session.view import Finding, Status
from .template_study import TemplateStudy


class TemplateRun:
    """Shows whatever scores are known for the experiment as it stands, and measures the rest when asked."""

    def __init__(self, lab: Lab, jobs: Holdings) -> None:
        self._lab = lab
        self._jobs = jobs
        self._study: TemplateStudy | None = None
        self._known: dict[str, Score] = {}  # by cell key; the job adds to it as it goes
        self._is_wanted = False
        self._attempt = 0
        self._job: Job | None = None
        self._shown: dict[str, tuple[Score, int, Score]] = {}

    def start(self) -> None:
        self._is_wanted = True
        self._attempt += 1

    def stop(self) -> None:
        """Stop measuring. The scores so far stay."""
        self._is_wanted = False

    def advance(self, experiment: Experiment, fit_keys: Mapping[str, str]) -> None:
        """Start or keep the jobs that are needed now. `fit_keys` has the current fitted models, by method."""
        self._job = None
        if experiment.revision is None or "examples" in experiment.problems:
            self._study = None
            return
        study = self._follow(experiment)
        lab = self._lab
        known = self._known
        looking = self._jobs.want(
            (id(self), "stored", study.cells), lambda _: known.update(study.stored(lab)), Priority.ASIDE
        )
        if self._is_wanted and looking.state != "running":
            key = id(self), self._attempt, study.cells
            self._job = self._jobs.want(key, lambda _: self._measure(study), Priority.BACKGROUND, id(self))
        if known and not (self._job and self._job.state == "running"):
            storing = id(self), "store", len(known), *fit_keys.values()
            self._jobs.want(storing, lambda _: study.store(lab, dict(known), fit_keys), Priority.ASIDE)

    def finding(self) -> Finding:
        """Return the study's state. Its result is a `TemplateScores`, or None before the first score."""
        scores = self._study.scores(self._known) if self._study else None
        status = status_of(self._job) if self._job else Status("pending" if self._is_wanted else "waiting")
        return Finding(self._attempt, status, scores, is_out_of_date=False)

    def allowing_for_choice(self, name: str, score: Score) -> Score:
        """Return the score to show for a method, which choosing the template must not have raised."""
        if self._study is None:
            return score
        given, cells, shown = self._shown.get(name, (None, 0, score))
        if given is not score or cells != len(self._known):
            shown = self._study.allowing_for_choice(self._known, name, score)
            self._shown[name] = score, len(self._known), shown
        return shown

    def _follow(self, experiment: Experiment) -> TemplateStudy:
        """Return the study of `experiment`. An edit that changes its cells ends the earlier request."""
        earlier = self._study
        if earlier and earlier.experiment is experiment:
            return earlier
        study = self._study = TemplateStudy.of(experiment)
        self._shown = {}
        if earlier and earlier.cells != study.cells:
            self._is_wanted = False
            self._known = {cell.key: self._known[cell.key] for cell in study.cells if cell.key in self._known}
        return study

    def _measure(self, study: TemplateStudy) -> None:
        for name in {cell.method for cell in study.cells}:
            self._lab.check_settings(name, study.experiment.parameters(name))
        study.measure(self._known)
