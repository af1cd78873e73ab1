"""Work that runs only when it is asked for, and is kept only while its tab lives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...evaluation.experiment import Experiment
from ...runtime.owner import Priority
from ..jobs import Holdings, Job
from ..lab import Lab
from ..session.method_run import status_of
from ..session.view import Finding, Status
from . import advice

# Shorter work starts at once. Longer work shows its estimate and asks again.
CONFIRM_SECONDS = 60


@dataclass(frozen=True)
class Study:
    estimate: Callable[[Lab, Experiment], float]
    run: Callable[[Experiment], Any]
    subject: str = ""  # what it was made from, where that is not the whole experiment
    fit: tuple[str, str] | None = None  # the method and key of the one fit that it rests on


def _of_trials(plan: Callable[[Experiment], list[advice.Trial]]) -> Study:
    return Study(lambda lab, e: advice.estimate_trials(lab, plan(e)), lambda e: advice.run_trials(plan(e)))


def _reading_time(_: Lab, experiment: Experiment) -> float:
    plan = advice.wordless_plan(experiment)
    return plan.cloze.seconds_per_row(plan.rows) * len(plan.rows)


STUDIES = {
    "words": Study(_reading_time, advice.suggest_label_words),
    "curve": _of_trials(advice.curve_trials),
    "draws": _of_trials(advice.draw_trials),
    "doubts": Study(lambda lab, e: lab.prospect(*advice.for_doubts(e)).cost.fit, advice.doubtful_labels),
}


def ranking(templates: Sequence[str]) -> Study:
    return _of_trials(lambda experiment: advice.template_trials(experiment, templates))


def sweep(name: str, option: str, values: Sequence[str]) -> Study:
    return replace(_of_trials(lambda e: advice.sweep_trials(e, name, option, values)), subject=option)


@dataclass
class _Request:
    study: Study
    experiment: Experiment
    number: int
    is_confirmed: bool = False
    estimating: Job | None = None
    running: Job | None = None


class Studies:
    def __init__(self, lab: Lab, jobs: Holdings) -> None:
        self._lab, self._jobs = lab, jobs
        self._requests: dict[str, _Request] = {}
        self._count = 0

    def request(self, name: str, experiment: Experiment, study: Study | None = None) -> None:
        """Start `study`, or else the one of that name, or the last one again."""
        earlier = self._requests.get(name)
        if study := study or STUDIES.get(name) or (earlier.study if earlier else None):
            self._count += 1
            self._requests[name] = _Request(study, experiment, self._count)

    def confirm(self, name: str) -> None:
        if name in self._requests:
            self._requests[name].is_confirmed = True

    def cancel(self, name: str) -> None:
        self._requests.pop(name, None)

    def clear(self) -> None:
        self._requests.clear()

    def advance(self, experiment: Experiment) -> None:
        for request in self._requests.values():
            if request.experiment.revision is None:  # asked for while the model was still loading
                request.experiment = experiment
            if request.experiment.revision is not None:
                self._advance(request)

    def findings(self, experiment: Experiment) -> dict[str, Finding]:
        return {
            name: Finding(
                request.number,
                self._status(request),
                request.running.result if request.running else None,
                is_out_of_date=not experiment.is_source_of(*request.study.fit)
                if request.study.fit
                else request.experiment.run_key != experiment.run_key,
                subject=request.study.subject,
                fit=request.study.fit,
            )
            for name, request in self._requests.items()
        }

    def _advance(self, request: _Request) -> None:
        study, experiment, lab, key = (
            request.study,
            request.experiment,
            self._lab,
            (id(self), request.number),
        )
        estimating = self._jobs.want(
            (*key, "estimate"), lambda _: study.estimate(lab, experiment), Priority.ASIDE
        )
        request.estimating = estimating
        if estimating.state == "done" and (request.is_confirmed or estimating.result <= CONFIRM_SECONDS):
            request.running = self._jobs.want(
                key, lambda _: study.run(experiment), Priority.BACKGROUND, key[0]
            )

    def _status(self, request: _Request) -> Status:
        if request.estimating is None or request.estimating.state != "done":
            return status_of(request.estimating)
        seconds = request.estimating.result
        return status_of(request.running, seconds) if request.running else Status("waiting", seconds=seconds)
