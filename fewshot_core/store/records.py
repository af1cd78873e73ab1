"""What a stored session holds, and its JSON form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core.rows import Example, Line, Row
from ..evaluation.experiment import Experiment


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


@dataclass(frozen=True)
class Listing:
    id: int
    name: str
    updated_at: str
    model: str | None
    examples: int
    classes: int
    queries: int
    accuracy: dict[str, float]  # by method, of the session as it stands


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
        "columns": list(experiment.columns),
        "own_templates": list(experiment.own_templates),
        "offshoots": dict(experiment.offshoots),
        "last_id": experiment.last_id,
    }


def parts_of(experiment: Experiment) -> dict[str, tuple[Example, ...]]:
    """Every row, under the name of its part in the database and in an export."""
    unfinished = {
        f"unfinished_{split}": tuple(line.example for line in experiment.unfinished if line.split == split)
        for split in ("train", "test")
    }
    return {"train": experiment.train, "test": experiment.test, **unfinished}


def experiment_from_json(setup: dict[str, Any], parts: Mapping[str, Sequence[Example]]) -> Experiment:
    """Format 1 lacks the keys and parts that have defaults here."""
    unfinished = [Line("train", example) for example in parts.get("unfinished_train", ())]
    unfinished += [Line("test", example) for example in parts.get("unfinished_test", ())]
    plain = ("settings", "seed", "model", "revision", "limit", "prompt_was_chosen", "namespace")
    return Experiment(
        train=tuple(parts.get("train", ())),
        test=tuple(parts.get("test", ())),
        unfinished=tuple(sorted(unfinished, key=lambda line: line.example.id)),
        label_words={label: tuple(words) for label, words in setup["label_words"].items()},
        **{name: setup[name] for name in (*plain, "offshoots", "last_id") if name in setup},
        **{
            name: tuple(setup[name])
            for name in ("templates", "methods", "columns", "own_templates")
            if name in setup
        },  # type: ignore[arg-type]
    )
