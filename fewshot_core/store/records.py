"""A stored session, as the rest of the program sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..core.rows import Row
from ..evaluation.experiment import Experiment
from ..labelling.undoing import UndoStep


@dataclass(frozen=True)
class SavedPrediction:
    fit_key: str
    label: str
    probabilities: dict[str, float]

    def is_current(self, method: str, experiment: Experiment, fits: Mapping[str, str]) -> bool:
        return self.fit_key == fits.get(method) and experiment.is_source_of(method, self.fit_key)


@dataclass(frozen=True)
class SavedQuery:
    id: int
    created_at: str
    row: Row
    predictions: dict[str, SavedPrediction]


@dataclass(frozen=True)
class Run:
    """One method's score under one state of the examples, prompt and settings."""

    run_key: str
    method: str
    created_at: str
    description: str
    accuracy: float
    macro_f1: float


@dataclass(frozen=True)
class Session:
    name: str
    experiment: Experiment
    id: int = 0
    version: int = 0
    queries: tuple[SavedQuery, ...] = ()
    runs: tuple[Run, ...] = ()
    fits: dict[str, str] = field(default_factory=dict)  # each method's latest fit, which may be out of date
    training: dict[str, str] = field(default_factory=dict)  # fits that were started and did not end
    steps: tuple[UndoStep, ...] = ()  # the way back from its latest edits, the last one last
    commands: dict[str, int] = field(default_factory=dict)  # to get a receipt: the last of each outbox


@dataclass(frozen=True)
class Listing:
    """What a list of sessions shows of one."""

    id: int
    name: str
    title: str  # the name, with the session's number where another has the same name
    created_at: str
    updated_at: str
    model: str | None
    examples: int
    classes: int
    class_names: list[str]  # the first few
    files: list[str]  # the names of its sources
    queries: int
    accuracy: dict[str, float]  # by method, of the session as it stands
