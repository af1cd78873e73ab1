"""Keeps a workspace's session saved."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import FewshotError
from ..core.rows import Row
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..store.database import timestamp
from ..store.records import Run, Session
from ..store.sessions import ChangedElsewhere, NoSuchSession, Sessions, clean_name


def _run_of(experiment: Experiment, method: str, score: Score) -> Run:
    words = [", ".join(experiment.label_words.get(label, ())) for label in experiment.classes]
    rows = f"{len(experiment.scored):,} test" if experiment.scored else "cross-validated"
    parts = [
        " + ".join(experiment.templates),
        " / ".join(words[:6]) + (" / …" if len(words) > 6 else ""),
        f"{len(experiment.train):,} examples, {rows}",
        f"{(experiment.model or '').rpartition('/')[2]}, seed {experiment.seed}",
        *(f"{name}.{key}={value}" for name, own in experiment.settings.items() for key, value in own.items()),
    ]
    return Run(experiment.run_key, method, timestamp(), " · ".join(parts), score.accuracy, score.macro_f1)


class Journal:
    """A failure to save never loses an edit: it stays in the workspace, and `notice` says what happened."""

    def __init__(self, sessions: Sessions, session: Session) -> None:
        self.sessions = sessions
        self.name, self.id = session.name, session.id or None
        self.fits, self.training = dict(session.fits), dict(session.training)
        self.notice = ""
        self.has_failed = False
        self.writes = 0
        self.last_query = len(session.queries)
        self._saved, self._version = session.experiment, session.version
        self._runs = {(run.run_key, run.method) for run in session.runs}

    def save(self, experiment: Experiment) -> None:
        """Begins the session, if it has not begun."""
        with self._writing():
            notice = ""
            try:
                if self.id is None:
                    self._begin(experiment)
                elif experiment != self._saved:
                    changed = (experiment.train, experiment.test) != (self._saved.train, self._saved.test)
                    self._version = self.sessions.update(self.id, self._version, experiment, changed)
            except ChangedElsewhere:
                self.name += " (other tab)"
                self._begin(experiment)
                notice = f'This session was changed in another tab, so your edit is saved as "{self.name}".'
            except NoSuchSession:
                self._begin(experiment)
                notice = "This session had been deleted, so your edit is saved as a new one."
            self._saved, self.notice, self.has_failed = experiment, notice, False

    def rename(self, experiment: Experiment, name: str) -> None:
        self.name = clean_name(name)
        self.save(experiment)
        if self.id is not None:
            with self._writing():
                self.sessions.rename(self.id, self.name)

    def add_query(self, experiment: Experiment, row: Row) -> None:
        self.save(experiment)
        if self.id is not None:
            with self._writing():
                if row not in {query.row for query in self.sessions.queries(self.id)}:
                    self.sessions.add_query(self.id, row)
                    self.last_query += 1

    def link(self, method: str, fit_key: str | None, training_key: str | None) -> None:
        """Note a method's latest fit, and the one that is being trained."""
        if (self.fits.get(method), self.training.get(method)) == (fit_key, training_key):
            return
        for links, key in ((self.fits, fit_key), (self.training, training_key)):
            links.pop(method, None)
            links.update({method: key} if key else {})
        if self.id is not None:
            with self._writing():
                self.sessions.link_fit(self.id, method, fit_key, training_key)

    def record(self, experiment: Experiment, method: str, score: Score) -> None:
        if self.id is not None and (experiment.run_key, method) not in self._runs:
            self._runs.add((experiment.run_key, method))
            with self._writing():
                self.sessions.save_run(self.id, _run_of(experiment, method, score))

    def _begin(self, experiment: Experiment) -> None:
        session = Session(self.name, experiment, fits=self.fits)
        self.id, self._version, self._runs = self.sessions.create(session), 0, set()
        for method, key in self.training.items():
            self.sessions.link_fit(self.id, method, self.fits.get(method), key)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except FewshotError as error:
            self.notice, self.has_failed = f"Not saved. {error}", True
        self.writes += 1
