"""Keeps a session saved.

It holds what the store should have beside what the store does have, and every `flush` writes the whole
difference. So a write that fails is only delayed, and none goes through without the version check.
"""

from dataclasses import replace

from ...core.errors import FewshotError
from ...core.keys import digest
from ...core.rows import Row
from ...evaluation.experiment import Experiment
from ...evaluation.metrics import Score
from ...evaluation.scoring import Fit
from ...labelling.undoing import UndoStep
from ...methods.registry import base_of
from ...store.database import timestamp
from ...store.receipts import under_way
from ...store.records import Run, SavedQuery, Session
from ...store.sessions import ChangedElsewhere, NoSuchSession, Sessions, clean_name
from ..lab import Lab

_WORDS_NAMED = 6


class Autosave:
    def __init__(self, lab: Lab, sessions: Sessions, session: Session) -> None:
        self.sessions = sessions
        self._lab = lab
        self.wanted = replace(session, queries=(), runs=())  # which hold only those still to be added
        self._saved = self.wanted if session.id else None
        self.notice = ""
        self.has_failed = False
        self.is_behind = False
        self.writes = 0
        # The id of the latest saved query, whichever tab saved it: this tab's next fit must answer them all.
        self.queries_added = max((query.id for query in session.queries), default=0)
        self._is_committed = False  # the user has done something that must be kept, in a copy if need be
        self._fits: dict[str, Fit] = {}  # still to be stored, like the scores
        self._scores: dict[str, tuple[str, Score]] = {}
        self._recorded: set[tuple[str, str]] = set()

    @property
    def id(self) -> int | None:
        return self._saved.id if self._saved else None

    @property
    def version(self) -> int:
        return self._saved.version if self._saved else 0

    def commit(
        self,
        experiment: Experiment | None = None,
        name: str | None = None,
        query: Row | None = None,
        steps: tuple[UndoStep, ...] | None = None,
    ) -> None:
        """Save something that the user did. The first such call begins the session."""
        wanted = self.wanted
        self.wanted = replace(
            wanted,
            name=wanted.name if name is None else clean_name(name),
            experiment=experiment or wanted.experiment,
            queries=(*wanted.queries, SavedQuery(0, timestamp(), query, {})) if query else wanted.queries,
            steps=wanted.steps if steps is None else steps,
            commands=wanted.commands | under_way(),
        )
        self._is_committed = True
        self.notice = ""
        self.flush()

    def pin(self, experiment: Experiment) -> None:
        """Take the same experiment tied to a model's revision, which is no edit of the user's."""
        self.wanted = replace(self.wanted, experiment=experiment)

    def link(self, method: str, key: str, fit: Fit) -> None:
        """Make this the session's latest fit of the method."""
        if (method, key) not in self._recorded or self.wanted.fits.get(method) != key:
            self._recorded.add((method, key))
            self._fits[method] = fit
            self.wanted = replace(self.wanted, fits={**self.wanted.fits, method: key})

    def note_training(self, method: str, key: str | None) -> None:
        """Record which fit is being trained, or that none is, so that a restart can tell."""
        others = {name: held for name, held in self.wanted.training.items() if name != method}
        self.wanted = replace(self.wanted, training=others | ({method: key} if key else {}))

    def record(self, method: str, fit_key: str, score: Score) -> None:
        """Add a score to the session's history of runs."""
        experiment = self.wanted.experiment
        if (method + experiment.run_key, fit_key) not in self._recorded:
            self._recorded.add((method + experiment.run_key, fit_key))
            self._scores[experiment.score_key(fit_key)] = fit_key, score
            run = Run(
                experiment.run_key,
                method,
                timestamp(),
                _described(experiment),
                score.value,
                score.macro_f1,
            )
            self.wanted = replace(self.wanted, runs=(*self.wanted.runs, run))

    def flush(self, checks: bool = False) -> None:
        """Write whatever is due. If nothing is, `checks` still looks for another tab's changes."""
        is_due = self._is_committed or self.wanted != self._saved or self._fits or self._scores
        if not self._is_committed and (not self._saved or not (checks or (is_due and not self.is_behind))):
            return
        try:
            try:
                if not self._saved:
                    self._begin(self.wanted)
                elif self._is_committed or (is_due and not self.is_behind):
                    self._settle(self._saved.id, self.sessions.save(self._saved, self.wanted))
                else:
                    self.sessions.check(self._saved.id, self._saved.version)
                    return
            except (ChangedElsewhere, NoSuchSession):
                self._part_ways()
            if not self.is_behind:
                self._store_results()
        except FewshotError as error:
            self.notice = f"Not saved. {error}"
            self.has_failed = True
        else:
            if self.has_failed:
                self.notice = ""
            self.has_failed = False

    def _part_ways(self) -> None:
        """Deal with a session that was changed or deleted elsewhere, without overwriting that work."""
        assert self._saved
        try:
            latest = self.sessions.get(self._saved.id)
        except NoSuchSession:
            latest = None
        if latest and latest.experiment in (self._saved.experiment, self.wanted.experiment):
            if self.wanted.experiment == self._saved.experiment:
                self.wanted = replace(self.wanted, experiment=latest.experiment)
            self._saved = replace(
                self._saved, experiment=latest.experiment, version=latest.version, steps=latest.steps
            )
            self._settle(latest.id, self.sessions.save(self._saved, self.wanted))
            self.notice = ""
        elif not self._is_committed:
            what = "changed in another tab" if latest else "deleted"
            self.is_behind = True
            self.notice = f"This session has been {what}. What you do here is saved as a copy."
        elif latest:
            copy = replace(self.wanted, name=clean_name(f"{self.wanted.name[:100]} (other tab)"))
            copy = replace(copy, queries=latest.queries + copy.queries, runs=latest.runs + copy.runs)
            self._begin(copy, copy_of=latest.id)
            self.notice = f'This session was changed in another tab, so your work is saved as "{copy.name}".'
        else:
            self._begin(self.wanted)
            self.notice = "This session had been deleted, so your work is saved as a new one."
        self.has_failed = False

    def _begin(self, session: Session, copy_of: int | None = None) -> None:
        session_id = self.sessions.create(session, copy_of)
        self.wanted = session
        self._recorded.clear()  # so that fits and scores are stored again, if they went with the original
        self._settle(session_id, 0)

    def _settle(self, session_id: int, version: int) -> None:
        """Note that the session is stored under this id and version, with nothing left to write."""
        self.wanted = self._saved = replace(
            self.wanted, id=session_id, version=version, queries=(), runs=(), commands={}
        )
        self._is_committed = self.is_behind = False
        self.writes += 1
        self.queries_added = self.sessions.latest_query_id(session_id)

    def _store_results(self) -> None:
        for method, fit in list(self._fits.items()):
            self._lab.keep(self.wanted.fits[method], fit)
            del self._fits[method]
        for key, (fit_key, score) in list(self._scores.items()):
            if self._lab.fits.result(key) is None:
                self._lab.fits.save_result(key, fit_key, score.as_json())
            del self._scores[key]


def _described(experiment: Experiment) -> str:
    """Describe a run in parts that differ wherever its inputs do, so that two runs can be told apart."""
    words = [", ".join(experiment.label_words.get(label, ())) for label in experiment.classes]
    more = f" / … (set {digest(words)[:4]})" if len(words) > _WORDS_NAMED else ""
    tested = f"{len(experiment.scored):,} test (set {experiment.test_digest[:4]})"
    parts = [
        " + ".join(experiment.templates),
        " / ".join(words[:_WORDS_NAMED]) + more,
        f"{len(experiment.train):,} examples (set {experiment.train_digest[:4]})",
        tested if experiment.scored else "cross-validated",
        f"{(experiment.model or '').rpartition('/')[2]}, seed {experiment.seed}",
        *(
            f"{name}.{key}={value}"
            for name, own in experiment.settings.items()
            if name == base_of(name)
            for key, value in own.items()
        ),
        *(
            f"{name} (set {digest(own)[:4]})"
            for name, own in experiment.settings.items()
            if name != base_of(name)
        ),
    ]
    return " · ".join(parts)
