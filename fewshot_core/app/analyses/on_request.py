"""Runs the studies that a user asks for in one browser tab, such as a learning curve."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...evaluation.experiment import Experiment
from ...evaluation.metrics import Score
from ...runtime.owner import Priority
from ..jobs import Holdings, Job
from ..lab import Lab
from ..session.method_run import status_of
from ..session.view import Finding, Status
from . import advice, trials
from .template_run import TemplateRun

# Shorter work starts at once. Longer work shows its estimate and asks again.
CONFIRM_SECONDS = 60
TEMPLATES = "templates"


@dataclass(frozen=True)
class Study:
    """A piece of work on an experiment: how to estimate its seconds, and how to run it."""

    estimate: Callable[[Lab, Experiment], float]
    run: Callable[[Experiment], Any]
    subject: str = ""  # what it was made from, where that is not the whole experiment
    fit: tuple[str, str] | None = None  # the method and key of the one fitted model that it rests on


def _of_trials(plan: Callable[[Experiment], list[trials.Trial]]) -> Study:
    return Study(
        estimate=lambda lab, experiment: trials.estimate_trials(lab, plan(experiment)),
        run=lambda experiment: trials.run_trials(plan(experiment)),
    )


def _seconds_to_suggest(_: Lab, experiment: Experiment) -> float:
    plan = advice.wordless_plan(experiment)
    return plan.cloze.seconds_per_row(plan.rows) * len(plan.rows)


def _seconds_to_check(lab: Lab, experiment: Experiment) -> float:
    return lab.prospect(*advice.label_checker(experiment)).cost.fit


STUDIES = {
    "words": Study(_seconds_to_suggest, advice.suggest_label_words),
    "curve": _of_trials(trials.curve_trials),
    "draws": _of_trials(trials.draw_trials),
    "doubts": Study(_seconds_to_check, advice.doubtful_labels),
}


def sweep(name: str, option: str, values: Sequence[str]) -> Study:
    """Make the study that scores the method `name` at each of `values` of its setting `option`."""
    study = _of_trials(lambda experiment: trials.sweep_trials(experiment, name, option, values))
    return replace(study, subject=option)


@dataclass
class _StudyRequest:
    study: Study
    experiment: Experiment
    number: int
    is_confirmed: bool = False
    estimating: Job | None = None
    running: Job | None = None

    @property
    def status(self) -> Status:
        if self.estimating is None or self.estimating.state != "done":
            return status_of(self.estimating)
        seconds = self.estimating.result
        return status_of(self.running, seconds) if self.running else Status("waiting", seconds=seconds)

    def finding(self, now: Experiment) -> Finding:
        fit = self.study.fit
        is_current = now.is_source_of(*fit) if fit else self.experiment.run_key == now.run_key
        result = self.running.result if self.running else None
        return Finding(self.number, self.status, result, not is_current, self.study.subject, fit)


class Studies:
    """One tab's studies, by name. Only the template study outlives the tab."""

    def __init__(self, lab: Lab, jobs: Holdings) -> None:
        self._lab = lab
        self._jobs = jobs
        self._requests: dict[str, _StudyRequest] = {}
        self._count = 0
        self._templates = TemplateRun(lab, jobs)

    def request(self, name: str, experiment: Experiment, study: Study | None = None) -> None:
        """Start `study`, or else the one of that name, or the last one of that name again."""
        earlier = self._requests.get(name)
        if name == TEMPLATES:
            self._templates.start()
        elif study := study or STUDIES.get(name) or (earlier.study if earlier else None):
            self._count += 1
            self._requests[name] = _StudyRequest(study, experiment, self._count)

    def confirm(self, name: str) -> None:
        """Let a long study go ahead."""
        if name in self._requests:
            self._requests[name].is_confirmed = True

    def cancel(self, name: str) -> None:
        if name == TEMPLATES:
            self._templates.stop()
        self._requests.pop(name, None)

    def clear(self) -> None:
        self._templates.stop()
        self._requests.clear()

    def advance(self, experiment: Experiment, fit_keys: Mapping[str, str] | None = None) -> None:
        """Start or keep the jobs that are needed now. `fit_keys` has the current fitted models, by method."""
        self._templates.advance(experiment, fit_keys or {})
        for request in self._requests.values():
            if request.experiment.revision is None:  # asked for while the model was still loading
                request.experiment = experiment
            if request.experiment.revision is not None:
                self._advance(request)

    def findings(self, experiment: Experiment) -> dict[str, Finding]:
        """Return each study's state and result, by name."""
        found = {name: request.finding(experiment) for name, request in self._requests.items()}
        return {**found, TEMPLATES: self._templates.finding()}

    def allowing_for_choice(self, name: str, score: Score | None) -> Score | None:
        """Return the score to show for a method, which choosing the template must not have raised."""
        return score and self._templates.allowing_for_choice(name, score)

    def _advance(self, request: _StudyRequest) -> None:
        study = request.study
        experiment = request.experiment
        key = id(self), request.number
        estimating = self._jobs.want(
            (*key, "estimate"), lambda _: study.estimate(self._lab, experiment), Priority.ASIDE
        )
        request.estimating = estimating
        if estimating.state == "done" and (request.is_confirmed or estimating.result <= CONFIRM_SECONDS):
            request.running = self._jobs.want(
                key, lambda _: study.run(experiment), Priority.BACKGROUND, id(self)
            )
