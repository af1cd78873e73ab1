"""What a stored session holds, and its JSON form."""

from dataclasses import dataclass, field
from typing import Any

from ..core.rows import Example, Row
from ..evaluation.experiment import Experiment


@dataclass(frozen=True)
class SavedPrediction:
    fit_key: str
    label: str
    probabilities: dict[str, float]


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


@dataclass(frozen=True)
class Listing:
    id: int
    name: str
    updated_at: str
    model: str | None
    examples: int
    classes: int
    queries: int
    accuracy: dict[str, float]  # by method, in the latest run


def setup_to_json(experiment: Experiment) -> dict[str, Any]:
    """All of an experiment but its examples."""
    return {
        "templates": list(experiment.templates),
        "label_words": {label: list(words) for label, words in experiment.label_words.items()},
        "methods": list(experiment.methods),
        "settings": {method: dict(values) for method, values in experiment.settings.items()},
        "seed": experiment.seed,
        "model": experiment.model,
        "revision": experiment.revision,
        "limit": experiment.limit,
        "prompt_was_chosen": experiment.prompt_was_chosen,
        "namespace": experiment.namespace,
    }


def experiment_from_json(
    setup: dict[str, Any], train: tuple[Example, ...], test: tuple[Example, ...]
) -> Experiment:
    return Experiment(
        train=train,
        test=test,
        templates=tuple(setup["templates"]),
        label_words={label: tuple(words) for label, words in setup["label_words"].items()},
        methods=tuple(setup["methods"]),
        **{
            name: setup[name]
            for name in ("settings", "seed", "model", "revision", "limit", "prompt_was_chosen", "namespace")
        },
    )
