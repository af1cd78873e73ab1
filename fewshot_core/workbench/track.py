"""One method's way through a workspace: plan, fit, score."""

from collections.abc import Hashable
from dataclasses import replace

from ..core.errors import FewshotError
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..evaluation.scoring import Fit, check_foldable
from ..methods.knnc.classifier import KNNC
from ..methods.registry import method_named
from .bench import Plan, Workbench
from .jobs import Holdings, Job, Priority
from .journal import Journal
from .view import Card, Status, Step

# Longer work waits for the user, who is shown the estimate.
AUTOMATIC_SECONDS = 240
MAX_TRAININGS_PER_VISITOR = 2  # the starter tasks count as one more visitor


def status_of(job: Job | None, estimate: float = 0.0) -> Status:
    if job is None:
        return Status()
    if job.state == "failed":
        return Status("failed", str(job.error))
    if job.state == "done":
        return Status("done")
    if job.stopping or job.state == "stopped":
        return Status("stopped", seconds=estimate)
    return Status("running", job.stage, job.fraction, job.seconds_left(estimate))


class Track:
    def __init__(self, name: str, bench: Workbench, jobs: Holdings, journal: Journal) -> None:
        self.name, self.kind = name, method_named(name)
        self.has_datastore = issubclass(self.kind, KNNC)
        self.fit: Fit | None = None  # the latest, which may be out of date
        self.fit_key: str | None = None
        self.is_current = False
        self._bench, self._jobs, self._journal = bench, jobs, journal
        self._planning: Job | None = None
        self._running: dict[Step, Job] = {}
        self._idle: dict[Step, Status] = {}
        self._keys: dict[Step, Hashable] = {}
        self._estimates: dict[Step, float] = {}
        self._requested: set[Hashable] = set()
        self._score: Score | None = None
        self._damaged: str | None = None

    @property
    def errors(self) -> list[FewshotError]:
        return [job.error for job in (self._planning, *self._running.values()) if job and job.error]

    def halt(self, reason: str = "") -> None:
        """Nothing can be done this round."""
        self.is_current, self._planning, self._score = False, None, None
        self._running, self._keys = {}, {}
        self._idle = {"fit": Status("failed", reason)} if reason else {}

    def advance(self, experiment: Experiment, is_starter: bool) -> None:
        self.halt()
        name, bench, key = self.name, self._bench, experiment.fit_key(self.name)
        self._planning = self._jobs.want(
            ("plan", key), lambda _: bench.plan(experiment, name), Priority.ASIDE
        )
        if self._planning.state == "done":
            self._advance_fit(experiment, self._planning.result, is_starter)
        if self.is_current:
            self._advance_score(experiment, self._planning.result)
        elif self.fit is None and (earlier := self._journal.fits.get(name)) not in (None, key):
            opening = self._jobs.want(
                ("open", earlier), lambda _: bench.stored_fit(str(earlier)), Priority.ASIDE
            )
            self.fit, self.fit_key = opening.result, earlier

    def start(self, step: Step) -> None:
        if self._planning and self._planning.state == "failed":
            self._jobs.drop(self._planning.key)
        if step not in self._keys:
            return
        if status_of(job := self._running.get(step)).state in ("failed", "stopped"):
            if job and job.error and step == "fit":
                self._damaged = str(self._keys[step])  # so a stored fit that will not load is made again
            self._jobs.drop(self._keys[step])
        self._requested.add(self._keys[step])

    def stop(self, step: Step) -> None:
        if (job := self._running.get(step)) and job.state == "running":
            self._bench.scheduler.stop(job)

    def leave(self) -> None:
        """The page is gone. Training goes on, and is found again by its key."""
        if self.kind._tunes_model and "fit" in self._running:
            self._jobs.drop(self._keys["fit"], keep_running=True)

    def card(self) -> Card:
        statuses = {step: status_of(job, self._estimates[step]) for step, job in self._running.items()}
        statuses = {**self._idle, **statuses}
        planning = self._planning
        if planning and planning.state != "done" and (planning.stage or planning.error):
            statuses["fit"] = status_of(planning)  # a download, or a refusal
        kind, fitting = self.kind, self._running.get("fit")
        card = Card(
            self.name, kind._title, kind._summary, kind._tunes_model, self.has_datastore, score=self._score
        )
        card = replace(card, fit=statuses.get("fit", Status()), scoring=statuses.get("score", Status()))
        if self.fit:
            method = self.fit.method
            card = replace(
                card,
                caption=method._caption(),
                notes=tuple(method.notes_),
                losses=method._loss_curves(),
                shares=method._shares(),
                settings=method._resolved_settings(),
            )
        if fitting and card.fit.state == "running":
            steps = list(fitting.loss_steps)
            card = replace(
                card, losses={name: tuple(s[name] for s in steps) for name in (steps[0] if steps else ())}
            )
        return replace(card, is_out_of_date=self.fit is not None and not self.is_current)

    def _advance_fit(self, experiment: Experiment, plan: Plan, is_starter: bool) -> None:
        name, bench, journal, tunes = self.name, self._bench, self._journal, self.kind._tunes_model
        fit_key = experiment.fit_key(name)
        key = self._keys["fit"] = ("fit", fit_key)
        self._estimates["fit"] = 0.0 if plan.is_fitted else plan.fit_seconds
        automatic = is_starter or plan.is_fitted or (not tunes and plan.fit_seconds <= AUTOMATIC_SECONDS)
        if not self._may_run(key, automatic):
            was_cut_short = journal.training.get(name) == fit_key
            self._idle["fit"] = Status(
                "interrupted" if was_cut_short else "waiting", seconds=plan.fit_seconds
            )
            return
        trains = tunes and not plan.is_fitted
        group = ("training", "starters" if is_starter else journal.sessions.owner) if trains else None
        is_new = not self._jobs.holds(key) and not bench.scheduler.find(key)
        if trains and is_new and bench.scheduler.count(group) >= MAX_TRAININGS_PER_VISITOR:
            message = "Two trainings are running already. Wait for one to end, then try again."
            self._idle["fit"] = Status("waiting", message, seconds=plan.fit_seconds)
            return
        afresh = self._damaged == str(key)
        urgency = Priority.BACKGROUND if trains else Priority.FIT
        job = self._running["fit"] = self._jobs.want(
            key,
            lambda _: bench.fit(experiment, name, kept=is_starter, afresh=afresh),
            urgency if self._estimates["fit"] else Priority.ASIDE,
            group,
        )
        if job.state == "done":
            self.fit, self.fit_key, self.is_current, self._damaged = job.result, fit_key, True, None
        is_training = trains and status_of(job).state == "running"
        journal.link(
            name, fit_key if self.is_current else journal.fits.get(name), fit_key if is_training else None
        )

    def _advance_score(self, experiment: Experiment, plan: Plan) -> None:
        name, bench, fit = self.name, self._bench, self.fit
        assert fit is not None
        score_key = experiment.score_key(name)
        key = self._keys["score"] = ("score", score_key)
        estimate = self._estimates["score"] = plan.score_seconds(experiment)

        def look_up(_: Job) -> Score | None:
            if not experiment.scored:
                check_foldable(experiment.train)
            return bench.stored_score(experiment, name)

        job = self._jobs.want(("look up", score_key), look_up, Priority.ASIDE)
        if job.state == "done" and job.result is None:
            retrains = self.kind._tunes_model and not experiment.scored
            if not self._may_run(key, estimate <= AUTOMATIC_SECONDS and not retrains):
                self._idle["score"] = Status("waiting", seconds=estimate)
                return
            job = self._jobs.want(key, lambda _: bench.score(experiment, name, fit), Priority.BACKGROUND)
        self._running["score"] = job
        if job.state == "done":
            self._score = job.result
            self._journal.record(experiment, name, job.result)

    def _may_run(self, key: Hashable, automatic: bool) -> bool:
        is_under_way = self._jobs.holds(key) or self._bench.scheduler.find(key) is not None
        is_requested = key in self._requested
        self._requested.discard(key)
        return automatic or is_requested or is_under_way
