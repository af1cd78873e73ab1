"""What every visitor shares: the store, the models, the fits in memory and the queue of jobs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.cache import ByteCache
from ..core.errors import InputError, StoreError
from ..core.progress import checkpoint
from ..evaluation.experiment import Experiment
from ..evaluation.metrics import Score
from ..evaluation.scoring import FOLDS, Fit, cross_validate, fit_on, score_on
from ..explain.umap_client import UmapClient
from ..methods.base import Method
from ..methods.inputs import as_examples
from ..runtime import default_model, load_backbone
from ..store import archive
from ..store.database import Database
from ..store.fits import FitStore
from ..store.sessions import Sessions
from .borrowed_gpu import Lender, train_through
from .jobs import Priority, Scheduler
from .policy import Policy

_FITS_IN_MEMORY_BYTES = 256 * 2**20


@dataclass(frozen=True)
class LoadedModel:
    name: str
    revision: str
    hardware: str


@dataclass(frozen=True)
class Plan:
    """A method with its settings checked and resolved, and what fitting it would take."""

    method: Method
    fit_seconds: float
    row_seconds: float
    is_fitted: bool

    def score_seconds(self, experiment: Experiment) -> float:
        if experiment.scored:
            return len(experiment.scored) * self.row_seconds
        # A fold has fewer examples, but is tuned for as many steps.
        fits = FOLDS if self.method._tunes_model else FOLDS - 1
        return fits * self.fit_seconds + len(experiment.train) * self.row_seconds


class Workbench:
    def __init__(self, database: Path, policy: Policy | None = None, lender: Lender | None = None) -> None:
        self.policy = policy or Policy()
        self.database = Database(database, max_bytes=self.policy.max_stored_bytes)
        self.fits = FitStore(self.database)
        self.scheduler = Scheduler()
        self.umap = UmapClient()
        self.storage_problem = ""
        self._lender = lender
        self._in_memory: ByteCache[Fit] = ByteCache(_FITS_IN_MEMORY_BYTES)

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
        return Sessions(self.database, owner)

    def load_model(self, model: str | None, revision: str | None) -> LoadedModel:
        self._check_model(model)
        backbone = load_backbone(self.policy.model if model is None else model, revision)
        return LoadedModel(backbone.name, backbone.revision, str(backbone.hardware))

    def plan(self, experiment: Experiment, name: str) -> Plan:
        self.check_settings(name, experiment.parameters(name))
        method = experiment.build(name)
        method._prepare(*as_examples([e.row for e in experiment.train], [e.label for e in experiment.train]))
        key = experiment.fit_key(name)
        is_fitted = self._in_memory.get(key) is not None or self.fits.seconds(key) is not None
        return Plan(method, *method._estimate_seconds(), is_fitted)

    def stored_fit(self, key: str) -> Fit | None:
        if (fit := self._in_memory.get(key)) is None and (fit := self.fits.load(key)) is not None:
            self._remember(key, fit)
        return fit

    def fit(self, experiment: Experiment, name: str, kept: bool = False, afresh: bool = False) -> Fit:
        """The stored fit for these inputs, or else a new one, which is stored."""
        key = experiment.fit_key(name)
        fit = None if afresh else self.stored_fit(key)
        is_new = fit is None
        if fit is None:
            fit = self._new_fit(experiment, name)
            checkpoint()  # a Stop during the last step still stops
            self._remember(key, fit)
        try:
            if is_new or self.fits.seconds(key) is None:
                self.fits.save(key, fit, kept)
                self.fits.sweep()
                self.storage_problem = ""
        except StoreError as error:
            self.storage_problem = str(error)  # the fit still answers
        return fit

    def stored_score(self, experiment: Experiment, name: str) -> Score | None:
        stored = self.fits.result(experiment.score_key(name))
        return None if stored is None else Score(**stored)

    def score(self, experiment: Experiment, name: str, fit: Fit) -> Score:
        """On the test examples, or by cross-validation where there are none."""
        if experiment.scored:
            score = score_on(fit, experiment.scored)
        else:
            score = cross_validate(experiment.build(name), experiment.train, experiment.seed)
        self.save_result(experiment.score_key(name), experiment.fit_key(name), score.as_json())
        return score

    def save_result(self, key: str, fit_key: str, content: dict[str, Any]) -> None:
        try:
            self.fits.save_result(key, fit_key, content)
        except StoreError as error:
            self.storage_problem = str(error)

    def session_fit(self, sessions: Sessions, session_id: int, name: str) -> Fit:
        fits = sessions.get(session_id).fits
        if name not in fits or (fit := self.stored_fit(fits[name])) is None:
            fitted = ", ".join(fits) or "none"
            raise InputError(f'Session {session_id} has no fitted "{name}". Fit it there, or use: {fitted}.')
        return fit

    def export_session(self, sessions: Sessions, session_id: int) -> bytes:
        return archive.pack(sessions.get(session_id), self.fits)

    def import_session(self, sessions: Sessions, path: Path) -> int:
        return sessions.create(archive.unpack(path, self.fits, self.check_settings))

    def check_settings(self, method: str, settings: Mapping[str, Any]) -> None:
        self._check_model(settings.get("model"))
        self.policy.check_settings(method, settings)

    def _new_fit(self, experiment: Experiment, name: str) -> Fit:
        method = experiment.build(name)
        # Other fits are short and frequent, and leave forward passes that live answers reuse.
        if self._lender and method._tunes_model:
            return train_through(self._lender, experiment, name, self.plan(experiment, name).fit_seconds)
        return fit_on(method, experiment.train)

    def _check_model(self, model: object) -> None:
        if self.policy.hosted:
            self.policy.check_model(model, self.policy.model or default_model())

    def _remember(self, key: str, fit: Fit) -> None:
        # Indexes and adapters hold a second copy of the tensors.
        tensors = 2 * sum(np.asarray(tensor).nbytes for tensor in fit.method.tensors_.values())
        self._in_memory.put(key, fit, tensors + 1000 * len(fit.method.examples_))


def pinned(experiment: Experiment, model: LoadedModel) -> Experiment:
    """Tied to the very weights that were loaded, so that it means the same when it is opened again."""
    return replace(experiment, model=model.name, revision=model.revision)
