"""Works out which jobs a tab's state needs now, starts those that are missing, and lets go of the rest."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from ...core.rows import Row
from ...deploy.classifier import Classifier
from ...evaluation.scoring import Fit
from ...explain.maps import Map
from ...methods.capabilities import HasNeighbours, Neighbourhood
from ...methods.registry import is_known
from ...runtime.owner import OWNER, Priority
from ...store.records import SavedPrediction
from ...store.sessions import ChangedElsewhere
from ..analyses.on_request import Studies
from ..jobs import Holdings, Job
from ..lab import Lab, pinned
from ..recommendation import recommend
from .maps import advance_map
from .method_run import MethodRun
from .query import answer, preview, prompt_plan
from .reasons import Reasons, advance_held_out_reasons, advance_reasons
from .state import State
from .view import Answer, Preview

DEBOUNCE_SECONDS = 0.03
_RESCORED_QUERIES = 50


class Planner:
    """Nothing here waits for a model. Its attributes are what the last round found."""

    def __init__(self, lab: Lab, state: State, on_job_end: Callable[[], None]) -> None:
        self._lab, self._state = lab, state
        self.jobs = Holdings(lab.scheduler, state.autosave.sessions.owner or "local", on_job_end)
        self.runs = dict[str, MethodRun]()
        self.studies = Studies(lab, self.jobs)
        self.answered = threading.Event()
        self.answers: dict[str, tuple[Answer, Neighbourhood | None]] = {}
        self.reasons: dict[str, Reasons] = {}
        self.preview: Preview | None = None
        self.map: Map | None = None
        self.loading: Job | None = None
        self.mapping: Job | None = None
        self.answering: Job | None = None
        self.is_off_topic = False
        self.map_of = ""  # the method that the user chose for the maps
        self.held_out: Row | None = None  # an example whose cross-validated answer the user asked about

    @property
    def ticked(self) -> list[MethodRun]:
        return [self.runs[name] for name in self._state.experiment.methods if name in self.runs]

    @property
    def mapped(self) -> tuple[MethodRun, HasNeighbours] | None:
        chosen = [run for run in self.ticked if run.name == self.map_of] or self.ticked
        fitted = ((run, run.fit.method) for run in chosen if run.is_current and run.fit)
        return next(((run, method) for run, method in fitted if isinstance(method, HasNeighbours)), None)

    def advance(self, is_watched: bool) -> None:
        """While nobody watches, only what the user asked for goes on."""
        for name in filter(is_known, self._state.experiment.methods - self.runs.keys()):
            self.runs[name] = MethodRun(name, self._lab, self.jobs, self._state.autosave)
        for run in self.runs.values():
            run.halt() if is_watched else run.leave()
        self.map = self.mapping = self.answering = None
        self.reasons, self.is_off_topic = {}, False
        if is_watched and self._advance_model():
            self._advance_methods()
            self._advance_query()
        self.studies.advance(self._state.experiment)
        self.jobs.end_round()
        if self.map and not self.jobs.busy:  # a stored map needed no UMAP, but the next edit will
            self._lab.umap.prepare()

    def _advance_model(self) -> bool:
        """Whether the model is ready."""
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

    def _advance_methods(self) -> None:
        experiment, autosave = self._state.experiment, self._state.autosave
        for run in self.ticked:
            if problem := experiment.problems.get("examples"):
                run.halt(problem)
            else:
                run.advance(experiment, self._state.starter if self._state.is_unedited_starter else None)
        if not autosave.has_failed:  # else each round would wait for the database; `Workspace.sync` retries
            autosave.flush()
        for run in self.ticked:
            if run.is_current and autosave.queries_added and not (autosave.is_behind or autosave.has_failed):
                self._answer_saved_queries(run)
        if mapped := self.mapped:
            self.map, self.mapping = advance_map(
                self._lab, self.jobs, experiment, mapped[0].fit_key, mapped[1]
            )

    def _advance_query(self) -> None:
        experiment, query = self._state.experiment, self._state.query
        key = experiment.run_key, experiment.methods, tuple(experiment.label_words.items())
        planning = self.jobs.want(
            ("prompt", key),
            lambda _: prompt_plan(experiment) if not experiment.problems else None,
            Priority.ASIDE,
        )
        if planning.state != "running" and self._state.wants_preview:
            job = self.jobs.want(
                ("preview", key, query), lambda _: preview(experiment, planning.result, query), Priority.ASIDE
            )
            self.preview = self.preview if job.state == "running" else job.result

        fits = {(run.name, run.fit_key): run.fit for run in self.ticked if run.fit}
        if query and fits:
            self.answering = self.jobs.want(
                ("answer", id(self), query, *fits), lambda job: self._answer(job, query, fits), Priority.LIVE
            )
            if self.answering.state == "done":
                self._state.note_tried(
                    {name: self.answers[name][0].label for name, _ in fits if name in self.answers}
                )
                self._advance_topic(query)
                if self._state.wants_reasons:
                    self._advance_reasons(query)

    def _advance_topic(self, query: Row) -> None:
        """By the recommended method, once there is one, since that is what the user would take away."""
        best = recommend({run.name: run.score for run in self.ticked if run.score})
        if best is None or (fit := self.runs[best.name].fit) is None:
            return
        off_topic = self._state.experiment.off_topic
        key = self.runs[best.name].fit_key, off_topic
        preparing = self.jobs.want(
            ("topic", key), lambda _: Classifier(fit.method, off_topic=off_topic).topic, Priority.BACKGROUND
        )
        if topic := preparing.result:
            judging = self.jobs.want(
                ("topic", key, query), lambda _: topic.judge([query])[1][0], Priority.FIT
            )
            self.is_off_topic = bool(judging.result)

    def _advance_reasons(self, query: Row) -> None:
        experiment, position = self._state.experiment, None
        if self.held_out and not experiment.scored:
            position = next((n for n, e in enumerate(experiment.train) if e.row == self.held_out), None)
        for run in self.ticked:
            if position is not None and run.score:
                self.reasons[run.name] = advance_held_out_reasons(
                    self.jobs, experiment, run.name, run.fit_key, position, query
                )
            elif run.fit:
                self.reasons[run.name] = advance_reasons(self.jobs, run.fit.method, run.fit_key, query)

    def _answer(self, job: Job, query: Row, fits: dict[tuple[str, str], Fit]) -> None:
        time.sleep(max(0.0, self._state.typed_at + DEBOUNCE_SECONDS - time.monotonic()))
        # Cheap methods answer first, and no lesser work comes between two.
        with OWNER.section():
            for (name, fit_key), fit in sorted(fits.items(), key=lambda item: _turn(item[1])):
                job.checkpoint()
                result, method = answer(fit, fit_key, query), fit.method
                found = (
                    method.neighbourhood(query)
                    if isinstance(method, HasNeighbours) and result.label
                    else None
                )
                if not job.stopping:  # else a later text has taken over
                    self.answers[name] = result, found
                    self.answered.set()

    def _answer_saved_queries(self, run: MethodRun) -> None:
        autosave, fit, fit_key = self._state.autosave, run.fit, run.fit_key
        session_id, version = autosave.id, autosave.version
        assert session_id and fit

        def work(_: Job) -> None:
            for query in autosave.sessions.queries(session_id)[-_RESCORED_QUERIES:]:
                saved = query.predictions.get(run.name)
                if (not saved or saved.fit_key != fit_key) and (new := answer(fit, fit_key, query.row)).label:
                    prediction = SavedPrediction(fit_key, new.label, dict(new.probabilities))
                    with suppress(ChangedElsewhere):
                        autosave.sessions.save_prediction(session_id, version, query.id, run.name, prediction)
                        autosave.writes += 1

        self.jobs.want(("queries", session_id, version, fit_key, autosave.queries_added), work, Priority.FIT)


def _turn(fit: Fit) -> tuple[bool, int]:
    """One with a sentence model reuses the others' prompts, and so follows them."""
    return fit.method.plan_.sentence_model is not None, fit.method.plan_.passes
