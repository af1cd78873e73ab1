"""Works out which jobs a tab's state needs now, starts those that are missing, and lets go of the rest."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from ..core.rows import Row
from ..evaluation.scoring import Fit
from ..explain.maps import Map
from ..methods.capabilities import HasNeighbours, Neighbourhood
from ..methods.registry import is_known
from ..runtime.owner import OWNER, Priority
from ..store.records import SavedPrediction
from ..store.sessions import ChangedElsewhere
from .answers import answer, preview, prompt_plan
from .bench import Workbench, pinned
from .jobs import Holdings, Job
from .mapping import advance_map
from .reasons import Reasons, advance_reasons
from .state import State
from .studies import Studies
from .track import Track
from .view import Answer, Preview

DEBOUNCE_SECONDS = 0.03
_RESCORED_QUERIES = 50


class Planner:
    """Nothing here waits for a model. Its attributes are what the last round found."""

    def __init__(self, bench: Workbench, state: State, on_job_end: Callable[[], None]) -> None:
        self._bench, self._state = bench, state
        self.jobs = Holdings(bench.scheduler, state.journal.sessions.owner or "local", on_job_end)
        self.tracks = dict[str, Track]()
        self.studies = Studies(bench, self.jobs)
        self.answered = threading.Event()
        self.answers: dict[str, tuple[Answer, Neighbourhood | None]] = {}
        self.reasons: dict[str, Reasons] = {}
        self.preview: Preview | None = None
        self.map: Map | None = None
        self.loading: Job | None = None
        self.mapping: Job | None = None
        self.answering: Job | None = None

    @property
    def ticked(self) -> list[Track]:
        return [self.tracks[name] for name in self._state.experiment.methods if name in self.tracks]

    @property
    def mapped(self) -> tuple[Track, HasNeighbours] | None:
        fitted = ((track, track.fit.method) for track in self.ticked if track.is_current and track.fit)
        return next(((track, method) for track, method in fitted if isinstance(method, HasNeighbours)), None)

    def advance(self, is_watched: bool) -> None:
        """While nobody watches, only what the user asked for goes on."""
        for name in filter(is_known, self._state.experiment.methods - self.tracks.keys()):
            self.tracks[name] = Track(name, self._bench, self.jobs, self._state.journal)
        for track in self.tracks.values():
            track.halt() if is_watched else track.leave()
        self.map = self.mapping = self.answering = None
        self.reasons = {}
        if is_watched and self._advance_model():
            self._advance_methods()
            self._advance_query()
        self.studies.advance(self._state.experiment)
        self.jobs.end_round()
        if self.map and not self.jobs.busy:  # a stored map needed no UMAP, but the next edit will
            self._bench.umap.prepare()

    def _advance_model(self) -> bool:
        """Whether the model is ready."""
        model, revision = self._state.experiment.model, self._state.experiment.revision
        loading = self.loading = self.jobs.want(
            ("model", model, revision), lambda _: self._bench.load_model(model, revision), Priority.ASIDE
        )
        is_ready = loading.state == "done"
        if is_ready and revision is None:
            self._state.journal.pin(pinned(self._state.experiment, loading.result))
            return self._advance_model()
        for track in self.ticked if loading.error else ():
            track.halt(str(loading.error))
        return is_ready

    def _advance_methods(self) -> None:
        experiment, journal = self._state.experiment, self._state.journal
        for track in self.ticked:
            if problem := experiment.problems.get("examples"):
                track.halt(problem)
            else:
                track.advance(experiment, self._state.starter if self._state.is_unedited_starter else None)
        if not journal.has_failed:  # else each round would wait for the database; `Workspace.sync` retries
            journal.flush()
        for track in self.ticked:
            if track.is_current and journal.queries_added and not (journal.is_behind or journal.has_failed):
                self._answer_saved_queries(track)
        if mapped := self.mapped:
            self.map, self.mapping = advance_map(
                self._bench, self.jobs, experiment, mapped[0].fit_key, mapped[1]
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

        fits = {(track.name, track.fit_key): track.fit for track in self.ticked if track.fit}
        if query and fits:
            self.answering = self.jobs.want(
                ("answer", id(self), query, *fits), lambda job: self._answer(job, query, fits), Priority.LIVE
            )
            if self.answering.state == "done":
                self._state.note_tried(
                    {name: self.answers[name][0].label for name, _ in fits if name in self.answers}
                )
            if self._state.wants_reasons and self.answering.state == "done":
                self.reasons = {n: advance_reasons(self.jobs, fit, k, query) for (n, k), fit in fits.items()}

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

    def _answer_saved_queries(self, track: Track) -> None:
        journal, fit, fit_key = self._state.journal, track.fit, track.fit_key
        session_id, version = journal.id, journal.version
        assert session_id and fit

        def work(_: Job) -> None:
            for query in journal.sessions.queries(session_id)[-_RESCORED_QUERIES:]:
                saved = query.predictions.get(track.name)
                if (not saved or saved.fit_key != fit_key) and (new := answer(fit, fit_key, query.row)).label:
                    prediction = SavedPrediction(fit_key, new.label, dict(new.probabilities))
                    with suppress(ChangedElsewhere):
                        journal.sessions.save_prediction(
                            session_id, version, query.id, track.name, prediction
                        )
                        journal.writes += 1

        self.jobs.want(("queries", session_id, version, fit_key, journal.queries_added), work, Priority.FIT)


def _turn(fit: Fit) -> tuple[bool, int]:
    """One with a sentence model reuses the others' prompts, and so follows them."""
    return fit.method.plan_.sentence_model is not None, fit.method.plan_.passes
