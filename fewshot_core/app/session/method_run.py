"""One method's way through a workspace: plan, fit, score."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace

from ...core.errors import FewshotError, StoreError, Unsuited
from ...evaluation.experiment import Experiment
from ...evaluation.metrics import Score
from ...evaluation.scoring import Fit, can_fold, check_foldable
from ...methods.base import Method
from ...methods.blend.mix import ClassMix, HasClassMix
from ...methods.capabilities import HasLossCurves, HasNeighbours, HasSources, LearnsFromPool, Tuned
from ...methods.registry import method_named, title_of
from ...runtime.owner import Priority
from ..jobs import Holdings, Job
from ..lab import Lab, Prospect
from ..starter_fits import take_ready
from ..starters import READY, Starter
from ..zerogpu import is_asked_for
from .autosave import Autosave
from .draft import Draft
from .view import Card, Status, Step

# Longer work waits for the user, who is shown the estimate.
AUTOMATIC_SECONDS = 240
MAX_TRAININGS_PER_VISITOR = 2  # the starter tasks count as one more visitor


def status_of(job: Job | None, estimate: float = 0.0) -> Status:
    if job is None:
        return Status()
    if job.state == "failed":
        return Status("skipped" if isinstance(job.error, Unsuited) else "failed", str(job.error))
    if job.state == "done":
        return Status("done")
    if job.stopping or job.state == "stopped":
        return Status("stopped", seconds=estimate)
    return Status("running", job.stage, job.fraction, job.seconds_left(estimate))


def class_mix_of(method: Method) -> ClassMix | None:
    return method.class_mix() if isinstance(method, HasClassMix) else None


class MethodRun:
    def __init__(self, name: str, lab: Lab, jobs: Holdings, autosave: Autosave) -> None:
        self.name, self._kind = name, method_named(name)
        self.fit: Fit | None = None  # the latest, which may be out of date
        self.fit_key, self.is_current = "", False
        self._is_tuned = issubclass(self._kind, Tuned)
        self._lab, self._jobs, self._autosave = lab, jobs, autosave
        self._planning: Job | None = None
        self._running: dict[Step, Job] = {}
        self._idle: dict[Step, Status] = {}
        self._keys: dict[Step, Hashable] = {}
        self._estimates: dict[Step, float] = {}
        self._requested: set[Hashable] = set()
        self._stopped: set[Hashable] = set()
        self._score: Score | None = None
        self._damaged: Hashable = None
        self._is_draft = False
        self._draft_scores: dict[str, Score] = {}  # the latest, by its key
        self._first_score: Score | None = None

    @property
    def errors(self) -> list[FewshotError]:
        jobs = (job for job in (self._planning, *self._running.values()) if job)
        return [job.error for job in jobs if job.error and not isinstance(job.error, Unsuited)]

    @property
    def score(self) -> Score | None:
        return self._score

    def halt(self, reason: str = "") -> None:
        """Nothing can be done this round."""
        self.is_current, self._planning, self._score = False, None, None
        self._running, self._keys, self._is_draft, self._first_score = {}, {}, False, None
        self._idle = {"fit": Status("failed", reason)} if reason else {}

    def advance(self, experiment: Experiment, starter: Starter | None) -> None:
        """`starter` is given while it is unedited."""
        self.halt()
        name, lab, key = self.name, self._lab, experiment.input_key(self.name)
        earlier = self._autosave.wanted.fits.get(name)

        def plan(_: Job) -> Prospect:
            prospect = lab.prospect(experiment, name, earlier=earlier)
            with suppress(StoreError):  # it is then fitted here
                if starter and starter.ready:
                    return take_ready(lab, experiment, name, prospect, starter.ready, starter.ready == READY)
            return prospect

        about = key, name, experiment.test_digest, experiment.pool_digest, earlier == key, starter is None
        self._planning = self._jobs.want(("plan", *about), plan, Priority.ASIDE)
        if is_planned := self._planning.state == "done":
            self._advance_fit(experiment, self._planning.result, starter is not None)
        if isinstance(self._planning.error, Unsuited):
            self.fit, self.fit_key = None, ""  # an earlier one answers another kind of question
        elif is_planned and self.is_current:
            self._advance_score(experiment, self._planning.result)
        elif self.fit is None and earlier and self._planning.state != "running":
            opening = self._jobs.want(("open", earlier), lambda _: lab.stored_fit(earlier), Priority.ASIDE)
            if not (is_planned and self._planning.result.key == earlier):
                self.fit, self.fit_key = opening.result, earlier

    def start(self, step: Step) -> None:
        if self._planning and self._planning.state == "failed":
            self._jobs.drop(self._planning.key)
        if (key := self._keys.get(step)) is not None:
            if status_of(job := self._running.get(step)).state in ("failed", "stopped"):
                if job and job.error and step == "fit":
                    self._damaged = key  # so a stored fit that will not load is made again
                self._jobs.drop(key)
            self._stopped.discard(key)
            self._requested.add(key)

    def stop(self, step: Step) -> None:
        """For this tab. The job itself goes on while another tab wants it."""
        if (job := self._running.get(step)) and job.state == "running":
            self._stopped.add(self._keys[step])

    def leave(self) -> None:
        """The page is gone. Long work goes on, and is found again by its key."""
        for step in self._running:
            if self._is_tuned or self._estimates[step] > AUTOMATIC_SECONDS:
                self._jobs.drop(self._keys[step], keep_running=True)
        self.halt()

    def card(self) -> Card:
        statuses = {step: status_of(job, self._estimates[step]) for step, job in self._running.items()}
        statuses = {**self._idle, **statuses}
        planning = self._planning
        if planning and planning.state != "done" and (planning.stage or planning.error):
            statuses["fit"] = status_of(planning)  # a download, or a refusal
        about, fitting = self._kind.description, self._running.get("fit")
        card = Card(
            self.name,
            title_of(self.name),
            about.summary,
            self._is_tuned,
            issubclass(self._kind, HasNeighbours),
        )
        card = replace(
            card,
            fit=statuses.get("fit", Status()),
            scoring=statuses.get("score", Status()),
            score=self._score,
            first_score=None if self._score else self._first_score,
        )
        if self.fit:
            method = self.fit.method
            card = replace(
                card,
                fit_key=self.fit_key,
                mix=class_mix_of(method),
                caption=method.plan_.caption,
                saved_bytes=sum(tensor.nbytes for tensor in method.tensors_.values()),
                model_bytes=method.plan_.model_bytes,
                notes=tuple(method.notes_),
                losses=method.loss_curves() if isinstance(method, HasLossCurves) else {},
                shares=method.shares() if isinstance(method, HasSources) else {},
                settings=method.plan_.settings,
            )
        if fitting and card.fit.state == "running":
            steps = list(fitting.loss_steps)
            card = replace(
                card, losses={name: tuple(s[name] for s in steps) for name in (steps[0] if steps else ())}
            )
        is_draft = self._is_draft and not self.is_current
        return replace(
            card, is_draft=is_draft, is_out_of_date=bool(self.fit) and not (self.is_current or is_draft)
        )

    def _advance_fit(self, experiment: Experiment, prospect: Prospect, is_starter: bool) -> None:
        name, lab, autosave, seconds = self.name, self._lab, self._autosave, prospect.cost.fit
        key = self._keys["fit"] = ("fit", prospect.key)
        is_fitted = prospect.is_fitted or (self.fit is not None and self.fit_key == prospect.key)
        self._estimates["fit"] = 0.0 if is_fitted else seconds
        automatic = is_starter or is_fitted or (not self._is_tuned and seconds <= AUTOMATIC_SECONDS)
        is_requested = key in self._requested
        reads_pool = bool(issubclass(self._kind, LearnsFromPool) and experiment.pool and not is_fitted)
        is_slow = reads_pool or bool(prospect.draft and not is_fitted)
        draft = Draft(self._jobs, experiment, name, prospect)
        if is_slow and not self._is_tuned:
            self._advance_draft(experiment, prospect, draft)
        self._first_score = self._draft_scores.get(draft.score_key)
        if not self._may_run("fit", automatic):
            if key in self._stopped:
                autosave.note_training(name, None)
            elif autosave.wanted.training.get(name) == prospect.key:
                self._idle["fit"] = Status("interrupted", seconds=seconds)
            return
        trains = self._is_tuned and not is_fitted
        group = ("training", "starters" if is_starter else autosave.sessions.owner) if trains else None
        is_new = not self._jobs.holds(key) and not lab.scheduler.find(key)
        if trains and is_new and lab.scheduler.count(group) >= MAX_TRAININGS_PER_VISITOR:
            message = "Two trainings are running already. Wait for one to end, then try again."
            self._idle["fit"] = Status("waiting", message, seconds=seconds)
            return
        afresh, in_hand = self._damaged == key, self.fit if self.fit_key == prospect.key else None

        def work(_: Job) -> Fit:
            is_asked_for.set(is_requested)
            fit = in_hand or lab.fit(experiment, name, prospect, afresh)
            if is_starter:
                with suppress(StoreError):  # it holds nothing of the user's
                    lab.keep(prospect.key, fit, for_good=True, anew=afresh)
            return fit

        urgency = (
            Priority.BACKGROUND if trains else Priority.FIT if self._estimates["fit"] else Priority.ASIDE
        )
        if is_slow:  # so it takes turns with the other methods' scoring
            urgency, group = Priority.BACKGROUND, ("slow fit", autosave.sessions.owner)
        job = self._running["fit"] = self._jobs.want(key, work, urgency, group)
        state = job.state
        if state == "done":
            self.fit, self.fit_key, self.is_current = job.result, prospect.key, True
            self._damaged = None
            autosave.link(name, prospect.key, job.result)
        is_long = self._is_tuned or seconds > AUTOMATIC_SECONDS
        # A claim that was made for a fit stays until that is linked, so that no sweep comes between.
        if state != "running" or (is_long and not is_fitted):
            autosave.note_training(name, prospect.key if state == "running" else None)

    def _advance_draft(self, experiment: Experiment, prospect: Prospect, draft: Draft) -> None:
        """An earlier fit has read the pool already, and so is only replaced while the new one is tuned."""
        is_needed = prospect.draft or not self.fit or self.fit.method.class_names_ != list(experiment.classes)
        if is_needed and (fit := draft.fit()):
            self.fit, self.fit_key = fit, draft.key
            if prospect.draft and (score := draft.score(fit)):
                self._draft_scores = {draft.score_key: score}
        self._is_draft = self.fit_key == draft.key

    def _advance_score(self, experiment: Experiment, prospect: Prospect) -> None:
        lab, fit, fit_key = self._lab, self.fit, self.fit_key
        assert fit is not None
        if experiment.descriptions and not (experiment.scored or can_fold(experiment.train)):
            self._idle["score"] = Status("skipped", "Label some texts to get a score.")
            return
        score_key = experiment.score_key(fit_key)
        key = self._keys["score"] = ("score", score_key)
        estimate = self._estimates["score"] = prospect.score_seconds

        def look_up(_: Job) -> Score | None:
            if not experiment.scored:
                check_foldable(experiment.train, copied_tests=bool(experiment.test))
            return lab.stored_score(experiment, fit_key)

        job = self._jobs.want(("look up", score_key), look_up, Priority.ASIDE)
        if job.state == "done" and job.result is None:
            retrains = self._is_tuned and not experiment.scored
            if not self._may_run("score", estimate <= AUTOMATIC_SECONDS and not retrains):
                return
            job = self._jobs.want(
                key, lambda _: lab.score(experiment, self.name, fit_key, fit), Priority.BACKGROUND
            )
        self._running["score"] = job
        if job.state == "done":
            self._score = job.result
            self._autosave.record(self.name, fit_key, job.result)

    def _may_run(self, step: Step, automatic: bool) -> bool:
        key, seconds = self._keys[step], self._estimates[step]
        is_under_way = self._jobs.holds(key) or self._lab.scheduler.find(key) is not None
        is_requested = key in self._requested
        self._requested.discard(key)
        if key not in self._stopped and (automatic or is_requested or is_under_way):
            return True
        self._idle[step] = Status("stopped" if key in self._stopped else "waiting", seconds=seconds)
        return False
