"""What every visitor shares: the store, the models, the fits in memory and the queue of jobs."""

import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from ..core.cache import ByteCache
from ..core.errors import StoreError
from ..core.notices import Notice
from ..core.progress import checkpoint
from ..evaluation.experiment import Experiment, fit_stamp
from ..evaluation.metrics import Score
from ..evaluation.scoring import FOLDS, Fit, cross_validate, fit_on, score_on
from ..explain.umap_client import UmapClient
from ..methods.capabilities import AnswersEarly, Drafts, Tuned
from ..methods.contract import Cost
from ..runtime import default_model, load_backbone
from ..runtime.owner import Priority
from ..store import archive, exporting
from ..store.database import Database
from ..store.fits import FitStore
from ..store.sessions import Sessions
from ..store.students import Students
from ..store.versions import Versions
from .jobs import Scheduler
from .policy import Policy
from .zerogpu import Lender, train_through

_FITS_IN_MEMORY_BYTES = 256 * 2**20
_SECONDS_WORTH_A_DRAFT = 2.5


@dataclass(frozen=True)
class ModelInUse:
    """The model that a session runs on, and a description of the hardware."""

    name: str
    revision: str
    hardware: str


@dataclass(frozen=True)
class Prospect:
    """The fit that a method's settings call for, and what making it would take."""

    key: str
    cost: Cost
    score_seconds: float
    is_fitted: bool
    draft: Mapping[str, Any]  # the settings that make a quicker fit, if any do
    draft_skips_tuning: bool  # if so, the full fit tunes the model


