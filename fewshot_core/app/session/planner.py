"""Works out which jobs a tab's state needs now, starts those that are missing, and lets go of the rest."""

import threading
from collections.abc import Callable
from contextlib import suppress

from ...core.rows import Row
from ...deploy.classifier import Classifier
from ...deploy.rule import Rule
from ...evaluation.scoreboard import Scoreboard
from ...explain.maps import Map
from ...methods.capabilities import HasNeighbours
from ...methods.registry import is_known
from ...runtime.owner import Priority
from ...store.records import SavedPrediction
from ...store.sessions import ChangedElsewhere
from ..analyses.on_request import Studies
from ..jobs import Holdings, Job
from ..lab import Lab, pinned
from .head_start import StoredResult, saved_results, shipped_results
from .live_answers import FittedCard, LiveAnswers
from .maps import advance_map
from .method_run import MethodRun
from .query import answer, preview, prompt_plan
from .reasons import Reasons, advance_held_out_reasons, advance_reasons
from .state import State
from .view import Preview

_RESCORED_QUERIES = 50


class Planner:
    """Plans in rounds, none of which waits for a model. Its attributes hold what the last round found."""

    def __init__(self, lab: Lab, state: State, on_job_end: Callable[[], None]) -> None:
        self._lab = lab
        self._state = state
        self.jobs = Holdings(lab.scheduler, state.autosave.sessions.owner or "local", on_job_end)
        self.news = threading.Event()  # set for new answers or stored scores, and when the last job has ended
        self.runs: dict[str, MethodRun] = {}
        self.studies = Studies(lab, self.jobs)
        self.live = LiveAnswers(self.jobs, self.news.set)
        self.head_start: dict[str, StoredResult] = {}  # by method, until its own results are at hand
        self.reasons: dict[str, Reasons] = {}
        self.preview: Preview | None = None
        self.map: Map | None = None
        self.loading: Job | None = None
        self.mapping: Job | None = None
        self.is_off_topic = False
        self.map_of = ""  # the method that the user chose for the maps
        self.held_out: Row | None = None  # an example whose cross-validated answer the user asked about
        self._is_starting = True  # until every method has been opened, or the user makes an edit
        self._steps_at_start = state.autosave.wanted.steps

    @property
    def ticked(self) -> list[MethodRun]:
        """The runs of the methods in use, in the order of their cards."""
        return [self.runs[name] for name in self._state.experiment.methods if name in self.runs]

    @property
    def query(self) -> Row | None:
        """The text to answer. Half of a pair is no such text."""
        typed = self._state.query
        return None if typed and self._state.experiment.is_pair and not typed.text_b else typed

    @property
    def mapped(self) -> tuple[MethodRun, HasNeighbours] | None:
        """The run whose datastore the maps show, with its fitted method."""
        chosen = [run for run in self.ticked if run.name == self.map_of] or self.ticked
        fitted = ((run, run.fit.method) for run in chosen if run.is_current and run.fit)
        return next(((run, method) for run, method in fitted if isinstance(method, HasNeighbours)), None)

    def advance(self, is_watched: bool) -> None:
        """Take one round. While nobody watches, only the work that the user asked for goes on."""
        was_busy = self.jobs.busy
        had_head_start = bool(self.head_start)
        self._forget_last_round(is_watched)
        if is_watched:
            if self._advance_model():
                self._advance_methods()
                self._advance_preview()
                self._advance_query()
            self._advance_head_start()
        fit_keys = {run.name: run.fit_key for run in self.ticked if run.is_current}
        self.studies.advance(self._state.experiment, fit_keys)
        self.jobs.end_round()
        if (was_busy and not self.jobs.busy) or (self.head_start and not had_head_start):
            self.news.set()
        if self.map and not self.jobs.busy:  # a stored map needed no UMAP, but the next edit will
            self._lab.umap.prepare()

    def _forget_last_round(self, is_watched: bool) -> None:
        for name in filter(is_known, self._state.experiment.methods - self.runs.keys()):
            self.runs[name] = MethodRun(name, self._lab, self.jobs, self._state.autosave)
        for run in self.runs.values():
            if is_watched:
                run.halt()
            else:
                run.leave()
        self.map = self.mapping = self.live.job = None
        self.reasons = {}
        self.head_start = {}
        self.is_off_topic = False

    def _advance_model(self) -> bool:
        """Load the model, tie the experiment to its revision, and return whether it is ready."""
        model, revision = self._lab.policy.wanted_model(self._state.experiment)
        loading = self.loading = self.jobs.want(
            ("model", model, revision), lambda _: self._lab.load_model(model, revision), Priority.ASIDE
        )
        is_ready = loading.state == "done"
        if is_ready and revision is None:
            self._state.autosave.pin(pinned(self._state.experiment, loading.result))
            return self._advance_model()
        for run in self.ticked if loading.error else ():
            run.halt(str(loading.error))
        return is_ready

    def _advance_head_start(self) -> None:
        """Look up stored scores and maps, to show for each method that is still being opened."""
        is_loading = self.loading is not None and self.loading.state == "running"
        is_finding_map = self.mapping is not None and self.mapping.state == "running" and self.map is None
        opening = [run.name for run in self.ticked if is_loading or run.is_opening]
        if is_finding_map and self.mapped:
            opening.append(self.mapped[0].name)
        state = self._state
        self._is_starting &= bool(opening) and state.autosave.wanted.steps == self._steps_at_start
        if not self._is_starting:
            return

        lab = self._lab
        experiment = state.experiment
        fit_keys = state.autosave.wanted.fits

        def look_up(_: Job) -> dict[str, StoredResult]:
            if state.starter and state.starter.ready:
                return shipped_results(
                    experiment, state.starter.ready, lab.policy.wanted_model(experiment)[0]
                )
            return saved_results(lab, experiment, fit_keys)

        stored = self.jobs.want(("head start", id(self)), look_up, Priority.ASIDE).result or {}
        self.head_start = {name: stored[name] for name in opening if name in stored}

    def _advance_methods(self) -> None:
        experiment = self._state.experiment
        autosave = self._state.autosave
        for run in self.ticked:
            if problem := experiment.problems.get("examples"):
                run.halt(problem)
            else:
                run.advance(experiment, self._state.starter if self._state.is_unedited_starter else None)
        if not autosave.has_failed:  # else each round would wait for the database; `Workspace.sync` retries
            autosave.flush()
        if autosave.queries_added and not (autosave.is_behind or autosave.has_failed):
            for run in self.ticked:
                if run.is_current:
                    self._answer_saved_queries(run)
        if self.mapped:
            run, method = self.mapped
            self.map, self.mapping = advance_map(self._lab, self.jobs, experiment, run.fit_key, method)

    def _advance_preview(self) -> None:
        """Check the prompt against the model and, while Prompt is open, write it out for the typed text."""
        experiment = self._state.experiment
        typed = self._state.query
        key = experiment.run_key, experiment.methods, tuple(experiment.label_words.items())
        planning = self.jobs.want(
            ("prompt", key),
            lambda _: prompt_plan(experiment) if not experiment.problems else None,
            Priority.ASIDE,
        )
        if planning.state != "running" and self._state.wants_preview:
            job = self.jobs.want(
                ("preview", key, typed), lambda _: preview(experiment, planning.result, typed), Priority.ASIDE
            )
            if job.state != "running":
                self.preview = job.result

    def _advance_query(self) -> None:
        """Answer the query. Only final answers lead on to the off-topic check and to explanations."""
        query = self.query
        cards = [FittedCard(run.name, run.fit_key, run.fit) for run in self.ticked if run.fit]
        if query and cards and self.live.advance(query, cards):
            self._advance_topic(query)
            if self._state.wants_reasons:
                self._advance_reasons(query)

    def _advance_topic(self, query: Row) -> None:
        """Check whether the query is off topic, as the best method so far would once it is downloaded."""
        best = Scoreboard({run.name: run.score for run in self.ticked if run.score}).leader
        if best is None or (fit := self.runs[best].fit) is None:
            return
        off_topic = self._state.experiment.off_topic
        key = self.runs[best].fit_key, off_topic
        preparing = self.jobs.want(
            ("topic", key),
            lambda _: Classifier.of(fit.method, Rule()).with_rule(off_topic=off_topic).topic,
            Priority.BACKGROUND,
        )
        if topic := preparing.result:
            judging = self.jobs.want(
                ("topic", key, query), lambda _: topic.judge([query])[1][0], Priority.FIT
            )
            self.is_off_topic = bool(judging.result)

    def _advance_reasons(self, query: Row) -> None:
        experiment = self._state.experiment
        position = None
        if self.held_out and not experiment.scored:
            position = next((n for n, e in enumerate(experiment.train) if e.row == self.held_out), None)
        for run in self.ticked:
            if position is not None and run.score:
                self.reasons[run.name] = advance_held_out_reasons(
                    self.jobs, experiment, run.name, run.fit_key, position, query
                )
            elif run.fit:
                self.reasons[run.name] = advance_reasons(self.jobs, run.fit.method, run.fit_key, query)

    def _answer_saved_queries(self, run: MethodRun) -> None:
        """Store the current fit's final answer to each of the session's latest saved queries."""
        autosave = self._state.autosave
        session_id = autosave.id
        version = autosave.version
        fit = run.fit
        fit_key = run.fit_key
        assert session_id and fit

        def work(_: Job) -> None:
            for query in autosave.sessions.queries(session_id)[-_RESCORED_QUERIES:]:
                saved = query.predictions.get(run.name)
                if saved and saved.fit_key == fit_key:
                    continue
                found = answer(fit, fit_key, query.row)
                if found.label:
                    prediction = SavedPrediction(fit_key, found.label, dict(found.probabilities))
                    with suppress(ChangedElsewhere):
                        autosave.sessions.save_prediction(session_id, version, query.id, run.name, prediction)
                        autosave.writes += 1

        self.jobs.want(("queries", session_id, version, fit_key, autosave.queries_added), work, Priority.FIT)
