"""Takes one method through its steps in a workspace: plan, fit, score."""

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
_TOO_MANY_TRAININGS = "Two trainings are running already. Wait for one to end, then try again."


def status_of(job: Job | None, estimate: float = 0.0) -> Status:
    """Describe a job for the page. `estimate` is how many seconds the whole job should take."""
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
    """Return the method's estimate of the classes' shares in the unlabelled texts, if it makes one."""
    return method.class_mix() if isinstance(method, HasClassMix) else None


class MethodRun:
    """One method's jobs in one tab, and the fit and score that they have given so far."""

    def __init__(self, name: str, lab: Lab, jobs: Holdings, autosave: Autosave) -> None:
        self.name = name
        self.fit: Fit | None = None  # the latest, which may be out of date
        self.fit_key = ""
        self._kind = method_named(name)
        self._is_tuned = issubclass(self._kind, Tuned)
        self._lab = lab
        self._jobs = jobs
        self._autosave = autosave
        self._estimates: dict[Step, float] = {}  # in seconds
        self._requested: set[Hashable] = set()  # the keys of jobs that the user started
        self._stopped: set[Hashable] = set()
        self._damaged: Hashable = None  # the key of a stored fit that would not load
        self._draft_scores: dict[str, Score] = {}  # the latest, by its key
        self.halt()

    def halt(self, reason: str = "") -> None:
        """Forget what the last round found. A `reason` shows on the card as why nothing can be fitted."""
        self.is_current = False  # whether `fit` was made from the present inputs
        self.score: Score | None = None
        self._is_draft = False
        self._first_score: Score | None = None
        self._planning: Job | None = None
        self._running: dict[Step, Job] = {}
        self._keys: dict[Step, Hashable] = {}
        self._idle: dict[Step, Status] = {"fit": Status("failed", reason)} if reason else {}
        self.is_opening = False  # whether it is only looking for what is stored, and computing nothing yet

    @property
    def errors(self) -> list[FewshotError]:
        """The errors of this round's jobs, apart from the method not suiting the task."""
        jobs = (job for job in (self._planning, *self._running.values()) if job)
        return [job.error for job in jobs if job.error and not isinstance(job.error, Unsuited)]

    def advance(self, experiment: Experiment, starter: Starter | None) -> None:
        """Start or join the next job that the method needs. `starter` is given while it is unedited."""
        self.halt()
        earlier = self._autosave.wanted.fits.get(self.name)
        planning = self._planning = self._plan(experiment, starter, earlier)
        self.is_opening = planning.state == "running"
        prospect: Prospect | None = planning.result if planning.state == "done" else None
        if prospect:
            self._advance_fit(experiment, prospect, starter is not None)
        if isinstance(planning.error, Unsuited):  # an earlier fit answers another kind of question
            self.fit = None
            self.fit_key = ""
        elif prospect and self.is_current:
            self._advance_score(experiment, prospect)
        elif self.fit is None and earlier and planning.state != "running":
            # The session's out-of-date fit answers until there is a new one.
            opening = self._jobs.want(
                ("open", earlier), lambda _: self._lab.stored_fit(earlier), Priority.ASIDE
            )
            if not (prospect and prospect.key == earlier):
                self.fit = opening.result
                self.fit_key = earlier

    def start(self, step: Step) -> None:
        """Note that the user asked for this step, so that the next round starts it or tries it again."""
        if self._planning and self._planning.state == "failed":
            self._jobs.drop(self._planning.key)
        if (key := self._keys.get(step)) is None:
            return
        job = self._running.get(step)
        if status_of(job).state in ("failed", "stopped"):
            if job and job.error and step == "fit":
                self._damaged = key
            self._jobs.drop(key)
        self._stopped.discard(key)
        self._requested.add(key)

    def stop(self, step: Step) -> None:
        """Stop waiting for this step. The job itself goes on while another tab wants it."""
        if (job := self._running.get(step)) and job.state == "running":
            self._stopped.add(self._keys[step])

    def leave(self) -> None:
        """Let go of the jobs of a page that has closed. Long ones go on, and are found again by key."""
        for step in self._running:
            if self._is_tuned or self._estimates[step] > AUTOMATIC_SECONDS:
                self._jobs.drop(self._keys[step], keep_running=True)
        self.halt()

    def card(self) -> Card:
        """Describe the method for the page, without its answer to the query."""
        statuses = self._statuses()
        is_draft = self._is_draft and not self.is_current
        card = Card(
            name=self.name,
            title=title_of(self.name),
            summary=self._kind.description.summary,
            tunes_model=self._is_tuned,
            has_datastore=issubclass(self._kind, HasNeighbours),
            fit=statuses.get("fit", Status()),
            scoring=statuses.get("score", Status()),
            score=self.score,
            first_score=None if self.score else self._first_score,
            is_draft=is_draft,
            is_out_of_date=bool(self.fit) and not (self.is_current or is_draft),
        )
        if self.fit:
            card = _with_fit(card, self.fit.method, self.fit_key)
        if (fitting := self._running.get("fit")) and card.fit.state == "running":
            card = replace(card, losses=fitting.loss_curves())
        return card

    def _statuses(self) -> dict[Step, Status]:
        running = {step: status_of(job, self._estimates[step]) for step, job in self._running.items()}
        statuses = {**self._idle, **running}
        planning = self._planning
        if planning and planning.state != "done" and (planning.stage or planning.error):
            statuses["fit"] = status_of(planning)  # a download, or a refusal
        return statuses

    def _plan(self, experiment: Experiment, starter: Starter | None, earlier: str | None) -> Job:
        """Return the job that finds the fit's key and cost. `earlier` is the session's latest fit's key."""
        lab = self._lab
        name = self.name

        def plan(_: Job) -> Prospect:
            prospect = lab.prospect(experiment, name, earlier=earlier)
            with suppress(StoreError):  # it is then fitted here
                if starter and starter.ready:
                    return take_ready(lab, experiment, name, prospect, starter.ready, starter.ready == READY)
            return prospect

        inputs = experiment.input_key(name)
        rows = experiment.test_digest, experiment.pool_digest
        return self._jobs.want(
            ("plan", inputs, name, rows, earlier == inputs, starter is None), plan, Priority.ASIDE
        )

    def _advance_fit(self, experiment: Experiment, prospect: Prospect, is_starter: bool) -> None:
        """Start or join the fit, unless it must wait for the user, and take it once it is done."""
        name = self.name
        autosave = self._autosave
        seconds = prospect.cost.fit
        key = self._keys["fit"] = ("fit", prospect.key)
        is_fitted = prospect.is_fitted or (self.fit is not None and self.fit_key == prospect.key)
        self._estimates["fit"] = 0.0 if is_fitted else seconds
        reads_unlabelled = issubclass(self._kind, LearnsFromPool) and bool(experiment.pool)
        is_slow = not is_fitted and (reads_unlabelled or prospect.draft_skips_tuning)

        draft = Draft(self._jobs, experiment, name, prospect)
        # A draft on fewer sets is a large part of the fit's work, so it waits and stops with the fit.
        starts_by_itself = not is_fitted and seconds <= AUTOMATIC_SECONDS and key not in self._stopped
        if (is_slow or (prospect.draft and starts_by_itself)) and not self._is_tuned:
            self._advance_draft(experiment, prospect, draft)
        self._is_draft = self.fit_key == draft.key
        self._first_score = self._draft_scores.get(draft.score_key)

        is_requested = key in self._requested
        automatic = is_starter or is_fitted or (not self._is_tuned and seconds <= AUTOMATIC_SECONDS)
        if not self._may_run("fit", automatic):
            if key in self._stopped:
                autosave.note_training(name, None)
            elif autosave.wanted.training.get(name) == prospect.key:
                self._idle["fit"] = Status("interrupted", seconds=seconds)
            return

        priority, group = self._place_in_queue(prospect, is_fitted, is_slow, is_starter)
        if group and group[0] == "training" and self._is_over_the_limit(key, group):
            self._idle["fit"] = Status("waiting", _TOO_MANY_TRAININGS, seconds=seconds)
            return
        is_damaged = self._damaged == key
        in_hand = self.fit if self.fit_key == prospect.key else None

        def work(_: Job) -> Fit:
            is_asked_for.set(is_requested)
            fit = in_hand or self._lab.fit(experiment, name, prospect, afresh=is_damaged)
            if is_starter:
                with suppress(StoreError):  # it holds nothing of the user's
                    self._lab.keep(prospect.key, fit, for_good=True, anew=is_damaged)
            return fit

        job = self._running["fit"] = self._jobs.want(key, work, priority, group)
        state = job.state
        self.is_opening = is_fitted and state == "running"
        if state == "done":
            self.fit = job.result
            self.fit_key = prospect.key
            self.is_current = True
            self._damaged = None
            autosave.link(name, prospect.key, job.result)
        is_long = self._is_tuned or seconds > AUTOMATIC_SECONDS
        # A claim that was made for a fit stays until that is linked, so that no sweep comes between.
        if state != "running" or (is_long and not is_fitted):
            autosave.note_training(name, prospect.key if state == "running" else None)

    def _place_in_queue(
        self, prospect: Prospect, is_fitted: bool, is_slow: bool, is_starter: bool
    ) -> tuple[Priority, tuple[str, str | None] | None]:
        """Return the fit's priority, and the group in which it takes turns if that is not the visitor's."""
        owner = self._autosave.sessions.owner
        # Blend trains the model too. On one's own machine it never waits.
        trains = self._is_tuned or (prospect.draft_skips_tuning and self._lab.policy.hosted)
        if trains and not is_fitted:
            return Priority.BACKGROUND, ("training", "starters" if is_starter else owner)
        if is_slow:  # so it takes turns with the other methods' scoring
            return Priority.BACKGROUND, ("slow fit", owner)
        return (Priority.FIT if self._estimates["fit"] else Priority.ASIDE), None

    def _is_over_the_limit(self, key: Hashable, group: Hashable) -> bool:
        """Return whether starting the job `key` would give the visitor one training too many."""
        scheduler = self._lab.scheduler
        is_new = not self._jobs.holds(key) and not scheduler.find(key)
        return is_new and scheduler.count(group) >= MAX_TRAININGS_PER_VISITOR

    def _advance_draft(self, experiment: Experiment, prospect: Prospect, draft: Draft) -> None:
        """Answer with a quick fit meanwhile.

        An earlier fit of the same classes is the better stand-in, unless a new one is being tuned.
        """
        has_same_classes = self.fit is not None and self.fit.method.class_names_ == list(experiment.classes)
        if (prospect.draft_skips_tuning or not has_same_classes) and (fit := draft.fit()):
            self.fit = fit
            self.fit_key = draft.key
            if prospect.draft_skips_tuning and (score := draft.score(fit)):
                self._draft_scores = {draft.score_key: score}

    def _advance_score(self, experiment: Experiment, prospect: Prospect) -> None:
        """Look up the current fit's score, and start scoring if none is stored."""
        lab = self._lab
        fit = self.fit
        fit_key = self.fit_key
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
        self.is_opening = job.state == "running"
        if job.state == "done" and job.result is None:
            retrains = self._is_tuned and not experiment.scored
            if not self._may_run("score", estimate <= AUTOMATIC_SECONDS and not retrains):
                return
            job = self._jobs.want(
                key, lambda _: lab.score(experiment, self.name, fit_key, fit), Priority.BACKGROUND
            )
        self._running["score"] = job
        if job.state == "done":
            self.score = job.result
            self._autosave.record(self.name, fit_key, job.result)

    def _may_run(self, step: Step, automatic: bool) -> bool:
        """Return whether the step's job should run now. If not, note on the card why it is idle."""
        key = self._keys[step]
        is_under_way = self._jobs.holds(key) or self._lab.scheduler.find(key) is not None
        is_requested = key in self._requested
        self._requested.discard(key)
        if key not in self._stopped and (automatic or is_requested or is_under_way):
            return True
        self._idle[step] = Status(
            "stopped" if key in self._stopped else "waiting", seconds=self._estimates[step]
        )
        return False


def _with_fit(card: Card, method: Method, fit_key: str) -> Card:
    """Add to `card` what the page shows of a fitted method."""
    return replace(
        card,
        fit_key=fit_key,
        mix=class_mix_of(method),
        caption=method.plan_.caption,
        saved_bytes=sum(tensor.nbytes for tensor in method.tensors_.values()),
        model_bytes=method.plan_.model_bytes,
        notes=tuple(method.notes_),
        losses=method.loss_curves() if isinstance(method, HasLossCurves) else {},
        shares=method.shares() if isinstance(method, HasSources) else {},
        settings=method.plan_.settings,
    )
