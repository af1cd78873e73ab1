"""One browser tab's live comparison.

A command changes the `State`. After it, and whenever a job ends, the `Planner` takes a round. `view` only
reads what they hold.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from ...core.errors import Field, InputError
from ...core.rows import Example, Row
from ...evaluation.experiment import Experiment
from ...evaluation.scoring import Fit
from ...store.records import Session
from ...store.sessions import ChangedElsewhere, Sessions
from ..analyses.on_request import Study
from ..lab import Lab
from ..starters import Starter
from .method_run import MethodRun, status_of
from .planner import Planner
from .state import State
from .view import Card, Step, View


class Workspace:
    def __init__(self, lab: Lab, sessions: Sessions, source: Session | Starter) -> None:
        self._lock, self.is_watched = threading.RLock(), True
        self._state = State(lab, sessions, source)
        self._planner = Planner(lab, self._state, self._advance)
        self.starter, self.autosave = self._state.starter, self._state.autosave
        self._advance()

    @property
    def experiment(self) -> Experiment:
        return self._state.experiment

    @property
    def query(self) -> Row | None:
        return self._state.query

    def edit(self, change: Callable[[Experiment], Experiment], what: str = "the last change") -> None:
        """Apply and save a change, which Undo calls `what`. The first one begins a session."""
        with self._command():
            self._state.edit(change, what)

    def undo(self) -> bool:
        """Whether there was anything to undo."""
        with self._command():
            return self._state.undo()

    def ask(self, fields: Mapping[str, str], typing: bool = False) -> None:
        """Make this the query. While `typing`, the answer waits a moment for the next key."""
        with self._command():
            self._state.ask(fields, typing)
            self._planner.held_out = None

    def ask_about(self, example: Example) -> None:
        """Make a scored row the query. A cross-validated one gets the reasons of that answer."""
        with self._command():
            self._state.ask(example.row.as_dict(), typing=False)
            self._planner.held_out = example.row

    def show_maps_of(self, method: str) -> None:
        with self._command():
            self._planner.map_of = method

    def look(self, at_preview: bool, at_reasons: bool) -> None:
        """These are worked out only while the user looks at them."""
        with self._command():
            self._state.wants_preview, self._state.wants_reasons = at_preview, at_reasons

    def rename(self, name: str) -> None:
        with self._command():
            self.autosave.commit(name=name)

    def save_query(self) -> bool:
        """Whether there was a query, and it is saved."""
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
        """For a page that is open: retry a failed write, and notice what other tabs have done."""
        with self._command():
            self.is_watched = True
            self.autosave.flush(checks=True)

    def leave(self) -> None:
        """The page is gone, perhaps only to be reloaded. What the user asked for goes on."""
        with self._command():
            self.is_watched = False

    def close(self) -> None:
        with self._command():
            self.is_watched = False
            self._planner.studies.clear()
            self.autosave.flush()

    def wait_for_answer(self, seconds: float) -> None:
        self._planner.answered.wait(seconds)
        self._planner.answered.clear()

    def current_fit(self, method: str) -> tuple[Fit, str] | None:
        """With its key."""
        with self._lock:
            run = self._planner.runs.get(method)
            return (run.fit, run.fit_key) if run and run.fit and run.is_current else None

    def view(self) -> View:
        with self._lock:
            state, planner, autosave, mapped = self._state, self._planner, self.autosave, self._planner.mapped
            latest, neighbourhood = planner.answers.get(mapped[0].name if mapped else "", (None, None))
            is_of_this_fit = state.query and mapped and latest and latest.fit_key == mapped[0].fit_key
            return View(
                name=autosave.wanted.name,
                session_id=autosave.id,
                experiment=state.experiment,
                query=state.query,
                is_off_topic=planner.is_off_topic,
                model=planner.loading.result if planner.loading else None,
                loading=status_of(planner.loading),
                problems=self._problems(),
                cards=tuple(map(self._card, planner.ticked)),
                preview=planner.preview,
                map=planner.map,
                mapping=status_of(planner.mapping),
                mapped=mapped[0].name if mapped else planner.map_of,
                uses_fr=bool(mapped and mapped[1].is_regularised),
                neighbourhood=neighbourhood if is_of_this_fit else None,
                reasons=planner.reasons,
                tried=tuple(state.tried),
                findings=planner.studies.findings(state.experiment),
                notice=autosave.notice,
                is_saved=not autosave.has_failed,
                is_behind=autosave.is_behind,
                undoable=state.undoable,
                fits=autosave.wanted.fits,
                records_version=autosave.writes,
                is_busy=planner.jobs.busy,
            )

    def view_with_reasons(self, seconds: float) -> View:
        """Waits up to `seconds` for the query's explanations."""
        looking, deadline = (self._state.wants_preview, self._state.wants_reasons), time.monotonic() + seconds
        self.look(looking[0], at_reasons=True)
        while time.monotonic() < deadline and _lacks_reasons(self.view()):
            time.sleep(0.1)
        view = self.view()
        self.look(*looking)
        return view

    def _card(self, run: MethodRun) -> Card:
        query, answering = self._state.query, self._planner.answering
        latest = self._planner.answers.get(run.name, (None,))[0] if query and run.fit else None
        if latest and (latest.row, latest.fit_key) == (query, run.fit_key):
            return replace(run.card(), answer=latest)
        waits = answering is not None and answering.state == "running" and run.fit is not None
        return replace(run.card(), answer=latest if waits else None, is_answering=waits)

    def _problems(self) -> dict[Field, str]:
        errors = [error for run in self._planner.ticked for error in run.errors]
        found = {error.field: str(error) for error in errors if isinstance(error, InputError)}
        if (loading := self._planner.loading) and loading.error:
            found["model"] = str(loading.error)
        if self._state.query_problem:
            found["query"] = self._state.query_problem
        return {**found, **self.experiment.problems}

    @contextmanager
    def _command(self) -> Iterator[None]:
        with self._lock:
            yield
            self._advance()

    def _advance(self) -> None:
        with self._lock:
            self._planner.advance(self.is_watched)


def _lacks_reasons(view: View) -> bool:
    found = (view.reasons.get(card.name) for card in view.cards if card.fit_key and view.query)
    return not all(reasons and reasons.is_settled for reasons in found)