class Lab:
    """Fits, scores and stores methods for all of a server's workspaces."""

    def __init__(self, database: Path, policy: Policy | None = None, lender: Lender | None = None) -> None:
        self.policy = policy or Policy()
        self.database = Database(database, max_bytes=self.policy.max_stored_bytes)
        self.fits = FitStore(self.database)
        self.scheduler = Scheduler()
        self.umap = UmapClient()
        self._lender = lender
        self._in_memory: ByteCache[Fit] = ByteCache(_FITS_IN_MEMORY_BYTES)
        with suppress(StoreError):  # a database that cannot be written can still be read
            self.fits.sweep()

    def warm_up(self) -> None:
        """Start loading the default model before anyone asks for it."""
        self.scheduler.hold(
            ("model", None, None),
            lambda _: self.load_model(None, None),
            Priority.ASIDE,
            None,
            self,
            lambda: None,
        )

    def close(self) -> None:
        self.umap.close()
        self.scheduler.close()

    def sessions(self, owner: str | None = None) -> Sessions:
        """Return the sessions of one hosted visitor, or with no `owner` those of this machine's user."""
        return Sessions(self.database, owner)

    def versions(self, sessions: Sessions, session_id: int) -> Versions:
        return Versions(self.database, sessions.owner, session_id)

    def students(self, sessions: Sessions, session_id: int) -> Students:
        return Students(self.database, sessions.owner, session_id)

    def load_model(self, model: str | None, revision: str | None) -> ModelInUse:
        self._check_model(model)
        backbone = load_backbone(self.policy.model if model is None else model, revision)
        return ModelInUse(backbone.name, backbone.revision, str(backbone.hardware))

    def prospect(self, experiment: Experiment, name: str, earlier: str | None = None) -> Prospect:
        """Plan a method's fit without making it. `earlier` is the key of the session's latest fit of it."""
        self.check_settings(name, experiment.parameters(name))
        method = experiment.build(name)
        plan = method.plan(experiment.task(name))
        key = self.fits.key_for(experiment.input_key(name) + fit_stamp(method, plan), earlier)
        cost = method.cost(plan)
        untuned = method.draft_settings(plan.settings) if isinstance(method, Drafts) else {}
        # A fold has fewer examples, but is tuned for as many steps.
        fits = 0 if experiment.scored else FOLDS if untuned or isinstance(method, Tuned) else FOLDS - 1
        scoring = fits * cost.fit + len(experiment.scored or experiment.train) * cost.row
        draft = untuned
        if isinstance(method, AnswersEarly) and plan.cloze.sets > 1 and cost.fit > _SECONDS_WORTH_A_DRAFT:
            draft = {"demo_sets": 1}  # the full fit finds this set's forward passes in the cache
        return Prospect(key, cost, scoring, self._has_fit(key), draft, draft_skips_tuning=bool(untuned))

    def stored_fit(self, key: str) -> Fit | None:
        if (fit := self._in_memory.get(key)) is None and (fit := self.fits.load(key)) is not None:
            self._remember(key, fit)
        return fit

    def fit(self, experiment: Experiment, name: str, prospect: Prospect, afresh: bool = False) -> Fit:
        """Return the stored fit for these inputs, or make one, which is stored once a session claims it."""
        if afresh or (fit := self.stored_fit(prospect.key)) is None:
            # Untuned fits are short and frequent, and leave forward passes that live answers reuse.
            if self._lender and isinstance(experiment.build(name), Tuned):
                fit = train_through(self._lender, experiment, name, prospect.cost.fit)
            else:
                fit = fit_on(experiment.build(name), experiment.task(name))
            checkpoint()  # a Stop during the last step still stops
            self._remember(prospect.key, fit)
            with suppress(StoreError):  # the fit still answers, and `keep` is tried again
                if self.fits.is_claimed(prospect.key):
                    self.keep(prospect.key, fit, anew=True)
        return fit

    def keep(self, key: str, fit: Fit, for_good: bool = False, anew: bool = False) -> None:
        """Store a fit: `for_good` even if no session claims it, and `anew` even if it is stored already."""
        if anew or self.fits.seconds(key) is None:
            self.fits.add(
                key, fit.method.description.name, fit.seconds, fit.method.saved().as_files(), for_good
            )

    def stored_score(self, experiment: Experiment, fit_key: str) -> Score | None:
        stored = self.fits.result(experiment.score_key(fit_key))
        return None if stored is None else Score(**stored)

    def score(self, experiment: Experiment, name: str, fit_key: str, fit: Fit) -> Score:
        """Score a fit on the test rows, or by cross-validation where there are none, and store the score."""
        if experiment.scored:
            score = score_on(fit, experiment.scored)
        else:
            score = cross_validate(experiment.build(name), experiment.task(name), experiment.seed)
        with suppress(StoreError):  # the autosave tries again
            self.fits.save_result(experiment.score_key(fit_key), fit_key, score.as_json())
        return score

    def write_export(self, sessions: Sessions, session_id: int, file: BinaryIO) -> list[Notice]:
        return exporting.pack(
            file, sessions.get(session_id), self.fits, *self._kept_with(sessions, session_id)
        )

    def export_session(self, sessions: Sessions, session_id: int) -> bytes:
        self.write_export(sessions, session_id, content := io.BytesIO())
        return content.getvalue()

    def import_session(self, sessions: Sessions, path: Path) -> int:
        return archive.unpack(
            path, sessions, self.fits, self.check_settings, lambda new: self._kept_with(sessions, new)
        )

    def check_settings(self, method: str, settings: Mapping[str, Any]) -> None:
        self._check_model(settings.get("model"))
        self.policy.check_settings(method, settings)

    def _kept_with(self, sessions: Sessions, session_id: int) -> tuple[Versions, Students]:
        return self.versions(sessions, session_id), self.students(sessions, session_id)

    def _has_fit(self, key: str) -> bool:
        return self._in_memory.get(key) is not None or self.fits.seconds(key) is not None

    def _check_model(self, model: object) -> None:
        if self.policy.hosted:
            self.policy.check_model(model, self.policy.model or default_model())

    def _remember(self, key: str, fit: Fit) -> None:
        # Indexes and adapters hold a second copy of the tensors.
        tensors = 2 * sum(tensor.nbytes for tensor in fit.method.tensors_.values())
        self._in_memory.put(key, fit, tensors + 1000 * len(fit.method.examples_))


def pinned(experiment: Experiment, model: ModelInUse) -> Experiment:
    """Tie `experiment` to the weights that were loaded, so that it means the same when it is reopened."""
    return experiment.with_model(model.name, model.revision)
