"""Work that runs only when it is asked for, and is kept only while the page is open."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ..evaluation.experiment import Experiment
from ..evaluation.scoring import Fit
from ..readers.unlabelled import Texts
from . import advice
from .bench import Workbench
from .jobs import Holdings, Job, Priority
from .labelling import label_texts
from .track import status_of
from .view import Finding, Status

# Shorter work starts at once. Longer work shows its estimate and asks again.
CONFIRM_SECONDS = 60


@dataclass(frozen=True)
class Study:
    estimate: Callable[[Workbench, Experiment], float]
    run: Callable[[Workbench, Experiment], Any]


def _of_trials(plan: Callable[[Experiment], list[advice.Trial]]) -> Study:
    return Study(
        lambda bench, e: advice.estimate_trials(bench, plan(e)), lambda _, e: advice.run_trials(plan(e))
    )


def _reading_time(bench: Workbench, experiment: Experiment) -> float:
    unprompted = replace(experiment, settings={"knn-c": {"demo_sets": 0}}).with_default_prompt()
    return bench.plan(unprompted, "knn-c").fit_seconds


STUDIES = {
    "words": Study(_reading_time, advice.suggest_label_words),
    "templates": _of_trials(advice.template_trials),
    "curve": _of_trials(advice.curve_trials),
    "doubts": Study(
        lambda bench, e: bench.plan(advice.for_doubts(e), "blend").fit_seconds,
        lambda _, e: advice.doubtful_labels(e),
    ),
}


def labelling(fit: Fit, texts: Texts) -> Study:
    return Study(
        lambda *_: len(texts.rows) * fit.method._estimate_seconds()[1],
        lambda *_: label_texts(fit.method, texts),
    )


@dataclass
class _Request:
    study: Study
    experiment: Experiment
    number: int
    is_confirmed: bool = False
    estimating: Job | None = None
    running: Job | None = None


class Studies:
    def __init__(self, bench: Workbench, jobs: Holdings) -> None:
        self._bench, self._jobs = bench, jobs
        self._requests: dict[str, _Request] = {}
        self._count = 0

    def request(self, name: str, experiment: Experiment, study: Study | None = None) -> None:
        """Start the study, or confirm it if it is waiting."""
        earlier = self._requests.get(name)
        if (
            earlier
            and not study
            and self._status(earlier).state == "waiting"
            and earlier.experiment == experiment
        ):
            earlier.is_confirmed = True
        elif study := study or STUDIES.get(name) or (earlier.study if earlier else None):
            self._count += 1
            self._requests[name] = _Request(study, experiment, self._count)

    def cancel(self, name: str) -> None:
        self._requests.pop(name, None)

    def advance(self, experiment: Experiment) -> None:
        self._requests = {
            n: r for n, r in self._requests.items() if r.experiment.classes == experiment.classes
        }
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
                is_out_of_date=request.experiment.run_key != experiment.run_key,
            )
            for name, request in self._requests.items()
        }

    def _advance(self, request: _Request) -> None:
        study, experiment, bench, key = (
            request.study,
            request.experiment,
            self._bench,
            (id(self), request.number),
        )
        estimating = self._jobs.want(
            (*key, "estimate"), lambda _: study.estimate(bench, experiment), Priority.ASIDE
        )
        request.estimating = estimating
        if estimating.state == "done" and (request.is_confirmed or estimating.result <= CONFIRM_SECONDS):
            request.running = self._jobs.want(
                key, lambda _: study.run(bench, experiment), Priority.BACKGROUND, key[0]
            )

    def _status(self, request: _Request) -> Status:
        if request.estimating is None or request.estimating.state != "done":
            return status_of(request.estimating)
        seconds = request.estimating.result
        return status_of(request.running, seconds) if request.running else Status("waiting", seconds=seconds)
