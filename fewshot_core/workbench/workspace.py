"""One browser tab's live comparison.

Every edit, and the end of every job, calls `_advance`. That works out from the experiment which jobs are
needed now, starts those that are missing and lets go of the rest. Nothing here waits for a model.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from ..core.errors import Field, InputError
from ..core.rows import Row
from ..evaluation.experiment import Experiment
from ..evaluation.scoring import Fit
from ..explain.maps import Map
from ..explain.neighbours import Neighbourhood, find_neighbours
from ..methods.inputs import as_rows
from ..methods.knnc.classifier import KNNC
from ..methods.registry import METHODS
from ..store.records import SavedPrediction, Session
from ..store.sessions import Sessions
from .answers import answer, preview
from .bench import LoadedModel, Workbench, pinned
from .jobs import Holdings, Job, Priority
from .journal import Journal
from .mapping import advance_map
from .starters import Starter
from .studies import Studies, Study
from .track import Track, status_of
from .view import Answer, Preview, Step, View

DEBOUNCE_SECONDS = 0.12
_RESCORED_QUERIES = 50


class Workspace:
    def __init__(self, bench: Workbench, sessions: Sessions, source: Session | Starter) -> None:
        is_starter = isinstance(source, Starter)
        self.starter = source if isinstance(source, Starter) else None
        session = Session(source.title, source.experiment) if isinstance(source, Starter) else source
        self.experiment = session.experiment
        self.journal = Journal(sessions, session)
        self._bench = bench
        self._is_unedited_starter = is_starter
        self._lock = threading.RLock()
        self._jobs = Holdings(bench.scheduler, sessions.owner or "local", self._advance)
        self._tracks = {name: Track(name, bench, self._jobs, self.journal) for name in METHODS}
        self._studies = Studies(bench, self._jobs)
        self._answered = threading.Event()
        self._closed = False
        self._query = (
            self.starter.query if self.starter else session.queries[-1].row if session.queries else None
        )
        self._typed_at = 0.0
        self._query_problem = ""
        self._answers: dict[str, Answer] = {}
        self._neighbourhood: tuple[str, Neighbourhood] | None = None
        self._model: LoadedModel | None = None
        self._preview: Preview | None = None
        self._map: Map | None = None
        self._loading: Job | None = None
        self._mapping: Job | None = None
        self._answering: Job | None = None
        if not is_starter:
            self.journal.save(self.experiment)
        self._advance()

    def edit(self, change: Callable[[Experiment], Experiment]) -> None:
        """Apply and save a change. The first one begins a session."""
        with self._lock:
            if (edited := change(self.experiment)) != self.experiment:
                self._is_unedited_starter &= (
                    replace(edited, methods=self.experiment.methods) == self.experiment
                )
                self.experiment = edited
                self.journal.save(edited)
                self._advance()

    def ask(self, fields: dict[str, str], typing: bool = False) -> None:
        """Make this the query. While `typing`, the answer waits a moment for the next key."""
        with self._lock:
            cleaned = {
                name: value.encode("utf-8", "replace").decode().strip() for name, value in fields.items()
            }
            self._query, self._query_problem = None, ""
            self._typed_at = time.monotonic() if typing else 0.0
            try:
                if cleaned.get("text"):
                    self._query = as_rows([cleaned])[0]
            except InputError as error:
                self._query_problem = str(error)
            self._advance()

    def rename(self, name: str) -> None:
        with self._lock:
            self.journal.rename(self.experiment, name)
            self._advance()

    def save_query(self) -> bool:
        """Whether there was a query, and it is saved."""
        with self._lock:
            if query := self._full_query():
                self.journal.add_query(self.experiment, query)
                self._advance()
            return query is not None and not self.journal.has_failed

    def start(self, method: str, step: Step) -> None:
        with self._lock:
            if self._loading and self._loading.state == "failed":
                self._jobs.drop(self._loading.key)
            if method in self._tracks:
                self._tracks[method].start(step)
            self._advance()

    def stop(self, method: str, step: Step) -> None:
        with self._lock:
            if method in self._tracks:
                self._tracks[method].stop(step)
            self._advance()

    def study(self, name: str, study: Study | None = None) -> None:
        with self._lock:
            if problem := self.experiment.problems.get("examples"):
                raise InputError(problem)
            self._studies.request(name, self.experiment, study)
            self._advance()

    def cancel_study(self, name: str) -> None:
        with self._lock:
            self._studies.cancel(name)
            self._advance()

    def wait_for_answer(self, seconds: float) -> None:
        self._answered.wait(seconds)
        self._answered.clear()

    def current_fit(self, method: str) -> Fit | None:
        with self._lock:
            track = self._tracks.get(method)
            return track.fit if track and track.is_current else None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for track in self._tracks.values():
                track.leave()
            self._jobs.end_round()

    def resume(self) -> None:
        """Undo `close`, for a page whose connection came back."""
        self._closed = False

    def view(self) -> View:
        with self._lock:
            self._advance()
            query, cards = self._full_query(), []
            is_answering = self._answering is not None and self._answering.state == "running"
            for track in self._ticked():
                latest = self._answers.get(track.name) if query and track.fit else None
                is_behind = latest is None or (latest.row, latest.fit_key) != (query, track.fit_key)
                waits = is_answering and track.fit is not None and is_behind
                cards.append(
                    replace(
                        track.card(), answer=latest if waits or not is_behind else None, is_answering=waits
                    )
                )
            mapped = self._datastore_track()
            fit_key, neighbourhood = self._neighbourhood or (None, None)
            return View(
                name=self.journal.name,
                session_id=self.journal.id,
                experiment=self.experiment,
                query=query,
                model=self._model,
                loading=status_of(self._loading),
                problems=self._problems(),
                cards=tuple(cards),
                preview=self._preview,
                map=self._map,
                mapping=status_of(self._mapping),
                uses_fr=bool(mapped and mapped.fit and mapped.fit.method.use_fr_),
                neighbourhood=neighbourhood if query and mapped and mapped.fit_key == fit_key else None,
                findings=self._studies.findings(self.experiment),
                notice=self.journal.notice or self._bench.storage_problem,
                is_saved=not self.journal.has_failed,
                records_version=self.journal.writes,
                is_busy=self._jobs.busy,
            )

    def _ticked(self) -> list[Track]:
        return [track for name, track in self._tracks.items() if name in self.experiment.methods]

    def _datastore_track(self) -> Track | None:
        return next((t for t in self._ticked() if t.is_current and t.has_datastore), None)

    def _full_query(self) -> Row | None:
        query = self._query
        return query and Row.of({name: query.get(name) or "" for name in self.experiment.fields})

    def _problems(self) -> dict[Field, str]:
        errors = [error for track in self._ticked() for error in track.errors]
        found = {error.field: str(error) for error in errors if isinstance(error, InputError)}
        if self._loading and self._loading.error:
            found["model"] = str(self._loading.error)
        if self._query_problem:
            found["query"] = self._query_problem
        return {**found, **self.experiment.problems}

    def _advance(self) -> None:
        with self._lock:
            if self._closed:
                return
            for track in self._tracks.values():
                track.halt()
            self._map = self._mapping = self._answering = None
            if self._advance_model():
                self._advance_methods()
                self._advance_query()
            self._studies.advance(self.experiment)
            self._jobs.end_round()

    def _advance_model(self) -> bool:
        """Whether the model is ready."""
        model, revision = self.experiment.model, self.experiment.revision
        loading = self._loading = self._jobs.want(
            ("model", model, revision), lambda _: self._bench.load_model(model, revision), Priority.ASIDE
        )
        if loading.state == "done" and revision is None:
            self.experiment = pinned(self.experiment, loading.result)
            if self.journal.id is not None:
                self.journal.save(self.experiment)
            return self._advance_model()
        self._model = loading.result
        if loading.error:
            for track in self._ticked():
                track.halt(str(loading.error))
        return loading.state == "done"

    def _advance_methods(self) -> None:
        experiment = self.experiment
        for track in self._ticked():
            if problem := experiment.problems.get("examples"):
                track.halt(problem)
            else:
                track.advance(experiment, self._is_unedited_starter)
            if track.is_current and self.journal.id is not None and self.journal.last_query:
                self._answer_saved_queries(track)
        if (mapped := self._datastore_track()) and mapped.fit:
            self._map, self._mapping = advance_map(
                self._bench, self._jobs, experiment, mapped.name, mapped.fit.method
            )

    def _advance_query(self) -> None:
        experiment, query, bench = self.experiment, self._full_query(), self._bench
        key = experiment.fit_key("icl")
        planning = self._jobs.want(("plan", key), lambda _: bench.plan(experiment, "icl"), Priority.ASIDE)
        if planning.state != "running":
            icl = planning.result.method if planning.result else None
            words = tuple(experiment.label_words.items())
            job = self._jobs.want(
                ("preview", key, words, query), lambda _: preview(experiment, icl, query), Priority.ASIDE
            )
            self._preview = self._preview if job.state == "running" else job.result

        fits = {
            (track.name, track.fit_key): track.fit for track in self._ticked() if track.fit and track.fit_key
        }
        if query and fits:
            self._answering = self._jobs.want(
                ("answer", id(self), query, *fits), lambda job: self._answer(job, query, fits), Priority.LIVE
            )

    def _answer(self, job: Job, query: Row, fits: dict[tuple[str, str], Fit]) -> None:
        time.sleep(max(0.0, self._typed_at + DEBOUNCE_SECONDS - time.monotonic()))
        # Cheap methods answer first.
        for (name, fit_key), fit in sorted(fits.items(), key=lambda item: item[1].method._passes()):
            job.checkpoint()
            result = answer(fit, fit_key, query)
            has_neighbours = isinstance(fit.method, KNNC) and result.probabilities
            found = find_neighbours(fit.method, query) if has_neighbours else None
            with self._lock:
                if not job.stopping:  # else a later text has taken over
                    self._answers[name] = result
                    self._neighbourhood = (fit_key, found) if found else self._neighbourhood
                    self._answered.set()

    def _answer_saved_queries(self, track: Track) -> None:
        journal, session_id, fit, fit_key = self.journal, self.journal.id, track.fit, track.fit_key
        assert session_id and fit and fit_key

        def work(_: Job) -> None:
            for query in journal.sessions.queries(session_id)[-_RESCORED_QUERIES:]:
                saved = query.predictions.get(track.name)
                if (not saved or saved.fit_key != fit_key) and (new := answer(fit, fit_key, query.row)).label:
                    prediction = SavedPrediction(fit_key, new.label, dict(new.probabilities))
                    journal.sessions.save_prediction(session_id, query.id, track.name, prediction)
                    journal.writes += 1

        self._jobs.want(("queries", session_id, fit_key, journal.last_query), work, Priority.FIT)
