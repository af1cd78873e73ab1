"""One browser tab's live comparison.

A command changes the `State`. After it, and whenever a job ends, the `Planner` takes a round. `view` only
reads what they hold.
"""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from ...core.errors import InputError
from ...core.rows import Example, Row
from ...evaluation.experiment import Experiment
from ...evaluation.scoring import Fit
from ...store.records import Session
from ...store.sessions import ChangedElsewhere, Sessions
from ..analyses.on_request import Study
from ..lab import Lab
from ..starters import Starter
from .planner import Planner
from .snapshot import take_snapshot
from .state import State
from .view import Step, View


class Workspace:
    def __init__(self, lab: Lab, sessions: Sessions, source: Session | Starter) -> None:
        self._lock = threading.RLock()
        self.is_watched = True
        self._state = State(lab, sessions, source)
        self._planner = Planner(lab, self._state, self._advance)
        self.news = self._planner.news  # set when there is something new to draw
        self.starter = self._state.starter
        self.autosave = self._state.autosave
        self._advance()

    @property
    def experiment(self) -> Experiment:
        return self._state.experiment

    @property
    def query(self) -> Row | None:
        return self._state.query

    @property
    def is_busy(self) -> bool:
        return self._planner.jobs.busy

    def edit(self, change: Callable[[Experiment], Experiment], what: str = "the last change") -> None:
        """Apply and save a change, which Undo calls `what`. The first one begins a session."""
        with self._command():
            self._state.edit(change, what)

    def undo(self) -> bool:
        """Undo the last edit, and return whether there was one."""
        with self._command():
            return self._state.undo()

    def ask(self, fields: Mapping[str, str]) -> None:
        """Make this the query."""
        with self._command():
            self._state.ask(fields)
            self._planner.held_out = None

    def ask_about(self, example: Example) -> None:
        """Make a scored row the query. A cross-validated one gets the reasons of that answer."""
        with self._command():
            self._state.ask(example.row.as_dict())
            self._planner.held_out = example.row

    def show_maps_of(self, method: str) -> None:
        with self._command():
            self._planner.map_of = method

    def look(self, at_preview: bool, at_reasons: bool) -> None:
        """Say whether the prompt preview and the explanations are on show. Only then are they computed."""
        with self._command():
            self._state.wants_preview = at_preview
            self._state.wants_reasons = at_reasons

    def rename(self, name: str) -> None:
        with self._command():
            self.autosave.commit(name=name)

    def save_query(self) -> bool:
        """Save the query, and return whether there was one and it is stored."""
        with self._command():
            if query := self._state.query:
                self.autosave.commit(query=query)
            return query is not None and not self.autosave.has_failed

    def delete_query(self, query_id: int) -> None:
        with self._command():
            try:
                self.autosave.sessions.delete_query(self.autosave.id or 0, self.autosave.version, query_id)
            except ChangedElsewhere as error:
                raise InputError("This session was changed in another tab. Open it again first.") from error
            self.autosave.writes += 1

    def start(self, method: str, step: Step) -> None:
        with self._command():
            if (loading := self._planner.loading) and loading.state == "failed":
                self._planner.jobs.drop(loading.key)
            if self.autosave.id:  # so that a tab that is behind trains for a copy
                self.autosave.commit()
            if method in self._planner.runs:
                self._planner.runs[method].start(step)

    def stop(self, method: str, step: Step) -> None:
        with self._command():
            if method in self._planner.runs:
                self._planner.runs[method].stop(step)

    def study(self, name: str, study: Study | None = None) -> None:
        with self._command():
            if problem := self.experiment.problems.get("examples"):
                raise InputError(problem)
            self._planner.studies.request(name, self.experiment, study)

    def confirm_study(self, name: str) -> None:
        with self._command():
            self._planner.studies.confirm(name)

    def cancel_study(self, name: str) -> None:
        with self._command():
            self._planner.studies.cancel(name)

    def sync(self) -> None:
        """Retry a failed write, and notice what other tabs have done. An open page calls this often."""
        with self._command():
            self.is_watched = True
            self.autosave.flush(checks=True)

    def leave(self) -> None:
        """Note that the page is gone, perhaps only to be reloaded. What the user asked for goes on."""
        with self._command():
            self.is_watched = False

    def close(self) -> None:
        with self._command():
            self.is_watched = False
            self._planner.studies.clear()
            self.autosave.flush()

    def current_fit(self, method: str) -> tuple[Fit, str] | None:
        """Return the method's fit and its key, or None if the fit is missing or out of date."""
        with self._lock:
            run = self._planner.runs.get(method)
            return (run.fit, run.fit_key) if run and run.fit and run.is_current else None

    def view(self) -> View:
        with self._lock:
            return take_snapshot(self._state, self._planner)

    @contextmanager
    def _command(self) -> Iterator[None]:
        with self._lock:
            yield
            self._advance()

    def _advance(self) -> None:
        with self._lock:
            self._planner.advance(self.is_watched)
